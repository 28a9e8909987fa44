import { resolve } from 'node:path';
import { clip } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { canonicalDigest } from '../../base/digest.ts';
import { swallow } from '../../base/logger.ts';
import { bytesFor } from '../../protocol/content.ts';
import type { Verification } from '../../protocol/events.ts';
import type { Evaluations } from '../evaluations/evaluations.ts';
import type { TaskServices, Tasks } from '../subagents/tasks.ts';

const DIFF_SHARE = 0.3;

/** Not one of the named agents, which a project could define anew. */
const VERIFIER = { name: 'verifier', description: '', readOnly: true, prompt: () => 'Judge the work; change nothing.' };

const diffBudget = ({ client }: Pick<RunServices, 'client'>): number => bytesFor(client.window * DIFF_SHARE);

/** The session's changes, or those to `only`, as far as a reviewer has room for them. */
export async function changesForReview(
  context: Pick<RunServices, 'root' | 'client' | 'toolContext'>,
  only?: string[],
): Promise<string> {
  const { root, toolContext } = context;
  const diffs = (await toolContext.restorer.diff())
    .filter(({ path }) => (only?.includes(path) ?? true) && !toolContext.files.withholds(resolve(root, path)))
    .map(({ path, action, hunks }) =>
      [`${action} ${path}`, ...hunks.flatMap(({ lines }) => ['@@', ...lines])].join('\n'),
    );
  // The lines around a change may hold a secret.
  return clip(toolContext.files.secrets.redact(diffs.join('\n\n')), diffBudget(context));
}

/** Has the model review a change afresh, in plan mode, without the conversation that produced it. */
export async function review(
  context: TaskServices & Pick<RunServices, 'run'>,
  { tasks, evaluations }: { tasks: Tasks; evaluations: Evaluations },
  changed: string[],
): Promise<NonNullable<Verification['review']>> {
  const { log, emit, run } = context;
  const prompt = `You are reviewing another agent's work. Read what you need, and judge whether the change does what was asked, completely and without breaking or weakening anything. End with one line: VERDICT: PASS or VERDICT: FAIL.

<request>\n${clip(log.history.prompts.slice(-3).join('\n\n'), diffBudget(context) / 3)}\n</request>

<change>\n${await changesForReview(context, changed)}\n</change>`;

  emit('check_start', { command: 'verifier' });
  const task = { agent: VERIFIER, prompt, description: 'Review the change' };
  const { success, output: text } = await tasks.run(context, task, run.signal);
  run.signal.throwIfAborted();
  const approved = success && /VERDICT:\W*PASS\W*$/i.test(text);
  emit('check_end', { command: 'verifier', exit_code: Number(!approved) });
  const verdict = { approved, text: clip(text, 8000) };
  const result = {
    evaluator_id: VERIFIER.name,
    target: { session_id: log.sessionId, run_id: run.id },
    auxiliary_run_id: log.env.newId(),
    decision: approved ? 'pass' : 'fail',
    payload: { text: verdict.text, changed },
    evidence_digest: canonicalDigest(prompt),
  };
  if (success) await (await evaluations.service()).record(result).catch(swallow("record the verifier's verdict"));
  return verdict;
}
