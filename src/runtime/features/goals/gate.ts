import { join } from 'node:path';
import { clip } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { contains } from '../../base/fs/paths.ts';
import type { AgentDefinition } from '../subagents/agents.ts';
import type { TaskServices, Tasks } from '../subagents/tasks.ts';
import type { CheckRun, CheckServices } from '../verify/check.ts';
import { Effects } from '../verify/effects.ts';
import { isSourceFile } from '../verify/project/file-kinds.ts';
import { changesForReview } from '../verify/verifier.ts';
import type { Findings } from './findings.ts';
import type { GoalNeeds } from './session.ts';

const MAX_FINDING_BYTES = 4000;
const MAX_FINDINGS = 20;

const TEXTS = { type: 'array', items: { type: 'string' } };
const VERDICT = {
  type: 'object',
  properties: { achieved: { type: 'boolean' }, evidence: TEXTS, gaps: TEXTS },
  required: ['achieved', 'evidence', 'gaps'],
};

interface Gate {
  checks: string[];
  verifier: AgentDefinition;
  /** What the verifier is told was asked for. */
  request: string;
}

/** Runs the checks and, if they pass, an independent verifier, all on the same files. */
export async function reviewWork(
  context: CheckServices & TaskServices,
  { tasks, verify }: GoalNeeds,
  gate: Gate,
): Promise<Findings> {
  const { root, watcher, boundary, checkpoints } = context.toolContext;
  // The files are not final while the maker's background tasks are at work.
  await unlessAborted(context.run.signal, tasks.settled());
  await checkpoints.catchUp();
  const effects = new Effects(root, watcher, boundary.repository);
  const isWork = ({ path }: { path: string }) => !contains(join(root, '.a3s'), path);
  const stopListening = checkpoints.onChanges((changes, source) => effects.add(changes.filter(isWork), source));
  const runAll = async () => {
    const runs: CheckRun[] = [];
    const before = effects.digest;
    for (const command of gate.checks) {
      runs.push(await verify.runCheck(context, command));
      effects.endCall([{}], isSourceFile);
    }
    return { runs, before };
  };

  try {
    let { runs, before } = await runAll();
    // A check that formats the files makes the others stale, so they get a second pass.
    if (effects.digest !== before) ({ runs, before } = await runAll());
    const evidence = runs.filter(({ exitCode }) => exitCode === 0).map(({ command }) => `\`${command}\` passed.`);
    const gaps = runs
      .filter(({ exitCode }) => exitCode !== 0)
      .map(({ command, output }) => `\`${command}\` failed:\n${clip(output, MAX_FINDING_BYTES)}`);
    if (gaps.length > 0) return { evidence, gaps };

    const verdict = await askVerifier(context, tasks, gate, evidence);
    await checkpoints.catchUp();
    if (effects.digest !== before) verdict.gaps.push('Files changed while the work was being judged.');
    return { evidence: [...evidence, ...verdict.evidence], gaps: verdict.gaps };
  } finally {
    stopListening();
  }
}

async function askVerifier(
  context: TaskServices & Pick<RunServices, 'run'>,
  tasks: Tasks,
  { verifier, request }: Gate,
  checks: string[],
): Promise<Findings> {
  const { run, secrets } = context;
  const prompt = `Judge another agent's work from the files as they are. Set achieved only if all that was asked is done, and nothing was broken, faked or weakened. Give the evidence that you saw yourself, and each gap that is left.

<request>\n${request}\n</request>

<checks>\n${checks.join('\n') || 'None ran.'}\n</checks>

<change>\n${await changesForReview(context)}\n</change>`;
  const task = { agent: { ...verifier, readOnly: true }, prompt, description: 'Judge the work', outputSchema: VERDICT };
  const { success, output, value } = await tasks.run(context, task, run.signal);
  run.signal.throwIfAborted();
  if (!success) throw new A3sError('MODEL_FAILED', `The verifier gave no verdict. ${output}`);

  const verdict = value as Findings & { achieved: boolean };
  const bounded = (texts: string[]) =>
    texts
      .filter((text) => text.trim())
      .slice(0, MAX_FINDINGS)
      .map((text) => clip(secrets.redact(text), MAX_FINDING_BYTES));
  const gaps = bounded(verdict.gaps);
  if (!verdict.achieved && gaps.length === 0) gaps.push('The verifier did not accept the work.');
  return { evidence: bounded(verdict.evidence), gaps };
}
