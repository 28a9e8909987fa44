import { reportIfInternal } from '../../base/diagnostics/crash-report.ts';
import { A3sError, redactError } from '../../base/errors.ts';
import { timed } from '../../base/logger.ts';
import type { RunStart } from '../../protocol/entries.ts';
import type { RunFailure } from '../../protocol/events.ts';
import type { Message } from '../../protocol/messages.ts';
import { runsUnasked } from '../../protocol/modes.ts';
import type { Input } from '../../protocol/prompt.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import { runLoop } from '../loop/loop.ts';
import type { Run } from '../run.ts';
import type { RunOptions } from '../session-handle.ts';
import type { RunContext, SessionState } from '../state.ts';

/** The workspace is copied for undo while the model thinks, but not before the request has gone out. */
const COPY_DELAY_MS = 200;

/** Makes the context of a run. It is heavy, so it loads while the run is logged and waits for its turn. */
export interface RunOpener {
  begin(run: Run, options?: RunOptions): Promise<RunContext>;
  /** For a run that is taken up from the log, whose open calls must stay open. */
  reopen(run: Run): Promise<RunContext>;
}

/** A prompt, or else `start` names the run to take up. */
export interface Job {
  input?: Input;
  options?: RunOptions;
  /** Saved first, so that the run outlives this process even while it waits for its turn. */
  start?: RunStart;
  /** In place of the conversation. */
  history?: Message[];
}

/** From `send` to the loop. However that goes, the last event is `agent_end` or `error`. */
export async function executeRun(
  state: SessionState,
  opener: Promise<RunOpener>,
  run: Run,
  job: Job,
  onRecorded: () => void,
): Promise<void> {
  const { log, root, emit, secrets, permit } = state;
  const earlier = job.start?.recovers === undefined ? undefined : log.history.lastRun;
  // A run that never got as far as its prompt starts with it.
  const input = job.input ?? earlier?.input;
  let promptsBefore = log.history.prompts.length;
  let isRecorded = false;
  let restore: (() => void) | undefined;
  const end = (error?: RunFailure) =>
    log
      .append({ type: 'run_end', verification: run.verification, error, interruptedBy: run.interruptedBy })
      .finally(restore);
  const work = async () => {
    if (earlier?.verification) run.verification = earlier.verification;
    else if (input) await answer(await (await opener).begin(run, job.options), { ...input });
    else await resume(await (await opener).reopen(run));
  };

  try {
    await log.begin(root);
    await saveChoice(state);
    if (earlier) await log.closeOpenCalls('begun');
    isRecorded = job.start !== undefined;
    if (job.start) await log.append({ type: 'run_start', ...job.start });
    onRecorded();
    restore = job.history && log.setAside(job.history);
    promptsBefore = log.history.prompts.length;
    await permit.run(run.signal, () =>
      timed('run', { session: log.sessionId, mode: state.mode }, () => withinTimeLimit(state, run, work)),
    );
  } catch (thrown) {
    const reported = reportIfInternal(run.signal.aborted ? run.signal.reason : thrown, 'a run', state.config.home);
    const failure = redactError(reported, (text) => secrets.redact(text));
    const { code, message, suggestion } = failure;
    const prompts = log.history.prompts.length - promptsBefore;
    const unanswered = input && prompts === 1 && log.projector.nextTurn === 1 && code !== 'CANCELLED';
    // A prompt that may itself be what the server refuses must not spoil every later one.
    const suspect =
      code === 'CONTEXT_OVERFLOW' || (thrown instanceof ModelFailure && ['rejected', 'image'].includes(thrown.kind));
    const prompt_withdrawn = Boolean(unanswered && (suspect || state.options.withdrawUnanswered));
    const error = { code, message, suggestion, prompt_withdrawn };
    if (prompts > 0 || isRecorded) await end(error);
    else {
      restore?.();
      emit('error', error);
    }
    throw failure;
  }
  await end();
}

async function answer(context: RunContext, input: Input): Promise<void> {
  const { hooks, toolContext, mode } = context;
  for (const hook of hooks) if (await hook.answerPrompt?.(input)) return;
  const copying = runsUnasked(mode()) ? setTimeout(() => toolContext.checkpoints.prepare(), COPY_DELAY_MS) : undefined;
  const work = runPrompt(context, input).finally(() => clearTimeout(copying));
  await reportOutcome(context, work);
}

/** Takes one prompt through the loop, for a session and for a subagent alike. */
export async function runPrompt(context: RunContext, input: Input): Promise<void> {
  const { log, hooks, lastHook } = context;
  for (const hook of hooks) await hook.beforePrompt?.(input);
  await log.append({ type: 'message', message: { role: 'user', content: input.content } });
  for (const hook of hooks) await hook.afterPrompt?.(input);
  if (lastHook) hooks.push(lastHook(context));
  await runLoop(context);
}

async function resume(context: RunContext): Promise<void> {
  const { recover } = await import('../loop/recovery.ts');
  await reportOutcome(context, recover(context));
}

async function reportOutcome({ hooks, run }: RunContext, work: Promise<void>): Promise<void> {
  await work.catch(async (thrown) => {
    for (const hook of hooks) await hook.afterRun?.(A3sError.from(run.signal.aborted ? run.signal.reason : thrown));
    throw thrown;
  });
  for (const hook of hooks) await hook.afterRun?.();
}

async function withinTimeLimit({ options }: SessionState, run: Run, work: () => Promise<void>): Promise<void> {
  const limit = options.maxExecutionTimeMs;
  const stop = () =>
    run.stop(
      new A3sError(
        'LIMIT_REACHED',
        `Stopped at the limit of ${limit} ms for a run.`,
        'Raise maxExecutionTimeMs, or resume the run.',
      ),
    );
  const timer = limit === undefined ? undefined : setTimeout(stop, limit);
  run.status = 'executing';
  await work().finally(() => clearTimeout(timer));
}

export async function saveChoice({ log, model: { ref, credentialSource }, effort }: SessionState): Promise<void> {
  const saved = log.history.choice;
  if (saved?.model === ref && saved.credentialSource === credentialSource && saved.effort === effort) return;
  await log.append({ type: 'settings', model: ref, credentialSource, effort });
}
