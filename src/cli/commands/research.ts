import { displayPath } from '../../runtime/base/fs/paths.ts';
import { plural } from '../../runtime/base/strings.ts';
import { A3sError, Agent, type Effort, type ResearchProgress, research } from '../../runtime/index.ts';
import { oneLine } from '../../text/sanitize.ts';
import { Choices } from '../choices.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';

interface ResearchFlags extends Flags {
  os?: boolean;
  localOnly?: boolean;
  web?: boolean;
  deadline?: string;
  reportDir?: string;
}

export async function deepResearch(flags: ResearchFlags, report: Report, ...words: string[]): Promise<void> {
  if (flags.os)
    throw new A3sError(
      'INVALID_ARGUMENT',
      '--os is disabled: research cannot run on A3S OS yet.',
      'Leave it out, or pass --local.',
    );
  const agent = await Agent.create(await loadConfig(flags, report));
  const choices = new Choices(agent.config, flags);
  const [model, effort] = await Promise.all([choices.starting('model'), choices.starting('effort')]);
  for (const { warning } of [model, effort]) if (warning) report.warn(warning);
  // The session lives in memory, so that the report is all that is written in the workspace.
  const session = agent.session(process.cwd(), {
    fleet: false,
    model: model.value,
    effort: effort.value as Effort | undefined,
    mode: 'plan',
  });
  session.subscribe((event) => {
    report.event(event);
    if (event.type === 'research_progress') report.progress(oneLine(lineOf(event.payload)));
    else if (event.type === 'model_retry') report.progress(`  ${event.payload.reason}; retrying`);
  });

  // Not `once`: a second Ctrl+C must not cut the writing short.
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stop.abort());
  const result = await research(session, words.join(' '), {
    web: flags.localOnly ? false : flags.web,
    deadlineSeconds: flags.deadline === undefined ? undefined : Number(flags.deadline.replace(/s$/, '')),
    startedAt: performance.timeOrigin,
    reportDir: flags.reportDir,
    signal: stop.signal,
  }).finally(() => agent.close());

  const [markdown, page] = [result.reportPath, result.htmlPath].map((path) => displayPath(session.workspace, path));
  const paths = `Report: ${markdown}\nPage:   ${page}`;
  if (result.status === 'completed') return report.succeed(result, `${result.summary}\n\n${paths}`);
  report.details = { ...result };
  const wasLate = result.problems.some((problem) => problem.endsWith('time ran out.'));
  throw new A3sError(
    result.stopped ? 'CANCELLED' : 'RESEARCH_INCOMPLETE',
    `${result.reason} A low-confidence DeepResearch Recovery Report was written.`,
    [
      ...result.problems.slice(-1),
      paths,
      ...(wasLate ? ['A slow model needs more time: pass --deadline 300.'] : []),
    ].join('\n'),
  );
}

function lineOf(progress: ResearchProgress): string {
  if (progress.kind === 'stage') return `• ${progress.stage}`;
  if (progress.kind === 'source')
    return `  ${progress.source} ${progress.title}${progress.title === progress.address ? '' : ` (${progress.address})`}`;
  if (progress.kind === 'problem') return `  ! ${progress.message}`;
  const { track, where, state, question, findings } = progress;
  return `  track ${track} (${where}): ${{ running: question, done: plural(findings, 'finding'), failed: 'failed' }[state]}`;
}
