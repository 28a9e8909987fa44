import type { Extension, ExtensionHost } from '../agent/extension.ts';
import { budget } from '../features/embed/budget.ts';
import { hostCommands } from '../features/embed/commands.ts';
import { Embedded } from '../features/embed/embedded.ts';
import { workflows } from '../features/flows/workflows.ts';
import { Hooks } from '../features/hooks/hooks.ts';
import { Knowledge } from '../features/knowledge/knowledge.ts';
import { Mcp } from '../features/mcp/mcp.ts';
import { Assets } from '../features/skills/assets.ts';
import { Tasks } from '../features/subagents/tasks.ts';
import { Telemetry } from '../features/telemetry/telemetry.ts';
import { INSTALL_TOOL } from '../features/use/protocol.ts';
import { Use } from '../features/use/use.ts';
import { Reports } from '../features/verify/reports.ts';
import { Web } from '../features/web/tools.ts';
import { BUILT_IN_TOOLS } from './tools.ts';

/** In the order in which their tools are offered and their hooks asked. */
export function createExtensions(host: ExtensionHost) {
  const { additions } = host.state;
  return {
    builtIn: { tools: () => BUILT_IN_TOOLS },
    commands: hostCommands(additions.commands),
    budget: budget(() => additions.budgetGuard),
    embedded: new Embedded(host),
    hooks: new Hooks(host),
    assets: new Assets(host),
    tasks: new Tasks(host),
    knowledge: new Knowledge(host),
    workflows,
    web: new Web(host),
    use: new Use(host),
    mcp: new Mcp(host, INSTALL_TOOL),
    telemetry: new Telemetry(host),
    reports: new Reports(),
  } satisfies Record<string, Extension>;
}

export type Extensions = ReturnType<typeof createExtensions>;
