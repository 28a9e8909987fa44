import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError, attempt } from '../../base/errors.ts';
import { removeTemporary } from '../../base/fs/remove-temporary.ts';
import { expandSearchPath, trustedPath } from '../../base/process/programs.ts';
import { readShell } from '../../base/shell-syntax/parse.ts';
import { cut } from '../../base/strings.ts';
import { parseRules } from '../../config/rule-syntax.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import type { Mode } from '../../protocol/modes.ts';
import { userEnvironment } from '../../sandbox/shell/user-environment.ts';
import { asClaudeCalls, type ClaudeAnswer, type ClaudeCall, claudeAgentName } from '../hooks/claude-format.ts';
import { runProcess } from '../hooks/process.ts';
import { bashFor, ExitError, handle } from './handlers.ts';
import { eventOf, matcherOf } from './hook-settings.ts';
import type { Json } from './json.ts';
import { translate } from './rules.ts';
import { transcriptOf } from './transcript.ts';
import type { ClaudeEvent, ClaudeHook, Setup } from './types.ts';

const TRANSCRIPT = 'transcript.jsonl';
const MAX_TEXT_LENGTH = 10_000;
/** How long a hook that nothing waits for may still take when the session ends. */
const CLOSING_GRACE_MS = 2000;
const MODES: Record<Mode, string> = { default: 'default', plan: 'plan', accept: 'acceptEdits', auto: 'auto' };
/** Claude Code's earlier names, which matchers still use. */
const OLD_NAMES: Partial<Record<string, string>> = { Agent: 'Task', Glob: 'LS', Edit: 'MultiEdit' };

export interface Occasion {
  run?: RunServices;
  signal?: AbortSignal;
  /** What matchers are tried on. Without it, they are ignored. */
  subject?: string;
  call?: ToolCall;
}

/** A hook's answer, and the call as that hook saw it. */
export type Answer = ClaudeAnswer & { seen?: ClaudeCall };

/** Runs a session's Claude Code hooks: those of one event side by side, and identical ones once. */
export class HookRunner {
  readonly #host: SessionServices;
  readonly #setup: Setup;
  readonly #closing = new AbortController();
  readonly #background = new Set<Promise<unknown>>();
  #folder: string | undefined;

  constructor(host: SessionServices, setup: Setup) {
    this.#host = host;
    this.#setup = setup;
  }

