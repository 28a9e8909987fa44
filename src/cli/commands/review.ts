import { Agent, review } from '../../runtime/index.ts';
import { loadConfig } from '../configure.ts';
import type { Flags } from '../flags.ts';
import { type LimitFlags, limitsOf } from '../limits.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';
import { Watcher } from '../watcher.ts';

export async function reviewChange(flags: Flags & LimitFlags & { base?: string }, report: Report): Promise<void> {
  const limits = limitsOf(flags);
  const agent = await Agent.create(await loadConfig(flags, report));
  const { session, warnings } = await new WorkspaceSessions(agent, flags, limits).start();
  for (const warning of warnings) report.warn(warning);
  // Its output is the review itself, which -v would print twice.
  const watcher = new Watcher(session, report, { ...flags, verbose: false });
  try {
    const { text, ...data } = await review(session, { base: flags.base });
    report.succeed({ ...data, sessionId: session.isSaved ? session.id : undefined }, text);
  } catch (error) {
    if (!watcher.readerGone) throw error;
  } finally {
    await agent.close();
  }
}
