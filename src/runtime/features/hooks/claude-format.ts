import { attempt } from '../../base/errors.ts';
import { expandPath } from '../../base/home.ts';
import { isObject, objectOf } from '../../base/validate.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import type { HookServices } from './events.ts';

/** What scripts that were written for Claude Code read, and print. */

type Args = ToolCall['args'];

export interface ClaudeCall {
  tool_name: string;
  tool_input: Args;
  /** Present if a command starts elsewhere than in the workspace. */
  cwd?: string;
}

const NAMES = new Map(
  Object.entries({
    read: 'Read',
    write: 'Write',
    edit: 'Edit',
    grep: 'Grep',
    glob: 'Glob',
    ls: 'Glob',
    web_fetch: 'WebFetch',
    download: 'WebFetch',
    web_search: 'WebSearch',
    task: 'Agent',
    skill: 'Skill',
    update_plan: 'TodoWrite',
    ask_user: 'AskUserQuestion',
  }),
);
const FIELDS = new Map(Object.entries({ include: 'glob', agent: 'subagent_type', skill_name: 'skill', plan: 'todos' }));

const AGENTS = new Map(Object.entries({ general: 'general-purpose', explore: 'Explore', plan: 'Plan' }));

export const claudeAgentName = (agent: string): string => AGENTS.get(agent.toLowerCase()) ?? agent;

/** A call as Claude Code would have made it. A patch is an edit of each of its files, so that no guard misses one. */
export function asClaudeCalls(call: ToolCall, services: HookServices): ClaudeCall[] {
  const { root, toolContext, accessOf } = services;
  const { args } = call;
  const name = call.name.toLowerCase();
  const absolute = (path: unknown) => expandPath(String(path), root, toolContext.home);
  const access = attempt(() => accessOf(call));
  if (access && 'command' in access) {
    const tool_input = { command: access.command, ...(args.background === true && { run_in_background: true }) };
    return [{ tool_name: 'Bash', tool_input, ...('workdir' in access && access.workdir && { cwd: access.workdir }) }];
  }
  if (name === 'patch') return [editOf(absolute(args.file_path), String(args.diff).replace(/^[\s\S]*?^(?=@@)/m, ''))];
  const files = name === 'apply_patch' ? editsIn(String(args.patch), absolute) : [];
  if (files.length > 0) return files;
  if (name === 'parallel_task' && Array.isArray(args.tasks) && args.tasks.length > 0)
    return args.tasks.flatMap((task) => asClaudeCalls({ ...call, name: 'task', args: task }, services));

  const tool_name = NAMES.get(name);
  const renamed = Object.entries(args).map(([key, value]) => [
    FIELDS.get(key) ?? key,
    key === 'file_path' ? absolute(value) : key === 'agent' ? claudeAgentName(String(value)) : value,
  ]);
  const written = access?.kind === 'custom' ? (access.files?.write ?? []) : [];
  return [
    tool_name ? { tool_name, tool_input: Object.fromEntries(renamed) } : { tool_name: call.name, tool_input: args },
    ...written.map((file_path) => ({ tool_name: 'Write', tool_input: { file_path, content: '' } })),
  ];
}

function editsIn(patch: string, absolute: (path: string) => string): ClaudeCall[] {
  return patch.split(/^(?=\s*\*\*\* \w+ File:)/im).flatMap((section) =>
    [...section.matchAll(/^\s*\*\*\* (\w+ File|Move to):(.+)$/gim)].map(([, verb = '', path = '']) => {
      const file_path = absolute(path.trim());
      if (/^(update|delete)/i.test(verb)) return editOf(file_path, section);
      return { tool_name: 'Write', tool_input: { file_path, content: side(section, '+') } };
    }),
  );
}

const editOf = (file_path: string, diff: string): ClaudeCall => ({
  tool_name: 'Edit',
  tool_input: { file_path, old_string: side(diff, '-'), new_string: side(diff, '+') },
});

/** The lines of a diff, as they were or as they will be. */
const side = (diff: string, sign: '-' | '+'): string =>
  diff
    .split(/\r?\n/)
    .flatMap((line) => (line[0] === sign || line[0] === ' ' ? line.slice(1) : []))
    .join('\n');

export interface ClaudeAnswer {
  verdict?: 'allow' | 'ask' | 'deny';
  reason?: string;
  updatedInput?: Args;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** Why the whole run is to end. */
  stop?: string;
}

const VERDICTS = new Map<unknown, ClaudeAnswer['verdict']>([
  [undefined, undefined],
  ['allow', 'allow'],
  ['approve', 'allow'],
  ['ask', 'ask'],
  ['defer', 'ask'],
  ['deny', 'deny'],
  ['block', 'deny'],
]);

const firstText = (...values: unknown[]) => values.find((each): each is string => typeof each === 'string' && !!each);

/** Whether a script's JSON is in Claude Code's form, and not a3s's. */
export const isClaudeAnswer = (json: Args): boolean =>
  ['hookSpecificOutput', 'continue', 'systemMessage', 'suppressOutput'].some((key) => key in json) ||
  json.decision === 'block' ||
  json.decision === 'approve';

/** Throws for a decision that it does not know, so that a misspelt refusal is not taken for consent. */
export function readClaudeAnswer(json: Args): ClaudeAnswer {
  const specific = objectOf(json.hookSpecificOutput);
  const request = objectOf(specific.decision);
  const word = request.behavior ?? specific.permissionDecision ?? json.permissionDecision ?? json.decision ?? undefined;
  if (!VERDICTS.has(word)) throw new Error(`${JSON.stringify(word)} is not a decision`);
  const input = request.updatedInput ?? specific.updatedInput;
  const reason = firstText(request.message, specific.permissionDecisionReason, json.reason);
  const stops = json.continue === false || request.interrupt === true;
  return {
    verdict: VERDICTS.get(word),
    reason,
    updatedInput: isObject(input) ? input : undefined,
    context: firstText(specific.additionalContext),
    message: firstText(json.systemMessage),
    stop: stops ? (firstText(json.stopReason, reason) ?? 'It gave no reason.') : undefined,
  };
}

/** A call's arguments with a hook's changes. Throws if the call is not the one that the hook saw. */
export function withUpdatedInput(call: ToolCall, seen: ClaudeCall, updated: Args): Args | undefined {
  const changes = Object.entries(updated).filter(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(seen.tool_input[key]),
  );
  if (changes.length === 0) return undefined;
  const name = call.name.toLowerCase();
  if (name !== 'bash' && call.name !== seen.tool_name && NAMES.get(name) !== seen.tool_name)
    throw new Error(`it would change the call to ${JSON.stringify(updated)}, which ${call.name} cannot follow`);
  const ownName = (key: string) => (NAMES.has(name) && [...FIELDS].find(([, theirs]) => theirs === key)?.[0]) || key;
  return { ...call.args, ...Object.fromEntries(changes.map(([key, value]) => [ownName(key), value])) };
}
