import { A3sError, Agent, type EventPayloads, type Prompt, type Session } from '../../runtime/index.ts';
import { isHandOver } from '../../text/hand-over.ts';
import { verificationRows } from '../../text/outcomes.ts';
import type { AttemptFlags } from '../attempts.ts';
import { loadConfig, usesFleet } from '../configure.ts';
import type { Flags, ResumeFlags } from '../flags.ts';
import { type LimitFlags, limitsOf, withLimitAdvice } from '../limits.ts';
import { type PromptFlags, readPrompt, readSchema } from '../prompt-input.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';
import { Watcher } from '../watcher.ts';
import { keptNote, placeFor, takePrompt } from '../worktree-flag.ts';

export interface ExecFlags extends Flags, PromptFlags, ResumeFlags, LimitFlags, AttemptFlags {
  outputSchema?: string;
  verify?: string[];
  allowTestRemoval?: boolean;
}

export async function exec(flags: ExecFlags, report: Report, argument?: string): Promise<void> {
  if (flags.verify?.some((command) => !command.trim()))
    throw new A3sError('INVALID_ARGUMENT', '--verify needs a command.');
  if (flags.resume === true)
    throw new A3sError('INVALID_ARGUMENT', 'With -p, --resume needs an id.', '-c takes the newest.');
  const schema = flags.outputSchema === undefined ? undefined : await readSchema(flags.outputSchema);
  const prompt = await readPrompt(argument ?? takePrompt(flags), flags, report);
  if (!flags.background) return runHeadless({ flags, prompt, schema }, report);
  await (await import('../background/start.ts')).startInBackground({ flags, prompt, schema }, report);
}

export interface Task {
  flags: ExecFlags;
  /** Without one, the session's last run goes on. */
  prompt?: Prompt;
  schema?: Record<string, unknown>;
}

export async function runHeadless(
  { flags, prompt, schema }: Task,
  report: Report,
  onOpen?: (session: Session, agent: Agent) => void,
): Promise<void> {
  const resume = flags.continue ? 'last' : (flags.resume as string | undefined);
  const limits = limitsOf(flags);
  const agent = await Agent.create(await loadConfig(flags, report));
  if (flags.background && agent.config.settings.storageBackend === 'memory')
    throw new A3sError('INVALID_ARGUMENT', 'A background session must be saved, and storage_backend is "memory".');
  const options = {
    ...limits,
    verify: flags.verify,
    allowTestRemoval: flags.allowTestRemoval,
    confirmationPolicy: { enabled: true, questions: false },
    fleet: usesFleet(agent.config, flags),
    // The chat shows them after `a3s attach`.
    commandDiffs: flags.background,
  };
  if (flags.attemptModel && flags.attempts === undefined)
    throw new A3sError('INVALID_ARGUMENT', '--attempt-model needs --attempts.');
  if ((flags.worktree || flags.attempts) && options.fleet)
    throw new A3sError('INVALID_ARGUMENT', "A fleet's workers cannot reach a worktree.", 'Pass --local.');
  const place = await placeFor(flags, agent.config, (message) => report.progress(message), resume);
  if (place) report.details.worktree = place.worktree;
  const sessions = new WorkspaceSessions(agent, flags, options, place?.saved);
  const { session, warnings } = await (resume ? sessions.resume(resume) : sessions.start());
  for (const warning of warnings) report.warn(warning);
  const { model, credentialSource } = session.settings;
  if (credentialSource !== 'config' && !options.fleet) report.progress(`Using ${model} (${credentialSource}).`);

  const watcher = new Watcher(session, report, flags);
  onOpen?.(session, agent);

  let object: unknown;
  let attempts: object | undefined;
  let isHandedOver = false;
  try {
    if (prompt === undefined) await session.resumeRun((await session.runs()).at(-1)?.id ?? '');
    else if (schema) ({ object } = await session.sendForObject(prompt, schema));
    else if (flags.attempts === undefined) await session.send(prompt);
    else attempts = await (await import('../attempts.ts')).runAttempts(session, prompt, flags, report);
  } catch (error) {
    if (watcher.readerGone) return;
    isHandedOver = isHandOver(A3sError.from(error).message);
    throw watcher.stoppedFor ?? withLimitAdvice(error, flags, session.id);
  } finally {
    if (session.isSaved) report.details.sessionId = session.id;
    await agent.close();
    if (place && !isHandedOver) report.progress(keptNote(place.worktree.name));
  }

  const { text, usage, cost, verification_summary: verification } = watcher.end as EventPayloads['agent_end'];
  const data = {
    text,
    object,
    usage,
    cost,
    sessionId: session.id,
    verification,
    worktree: place?.worktree,
    ...attempts,
  };
  for (const row of verificationRows(verification, 'pass --allow-test-removal')) report.progress(row);
  if (flags.verify && !['verified', 'waived'].includes(verification.status)) {
    report.details = data;
    report.progress(text);
    const failed = verification.checks.filter(({ status }) => status === 'failed').map(({ command }) => command);
    const message = verification.reason ?? `Checks still fail: ${failed.join('; ')}`;
    throw new A3sError('NOT_VERIFIED', message, `Go on with \`a3s code resume ${session.id}\`.`);
  }
  report.succeed(data, schema ? JSON.stringify(object) : text);
}
