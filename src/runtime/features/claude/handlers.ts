import { mkdirSync } from 'node:fs';
import { text as readText } from 'node:stream/consumers';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { send } from '../../base/net/http.ts';
import { findBash } from '../../base/process/bash.ts';
import { anyObject } from '../../base/validate.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import { type ClaudeAnswer, readClaudeAnswer } from '../hooks/claude-format.ts';
import { BLOCKING_STATUS, runProcess } from '../hooks/process.ts';
import type { Json } from './json.ts';
import type { ClaudeHook, HookCallback } from './types.ts';

/** The kinds of hook: a command, an address, a question for the model, and a function of the embedding program. */

/** On these events, plain output is for the model. */
const PRINTS_CONTEXT = ['SessionStart', 'UserPromptSubmit'];
const JUDGE =
  'You decide a hook of a coding agent. Reply with JSON alone: {"ok": true} to let it go on, or {"ok": false, "reason": "..."}.';
const JUDGE_ROOM = 4096;

/** The command ended with neither 0 nor 2, which in Claude Code blocks nothing. */
export class ExitError extends Error {}

export interface Handling {
  host: SessionServices;
  run?: RunServices;
  env: Record<string, string>;
  signal: AbortSignal;
}

export function handle(hook: ClaudeHook, input: Json, handling: Handling): Promise<ClaudeAnswer> {
  if (hook.callback) return invoke(hook.callback, input, handling);
  if (hook.url) return post(hook, new URL(hook.url), input, handling);
  return hook.prompt ? judge(hook.prompt, input, handling) : execute(hook, input, handling);
}

async function invoke(callback: HookCallback, input: Json, { signal }: Handling): Promise<ClaudeAnswer> {
  const answer = (await callback(structuredClone(input), input.tool_use_id as string | undefined, { signal })) ?? {};
  anyObject(answer, 'its answer');
  return readClaudeAnswer(answer);
}

async function execute(hook: ClaudeHook, input: Json, { host, env: base, signal }: Handling): Promise<ClaudeAnswer> {
  const { command = '', args, variables } = hook;
  const env = { ...base, ...variables };
  if (variables?.CLAUDE_PLUGIN_DATA) mkdirSync(variables.CLAUDE_PLUGIN_DATA, { recursive: true });
  // Claude Code fills these in itself, so they hold in single quotes too.
  const fill = (text: string, pattern: RegExp) => text.replace(pattern, (whole, name) => env[name] ?? whole);
  const argv = args
    ? [command, ...args].map((word) => fill(word, /\$\{(CLAUDE_\w+)\}/g))
    : [bashFor(host), '--norc', '-c', fill(command, /(?<=')\$\{(CLAUDE_PLUGIN_\w+)\}/g)];
  const { status, stdout, stderr } = await runProcess({ argv, cwd: host.root, env, input }, signal);
  if (status === BLOCKING_STATUS) return { verdict: 'deny', reason: stderr };
  if (status === 0) return answerIn(stdout, hook);
  // A decision counts whatever the status.
  if (/^\{.*"(permissionD|d)ecision"/s.test(stdout)) return answerIn(stdout, hook);
  throw new ExitError(`it ended with ${status}${stderr && `: ${stderr}`}`);
}

export const bashFor = ({ config, toolContext }: SessionServices): string =>
  findBash(config.env, toolContext.boundary.writable);

function answerIn(output: string, { event }: ClaudeHook): ClaudeAnswer {
  if (output.startsWith('{')) return readClaudeAnswer(JSON.parse(output));
  return PRINTS_CONTEXT.includes(event) ? { context: output } : {};
}

async function post(hook: ClaudeHook, url: URL, input: Json, { host, env, signal }: Handling): Promise<ClaudeAnswer> {
  if (host.config.offline) throw new Error('a3s is offline');
  const fill = (value: string) =>
    value.replace(/\$\{?(\w+)\}?/g, (_, name) => (hook.allowedEnvVars?.includes(name) && env[name]) || '');
  const given = Object.entries(hook.headers ?? {}).map(([name, value]) => [name, fill(value)]);
  const headers = { 'content-type': 'application/json', ...Object.fromEntries(given) };
  const response = await send(url, { headers, body: JSON.stringify(input), signal, proxyEnv: host.config.env });
  const body = await readText(response);
  if (Number(response.statusCode) >= 300) throw new Error(`it answered with HTTP ${response.statusCode}`);
  return answerIn(body.trim(), hook);
}

async function judge(prompt: string, input: Json, { run, signal }: Handling): Promise<ClaudeAnswer> {
  if (!run) throw new Error('no model can be asked once the turn has ended');
  const json = JSON.stringify(input);
  const question = prompt.includes('$ARGUMENTS') ? prompt.replaceAll('$ARGUMENTS', () => json) : `${prompt}\n\n${json}`;
  const messages = [{ role: 'user' as const, content: [textPart(question)] }];
  const request = { system: JUDGE, tools: [], messages, effort: 'low' as const, thinkingBudget: 0, room: JUDGE_ROOM };
  const reply = textIn(await run.sideCall(request, signal));
  const { ok, reason } = JSON.parse(/\{.*\}/s.exec(reply)?.[0] ?? '{}');
  if (typeof ok !== 'boolean') throw new Error('the model gave no decision');
  return ok ? {} : { verdict: 'deny', reason: String(reason ?? '') };
}
