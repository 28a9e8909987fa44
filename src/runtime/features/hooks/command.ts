import type { SessionServices } from '../../agent/services.ts';
import { PLATFORM } from '../../base/platform.ts';
import { findBash } from '../../base/process/bash.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import { userEnvironment } from '../../sandbox/shell/user-environment.ts';
import { asClaudeCalls, type ClaudeCall, isClaudeAnswer, readClaudeAnswer, withUpdatedInput } from './claude-format.ts';
import type { HookDecision, HookPayload, HookServices } from './events.ts';
import { BLOCKING_STATUS, runProcess } from './process.ts';

const MAX_REASON_LENGTH = 2000;

const CLAUDE_EVENTS = new Map<unknown, string>([
  ['pre_tool_use', 'PreToolUse'],
  ['post_tool_use', 'PostToolUse'],
  ['permission_request', 'PermissionRequest'],
  ['pre_prompt', 'UserPromptSubmit'],
  ['pre_compact', 'PreCompact'],
  ['session_start', 'SessionStart'],
  ['session_end', 'SessionEnd'],
]);

/** Runs a hook's command with the payload on its stdin, and gives its decision. A Claude Code script works too. */
export async function runCommand(
  command: string,
  payload: HookPayload,
  { root, toolContext }: SessionServices,
  signal: AbortSignal,
  context?: HookServices,
): Promise<HookDecision | undefined> {
  const env = { ...userEnvironment(toolContext), A3S_PROJECT_DIR: root, CLAUDE_PROJECT_DIR: root };
  const argv = [PLATFORM === 'win32' ? findBash(env, []) : '/bin/sh', '-c', command];
  const { event, tool: name = '', args = {} } = payload;
  const call: ToolCall = { type: 'tool_call', id: '', name, args };

  const ask = async (seen?: ClaudeCall): Promise<HookDecision | undefined> => {
    const { tool_name, tool_input } = seen ?? {};
    const input = { ...payload, hook_event_name: CLAUDE_EVENTS.get(event), tool_name, tool_input };
    const { status, stdout, stderr } = await runProcess({ argv, cwd: root, env, input }, signal);
    const complaint = stderr.slice(0, MAX_REASON_LENGTH);
    if (status === BLOCKING_STATUS) return { action: 'block', reason: complaint };
    if (status !== 0) throw new Error(`it ended with ${status}${complaint && `: ${complaint}`}`);
    const json = stdout.startsWith('{') ? JSON.parse(stdout) : undefined;
    if (!json || !isClaudeAnswer(json)) return json;
    const { verdict, reason, stop, updatedInput, context: additionalContext } = readClaudeAnswer(json);
    if (stop || verdict === 'deny' || verdict === 'ask') return { action: 'block', reason: stop ?? reason };
    const changed = seen && updatedInput && withUpdatedInput(call, seen, updatedInput);
    return { modified: { updatedInput: changed, additionalContext } };
  };

  const [first, ...others] = name && context ? asClaudeCalls(call, context) : [];
  // A guard that reads one `file_path` has to see each file of a patch.
  for (const seen of event === 'pre_tool_use' ? others : []) {
    const decision = await ask(seen);
    if (decision?.action === 'block' || decision?.decision === 'deny') return decision;
  }
  return ask(first);
}
