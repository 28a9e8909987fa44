import * as z from 'zod/mini';
import { withTimeout } from '../../base/async/timeout.ts';
import { A3sError } from '../../base/errors.ts';
import { Rule } from '../../permissions/rules/rule.ts';
import { GATING_EVENTS, type Hook, type HookOutcome, type HookPayload, type HookServices } from './events.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

/** Strict, so that a misspelt refusal is not taken for consent. */
const DECISION = z.strictObject({
  action: z.optional(z.enum(['continue', 'skip', 'block', 'retry'])),
  reason: z.optional(z.string()),
  delayMs: z.optional(z.number()),
  decision: z.optional(z.enum(['allow', 'deny'])),
  modified: z.optional(
    z.strictObject({
      updatedInput: z.optional(z.looseObject({})),
      prompt: z.optional(z.string().check(z.regex(/\S/))),
      additionalContext: z.optional(z.string()),
    }),
  ),
});

interface DispatchOptions {
  context?: HookServices;
  signal?: AbortSignal;
  warn(message: string): void;
}

/** Asks the hooks of one event in turn. Each sees what the earlier ones rewrote. */
export async function dispatch(hooks: Hook[], given: HookPayload, options: DispatchOptions): Promise<HookOutcome> {
  const { context, signal, warn } = options;
  const outcome: HookOutcome = { context: [] };
  const payload = { ...given };
  for (const hook of hooks) {
    const gates = GATING_EVENTS.some((event) => event === hook.event);
    const deny = (reason: string, retryable = false, retry_after_ms?: number): HookOutcome => ({
      context: [],
      denial: { type: 'hook_denied', reason, retryable, retry_after_ms },
    });
    try {
      if (!matches(hook, payload, context)) continue;
      const { action, reason, delayMs, decision, modified = {} } = await ask(hook, payload, gates, options);
      if (action === 'block' || action === 'retry' || decision === 'deny') {
        const wait = action === 'retry' ? ` Try again ${delayMs ? `in ${delayMs} ms` : 'later'}.` : '';
        const said = `The hook ${hook.id} objects${reason ? `: ${reason}` : '.'}${wait}`;
        if (gates) return deny(said, action === 'retry', delayMs);
        outcome.context.push(said);
      }
      if (action === 'skip') continue;
      outcome.isAllowed ||= decision === 'allow';
      if (modified.updatedInput && hook.event === 'pre_tool_use') payload.args = outcome.args = modified.updatedInput;
      if (modified.prompt && hook.event === 'pre_prompt') payload.prompt = outcome.prompt = modified.prompt;
      if (modified.additionalContext) outcome.context.push(modified.additionalContext);
    } catch (error) {
      if (signal?.aborted && !gates) break;
      signal?.throwIfAborted();
      const message = `The hook ${hook.id} failed: ${A3sError.from(error).message}`;
      if (gates) return deny(message);
      warn(message);
    }
  }
  return outcome;
}

async function ask(
  { handle, timeoutMs }: Hook,
  payload: HookPayload,
  gates: boolean,
  { context, signal: stop }: DispatchOptions,
) {
  const answer = await withTimeout(
    timeoutMs ?? DEFAULT_TIMEOUT_MS,
    (signal) => handle(structuredClone(payload), signal, context),
    stop,
  );
  stop?.throwIfAborted();
  // What an observer's last expression happens to give is no answer.
  const parsed = z.safeParse(DECISION, gates || typeof answer === 'object' ? (answer ?? {}) : {});
  if (parsed.success) return parsed.data;
  throw new Error(`its answer is not a decision: ${JSON.stringify(answer)?.slice(0, 200)}`);
}

function matches({ tool, pathPattern, commandPattern }: Hook, payload: HookPayload, context?: HookServices): boolean {
  const { tool: name, args = {} } = payload;
  if (!name || !context) return true;
  const { files } = context.toolContext;
  if (tool && !tool.split('|').some((each) => new Rule(each.trim()).concerns(name, files.tools))) return false;
  if (!pathPattern && !commandPattern) return true;
  // What the call would touch, so that a symlink or a patch is no way round a pattern.
  const access = context.accessOf({ type: 'tool_call', id: '', name, args });
  const fitsPath = (path: string) => files.matches(new Rule(`*(${pathPattern})`), path);
  if (pathPattern && !('paths' in access && access.paths.some(fitsPath))) return false;
  return !commandPattern || ('command' in access && new RegExp(commandPattern).test(access.command));
}
