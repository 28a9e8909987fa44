import { type Environment, locateHome } from '../../base/home.ts';
import type { Integer } from '../../base/integer.ts';
import { anyObject, choice, count, fields, flag, listOf, number, optional, text, words } from '../../base/validate.ts';
import { EFFORTS, type Effort } from '../../protocol/effort.ts';
import { MODES, type Mode } from '../../protocol/modes.ts';
import { inputOf, type Prompt } from '../../protocol/prompt.ts';
import { launch } from './launch.ts';
import { type ActiveSession, Registry, summaryOf } from './registry.ts';
import { answer, stop } from './requests.ts';

/** Each is the flag of `a3s exec` with that name. */
export interface BackgroundOptions {
  /** The workspace. By default the current folder. */
  cwd?: string;
  env?: Environment;
  /** The path of a config file. By default it is discovered from `cwd`. */
  config?: string;
  /** The id of a saved session to go on with. */
  resume?: string;
  mode?: Mode;
  model?: string;
  effort?: Effort;
  worktree?: string;
  trust?: boolean;
  allow?: string[];
  deny?: string[];
  allowHost?: string[];
  verify?: string[];
  attempts?: Integer;
  maxTurns?: Integer;
  /** US dollars. */
  maxCost?: number;
}

const checkOptions = fields({
  cwd: words,
  env: anyObject,
  config: words,
  resume: words,
  mode: choice(MODES),
  model: words,
  effort: choice(EFFORTS),
  worktree: words,
  trust: flag,
  allow: listOf(words),
  deny: listOf(words),
  allowHost: listOf(words),
  verify: listOf(words),
  attempts: count,
  maxTurns: count,
  maxCost: number('US dollars above 0', (value) => value > 0),
});

export function runInBackground(prompt: Prompt, options: BackgroundOptions = {}): Promise<string> {
  inputOf(prompt);
  checkOptions(options, 'options');
  const { cwd = process.cwd(), env = process.env, attempts, maxTurns, maxCost, ...flags } = options;
  const numbers = { attempts: attempts?.toString(), maxTurns: maxTurns?.toString(), maxCost: maxCost?.toString() };
  return launch({ flags: { ...flags, ...numbers }, prompt }, { cwd, env });
}

export async function activeSessions(env: Environment = process.env): Promise<ActiveSession[]> {
  return new Registry(locateHome(env)).list().map(summaryOf);
}

export function answerSession(
  sessionId: string,
  toolId: string,
  approved: boolean,
  reason?: string,
  env: Environment = process.env,
): Promise<void> {
  words(sessionId, 'The session id');
  words(toolId, "The call's id");
  flag(approved, 'approved');
  optional(text)(reason, 'The reason');
  const registry = new Registry(locateHome(env));
  return answer(registry, registry.find(sessionId).sessionId, { toolId, approved, reason });
}

export function stopSession(sessionId: string, env: Environment = process.env): Promise<boolean> {
  words(sessionId, 'The session id');
  const registry = new Registry(locateHome(env));
  return stop(registry, registry.find(sessionId));
}
