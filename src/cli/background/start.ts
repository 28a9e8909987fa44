import { type BackgroundJob, launch } from '../../runtime/features/background/index.ts';
import { shortId } from '../../text/summary.ts';
import type { Backgrounded } from '../../tui/host.ts';
import type { Flags } from '../flags.ts';
import { Report } from '../report.ts';
import { lastingFlags } from './host.ts';

export async function startInBackground(job: BackgroundJob, report: Report, printsId = true): Promise<void> {
  const onNews = (kind: 'progress' | 'warn', text: string) => report[kind](text);
  const sessionId = await launch(job, { cwd: process.cwd(), env: process.env, onNews });
  const id = shortId(sessionId);
  report.progress(`It runs in the background. \`a3s attach ${id}\` shows it, and \`a3s stop ${id}\` ends it.`);
  if (printsId) report.succeed({ sessionId }, sessionId);
}

/** Goes on with the session of a chat that has just closed. */
export function continueInBackground({ session, prompt }: Backgrounded, flags: Flags): Promise<void> {
  const { model, effort, mode } = session.settings;
  const own = { model, effort, mode, resume: session.id, local: true };
  return startInBackground({ flags: { ...lastingFlags(flags), ...own }, prompt }, new Report('code', flags), false);
}
