import { TOOL_INFO as flows } from '../features/flows/tool-info.ts';
import { TOOL_INFO as goals } from '../features/goals/tool-info.ts';
import { TOOL_INFO as knowledge } from '../features/knowledge/tool-info.ts';
import { TOOL_INFO as lsp } from '../features/lsp/tool-info.ts';
import { TOOL_INFO as mcp, serverToolInfo } from '../features/mcp/tool-info.ts';
import { TOOL_INFO as research } from '../features/research/tool-info.ts';
import { TOOL_INFO as review } from '../features/review/tool-info.ts';
import { TOOL_INFO as skills } from '../features/skills/tool-info.ts';
import { TOOL_INFO as subagents } from '../features/subagents/tool-info.ts';
import { useToolInfo } from '../features/use/tool-info.ts';
import { TOOL_INFO as web } from '../features/web/tool-info.ts';
import type { ToolInfo } from '../protocol/tool-info.ts';
import { TOOL_INFO as builtIn } from '../tools/tool-info.ts';

const { update_plan, ask_user, generate_object, ...workspace } = builtIn;
const general = { update_plan, ask_user, generate_object };

/** In the order in which an error lists them. This file loads none of them. */
export const OWN_TOOLS = new Map<string, ToolInfo>(
  [workspace, lsp, general, skills, subagents, knowledge, flows, web, research, review, goals, mcp].flatMap(
    Object.entries,
  ),
);

/** For a call's name, in any case. */
export const toolInfo = (name: string): ToolInfo =>
  OWN_TOOLS.get(name.toLowerCase()) ?? useToolInfo(name) ?? serverToolInfo(name) ?? { name, title: name };
