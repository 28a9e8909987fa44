import { once } from 'node:events';
import { sep } from 'node:path';
import { startDebugLog } from '../../runtime/base/diagnostics/index.ts';
import { isOn, locateHome } from '../../runtime/base/home.ts';
import {
  type ActiveSession,
  type BackgroundJob,
  Registry,
  stop as stopSession,
  summaryOf,
} from '../../runtime/features/background/index.ts';
import { padEnd, truncate, widthOf } from '../../text/measure.ts';
import { dollars } from '../../text/numbers.ts';
import { oneLine } from '../../text/sanitize.ts';
import { ageOf, lastName, shortId } from '../../text/summary.ts';
import { rejectOnFault } from '../exit.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import type { ExecFlags } from './exec.ts';

const MIN_PROMPT_WIDTH = 24;

export async function ps(_: Flags, report: Report): Promise<void> {
  const home = locateHome(process.env);
  const sessions = new Registry(home).list().map(summaryOf);
  if (sessions.length === 0) report.progress('No session is active. `a3s exec --background PROMPT` starts one.');
  report.succeed({ sessions }, sessions.length > 0 ? tableOf(sessions, home.user) : '');
}

function tableOf(sessions: ActiveSession[], userFolder: string, isNarrow = false): string {
  const folderOf = (path: string) => (path.startsWith(userFolder + sep) ? `~${path.slice(userFolder.length)}` : path);
  const rows = [
    ['ID', 'STATUS', 'COST', 'AGE', 'FOLDER', 'PROMPT'],
    ...sessions.map(({ sessionId, status, background, cost, updatedAt, workspace, prompt }) => [
      shortId(sessionId),
      background ? status : `${status} (foreground)`,
      cost === undefined ? '-' : dollars(cost),
      ageOf(updatedAt),
      isNarrow ? lastName(workspace) : folderOf(workspace),
      prompt,
    ]),
  ].map((row) => row.map(oneLine));
  const widthAt = (column: number) => Math.max(...rows.map((row) => widthOf(row[column] ?? '')));
  const widths = [0, 1, 2, 3, 4].map(widthAt);
  const room = widths.reduce((left, width) => left - width - 2, process.stdout.columns || Infinity);
  if (room < MIN_PROMPT_WIDTH && !isNarrow) return tableOf(sessions, userFolder, true);
  return rows
    .map((row) => {
      const facts = widths.map((width, column) => padEnd(row[column] ?? '', width + 2)).join('');
      return facts + truncate(row[5] ?? '', Math.max(MIN_PROMPT_WIDTH, room));
    })
    .join('\n');
}

export async function stop(_: Flags, report: Report, id: string): Promise<void> {
  const registry = new Registry(locateHome(process.env));
  const record = registry.find(id);
  const { sessionId, status, background } = record;
  const stopped = await stopSession(registry, record);
  const next = background ? ` \`a3s attach ${shortId(sessionId)}\` opens it.` : '';
  report.succeed({ sessionId, stopped }, `${stopped ? 'Stopped.' : `It had ${status} already.`}${next}`);
}

/** The process that `launch` starts. */
export async function serve(): Promise<void> {
  const [[job], { BackgroundReport }, { runHeadless }] = await Promise.all([
    once(process, 'message') as Promise<[BackgroundJob]>,
    import('../background/supervisor.ts'),
    import('./exec.ts'),
  ]);
  const flags = { ...job.flags, output: 'human', background: true } as ExecFlags;
  const report = new BackgroundReport();
  if (flags.debug || isOn(process.env.A3S_DEBUG)) report.warn(startDebugLog(locateHome(process.env)));
  await rejectOnFault(() =>
    runHeadless({ ...job, flags }, report, (session, agent) => report.supervise(session, agent, flags)),
  ).catch((error) => report.fail(error));
}
