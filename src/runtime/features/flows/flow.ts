import { join } from 'node:path';
import { clip } from '../../agent/output/truncate.ts';
import { type Execution, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { canonicalJson } from '../../base/json.ts';
import { plural } from '../../base/strings.ts';
import type { EventPayloads } from '../../protocol/events.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { Journal } from './journal.ts';
import { LocalSteps } from './local-steps.ts';
import { failureResult, loadSource } from './program.ts';
import { type Performed, runScript, ScriptError, textOfValue } from './script.ts';
import { labelOf, type Step, type StepExecutor } from './steps.ts';
import type { FlowArgs, FlowsHost } from './tools.ts';

/** The time is for the script's own computing. Each step has the limits of its tool or agent. */
const LIMITS = { timeoutMs: 30_000, maxSteps: 1000, maxOutputBytes: 1024 * 1024 };

/** One run of a flow. It always starts the script from the top, and answers from the journal what has been done. */
class FlowRun {
  readonly counts = { steps: 0, reused: 0 };
  readonly logs: string[] = [];
  /** Steps of an earlier run that keep this one from starting. */
  unknown: string[] = [];
  readonly #execution: Execution;
  readonly #folder: string;
  readonly #executor: StepExecutor;
  readonly #keys = new Map<number, string>();
  readonly #repeats = new Map<string, number>();
  #ended = 0;

  constructor(execution: Execution, executor: StepExecutor, folder: string) {
    this.#execution = execution;
    this.#folder = folder;
    this.#executor = executor;
  }

  async run(source: string, { name = 'flow', inputs = {}, fresh = false, unknown }: FlowArgs, signal: AbortSignal) {
    const { root, emit, secrets } = this.#execution.context;
    const journal = new Journal(this.#folder, digestOf(canonicalJson([root, source, inputs])).slice(0, 32), fresh);
    let isDone = false;
    try {
      this.#settleUnknown(journal, unknown);
      const value = await runScript(
        {
          ...LIMITS,
          source,
          name,
          inputs,
          flowBegan: journal.began,
          isWaitCounted: () => false,
          perform: (step, id, stop) => this.#perform(journal, step, id, stop),
          log: (line) => {
            this.logs.push(line);
            this.#execution.progress(`${secrets.redact(line)}\n`);
            emit('flow_log', { tool_id: this.#execution.id, text: secrets.redact(line) });
          },
        },
        signal,
      );
      isDone = true;
      return value;
    } catch (error) {
      if (A3sError.from(error).code === 'OUTCOME_UNKNOWN') this.unknown = [...journal.open.values()];
      if (error instanceof ScriptError)
        for (const key of this.#causesOf(error, journal)) journal.append({ type: 'void', key });
      throw error;
    } finally {
      journal.close(isDone);
    }
  }

  /** The failures that ended the flow, which get another try next time. An error of the script's own is put down to the latest. */
  #causesOf({ blamed }: ScriptError, { finished }: Journal): string[] {
    if (blamed.length > 0) return blamed.flatMap((id) => this.#keys.get(id) ?? []);
    return [...finished].flatMap(([key, { outcome }]) => (outcome.error ? key : [])).slice(-1);
  }

  #settleUnknown(journal: Journal, choice: FlowArgs['unknown']): void {
    if (journal.open.size > 0 && !choice) {
      this.unknown = [...journal.open.values()];
      const message = `An earlier run stopped during ${plural(journal.open.size, 'step')} that may have changed something: ${this.unknown.slice(0, 10).join('; ')}`;
      throw new A3sError(
        'TOOL_FAILED',
        message,
        'Look at what was done, then run the flow with unknown set to "retry" or "skip".',
      );
    }
    for (const key of [...journal.open.keys()])
      journal.append(
        choice === 'skip'
          ? { type: 'finished', key, outcome: { output: '', value: null }, at: Date.now() }
          : { type: 'void', key },
      );
  }

  async #perform(journal: Journal, step: Step, id: number, signal: AbortSignal): Promise<Performed> {
    const digest = digestOf(canonicalJson(step)).slice(0, 32);
    const repeat = this.#repeats.get(digest) ?? 0;
    const key = `${digest}.${repeat}`;
    this.#repeats.set(digest, repeat + 1);
    this.#keys.set(id, key);
    this.counts.steps++;
    const { emit, secrets } = this.#execution.context;
    const label = labelOf(secrets.redactAll(step));
    const emitStep = (status: EventPayloads['flow_step']['status']) => {
      emit('flow_step', { tool_id: this.#execution.id, step: id, kind: step.kind, label, status });
      if (status !== 'started') this.#execution.progress(`${++this.#ended}/${this.counts.steps} ${status}: ${label}\n`);
    };

    const earlier = journal.finished.get(key);
    if (earlier) {
      this.counts.reused++;
      this.#executor.recall(earlier.outcome);
      emitStep('reused');
      return earlier;
    }
    emitStep('started');
    const beforeChange = () => journal.open.has(key) || journal.append({ type: 'changing', key, label });
    const outcome = await this.#executor.execute(step, { signal, beforeChange });
    const at = Date.now();
    // A step that was refused or cut off has not finished. If it had begun to change things, it stays open.
    const hasFinished =
      outcome.error !== 'interrupted' && outcome.error !== 'denied' && !(outcome.error && signal.aborted);
    if (hasFinished) journal.append({ type: 'finished', key, outcome: secrets.redactAll(outcome), at });
    emitStep(outcome.error ? 'failed' : 'done');
    return journal.finished.get(key) ?? { outcome, at, order: Number.MAX_SAFE_INTEGER };
  }
}

export async function runFlow(args: FlowArgs, execution: Execution, host: FlowsHost): Promise<ToolResult> {
  const { id, context, signal } = execution;
  const { tasks } = host;
  tasks.assertMayStart('flow', context.run);
  const executor = (await host.stepExecutorFor(context, id)) ?? new LocalSteps(context, { tasks, parentId: id });
  // The sandbox hides this folder, and a repository cannot bring it along.
  const flow = new FlowRun(execution, executor, join(host.home.state, 'flows'));
  const end = (how: Pick<EventPayloads['flow_end'], 'value' | 'error'>) =>
    context.emit('flow_end', context.secrets.redactAll({ tool_id: id, ...flow.counts, unknown: flow.unknown, ...how }));
  try {
    const value = await flow.run(await loadSource(args, execution, tasks), args, signal);
    end({ value });
    const { steps, reused } = flow.counts;
    const summary = plural(steps, 'step') + (reused > 0 ? `, ${reused} from an earlier run` : '');
    const result = textOfValue(value);
    const text = [`[The flow is done: ${summary}.]`, ...flow.logs, result].join('\n');
    return textResult(text, { summary, preview: value === null ? undefined : clip(result, 2000) });
  } catch (error) {
    const goOn =
      flow.counts.steps > 0
        ? 'Run it again, unchanged, to go on after its finished steps. A fresh run repeats them.'
        : undefined;
    const { code, message, suggestion = goOn } = A3sError.from(error);
    end({ error: { code, message, suggestion } });
    return failureResult([message, suggestion ?? [], ...flow.logs].flat(), error, 'a flow', execution);
  } finally {
    await executor.close();
  }
}