  async fire(event: ClaudeEvent, fields: Json, occasion: Occasion): Promise<Answer[]> {
    const { run, call, subject = '' } = occasion;
    const answers: Answer[] = [];
    for (const seen of call && run ? asClaudeCalls(call, run) : [undefined]) {
      const names = seen ? [seen.tool_name, OLD_NAMES[seen.tool_name]] : [subject, claudeAgentName(subject)];
      const fits = (hook: ClaudeHook) =>
        hook.event === event &&
        (!names[0] || names.some((name) => name && matcherOf(hook.matcher).test(name))) &&
        (!hook.condition || (seen && this.#meets(hook.condition, seen)));
      const keyOf = ({ source, matcher, condition, ...rest }: ClaudeHook) => rest.callback ?? JSON.stringify(rest);
      const hooks = [...new Map(this.#setup.hooks.filter(fits).map((hook) => [keyOf(hook), hook])).values()];
      if (hooks.length === 0) continue;
      const input = this.#inputFor(event, { ...seen, tool_use_id: call?.id, ...fields }, run);
      const given = await Promise.all(hooks.map((hook) => this.#start(hook, input, occasion)));
      answers.push(...given.map((answer) => ({ ...answer, seen })));
    }
    return answers;
  }

  /** For an event whose answers nobody needs. */
  notify(...event: Parameters<HookRunner['fire']>): void {
    this.#detach(this.fire(...event));
  }

  /** What SessionStart hooks have exported to `CLAUDE_ENV_FILE`. In `PATH`, `$PATH` stands for the command's own. */
  async exportedVariables(signal: AbortSignal): Promise<Record<string, string>> {
    const file = this.#folder && join(this.#folder, 'env.sh');
    if (!file || !existsSync(file)) return {};
    const env = this.#environment();
    const script = `source "$0" >&2; for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
    const argv = [bashFor(this.#host), '--norc', '-c', script, file];
    const { stdout } = await runProcess({ argv, cwd: this.#host.root, env, input: {} }, signal);
    const changed = [...stdout.matchAll(/(\w+)=([^\0]*)\0/g)]
      .filter(([, name = '', value]) => value !== env[name] && !/^(SHLVL|PWD|OLDPWD|_)$/.test(name))
      .map(([, name, value = '']) => [name, name === 'PATH' && env.PATH ? value.replace(env.PATH, '$$PATH') : value]);
    return Object.fromEntries(changed);
  }

  async close(): Promise<void> {
    await withTimeout(CLOSING_GRACE_MS, () => Promise.all(this.#background)).catch(() => this.#closing.abort());
    if (this.#folder) removeTemporary(this.#folder);
  }

  #start(hook: ClaudeHook, input: Json, { run, signal }: Occasion): Promise<ClaudeAnswer> | ClaudeAnswer {
    if (!hook.isAsync) return this.#ask(hook, input, run, signal ?? this.#closing.signal);
    this.#detach(this.#ask(hook, input, run, this.#closing.signal));
    return {};
  }

  #detach(work: Promise<unknown>): void {
    // It can fail only by being stopped.
    const settled: Promise<unknown> = work.catch(() => {}).finally(() => this.#background.delete(settled));
    this.#background.add(settled);
  }

  async #ask(hook: ClaudeHook, input: Json, run: RunServices | undefined, stop: AbortSignal): Promise<ClaudeAnswer> {
    const { emit, secrets } = this.#host;
    const name = `The ${eventOf(hook)} hook of ${hook.source}`;
    const clean = (text?: string) => text && cut(secrets.redact(text), MAX_TEXT_LENGTH);
    // A guard that gives no usable answer leaves the call to the user.
    const undecided = (reason: string): ClaudeAnswer => (hook.event === 'PreToolUse' ? { verdict: 'ask', reason } : {});
    if (hook.problem) return undecided(`${name} cannot run: ${hook.problem}.`);
    const env = this.#environment();
    if (hook.event === 'SessionStart') env.CLAUDE_ENV_FILE = this.#path('env.sh');
    try {
      const work = (signal: AbortSignal) => handle(hook, input, { host: this.#host, run, env, signal });
      const answer = await withTimeout(hook.timeoutMs, work, stop);
      const message = clean(answer.message);
      if (message) emit('notice', { level: 'info', message });
      return { ...answer, reason: clean(answer.reason), context: clean(answer.context), stop: clean(answer.stop) };
    } catch (error) {
      stop.throwIfAborted();
      const message = clean(`${name} failed: ${A3sError.from(error).message}.`) ?? '';
      emit('notice', { level: 'warning', message });
      return error instanceof ExitError ? {} : undecided(message);
    }
  }

  #environment(): Record<string, string> {
    const { root, toolContext, secrets } = this.#host;
    const given = secrets.childEnvironment(false, this.#setup.env);
    const usual = userEnvironment(toolContext);
    // A hook runs outside the sandbox, so it takes no program from a folder that the agent can write to.
    if (given.PATH)
      given.PATH = trustedPath({ PATH: expandSearchPath(given.PATH, usual) }, toolContext.boundary.writable);
    return { ...usual, ...given, CLAUDE_PROJECT_DIR: root, A3S_PROJECT_DIR: root };
  }

  #inputFor(event: ClaudeEvent, fields: Json, run?: RunServices): Json {
    const { log, root, secrets } = this.#host;
    const transcript_path = this.#path(TRANSCRIPT);
    // Writing it for every call would make a session's cost quadratic.
    if (!fields.tool_name || !existsSync(transcript_path)) this.#transcribe(TRANSCRIPT, log);
    return secrets.redactAll({
      session_id: log.sessionId,
      transcript_path,
      cwd: run?.root ?? root,
      permission_mode: run && MODES[run.mode()],
      agent_id: run?.task?.id,
      agent_type: run?.task && claudeAgentName(run.task.agent),
      agent_transcript_path:
        run?.task && !fields.tool_name ? this.#transcribe(`${run.task.id}.jsonl`, run.log) : undefined,
      hook_event_name: event,
      ...fields,
    });
  }

  /** Whether a call matches a hook's `if`. In doubt it does, so that a guard runs. */
  #meets(condition: string, { tool_name, tool_input: { command, file_path } }: ClaudeCall): boolean {
    const { config, toolContext } = this.#host;
    const { files } = toolContext;
    const [tool = ''] = attempt(() => parseRules(tool_name, files.tools)) ?? [];
    const rules = attempt(() => parseRules(condition, files.tools))?.map(
      (text) => new Rule(translate(text, '.', config)),
    );
    return (rules ?? [new Rule('*')]).some((rule) => {
      if (!rule.concerns(tool.toLowerCase(), files.tools) && !rule.concerns(tool.replace('Agent', 'task')))
        return false;
      if (typeof file_path === 'string') return files.matches(rule, file_path);
      if (typeof command !== 'string') return true;
      const { parts, suspects, obscure } = readShell(command);
      const fits = [...parts, ...suspects].some(
        (part) => rule.matchesCommand(part.words.join(' ')) || rule.mightMatch(part),
      );
      return Boolean(obscure) || fits || rule.matchesCommand(command);
    });
  }

  #transcribe(name: string, log: SessionServices['log']): string {
    writeFileSync(this.#path(name), transcriptOf(log));
    return this.#path(name);
  }

  /** Commands cannot see this folder. */
  #path(name: string): string {
    const parent = join(this.#host.config.home.state, 'hooks');
    if (!this.#folder) mkdirSync(parent, { recursive: true, mode: 0o700 });
    this.#folder ??= mkdtempSync(join(parent, 'session-'));
    return join(this.#folder, name);
  }
}
