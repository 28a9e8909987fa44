import { plural } from '../../runtime/base/strings.ts';
import { A3sError, Agent } from '../../runtime/index.ts';
import { conflictLines, removedNote, worktreeFacts } from '../../text/worktrees.ts';
import { loadConfig } from '../configure.ts';
import { diffLines } from '../diff-lines.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';
import { worktreesHere } from '../worktree-flag.ts';

/** Merging asks no model, so none has to be set up. A resumed session takes the user's own. */
const NO_MODEL = { complete: () => Promise.reject(new A3sError('MODEL_NOT_CONFIGURED', 'No model is set up.')) };

export async function list(flags: Flags, report: Report): Promise<void> {
  const worktrees = await (await worktreesHere(flags, await loadConfig(flags, report))).list();
  const rows = worktrees.map((each) => `${each.name}  ${worktreeFacts(each)}\n  ${each.path}`);
  report.succeed(
    { worktrees },
    rows.join('\n') || 'a3s has made no worktree of this repository. --worktree makes one.',
  );
}

export async function diff(flags: Flags, report: Report, name: string): Promise<void> {
  const { result } = await merge(flags, report, name, true);
  report.succeed(result, [...result.diffs.flatMap(diffLines), ...conflictLines(result)].join('\n'));
}

export async function apply(flags: Flags & { overwrite?: string[] }, report: Report, name: string): Promise<void> {
  const { result, sessionId } = await merge(flags, report, name, false);
  if (!result.applied) {
    report.details = { conflicts: result.conflicts };
    const next = "Settle it in either copy, or pass --overwrite PATH to take the worktree's.";
    throw new A3sError('TOOL_FAILED', ['Nothing was applied.', ...conflictLines(result)].join('\n'), next);
  }
  const done = `Applied ${plural(result.diffs.length, 'file')}. To take that back: \`a3s resume ${sessionId}\`, then /undo.`;
  report.succeed({ ...result, sessionId }, sessionId ? done : 'There is nothing to apply.');
}

export async function remove(flags: Flags & { force?: boolean }, report: Report, ...names: string[]): Promise<void> {
  const worktrees = await worktreesHere(flags, await loadConfig(flags, report));
  for (const name of names) report.progress(removedNote(name, await worktrees.remove(name, flags.force)));
  report.succeed({ removed: names }, '');
}

/** In a session of its own, whose undo history then holds the step. */
async function merge(flags: Flags & { overwrite?: string[] }, report: Report, name: string, dryRun: boolean) {
  const agent = await Agent.create(await loadConfig(flags, report), { modelClient: NO_MODEL });
  try {
    const { session } = new WorkspaceSessions(agent, flags, { model: undefined, fleet: false }).create({});
    const result = await session.applyWorktree(name, { dryRun, overwrite: flags.overwrite });
    // The host saves its state on this event, and a resume warns without it.
    if (session.isSaved) session.setMode(session.settings.mode);
    return { result, sessionId: session.isSaved ? session.id : undefined };
  } finally {
    await agent.close();
  }
}
