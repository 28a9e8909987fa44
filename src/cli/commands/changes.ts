import { plural } from '../../runtime/base/strings.ts';
import { A3sError, Agent, type ChangedTurn, type CommitOptions, type Session } from '../../runtime/index.ts';
import {
  callLabel,
  committedNote,
  commitWarnings,
  NOTHING_TO_COMMIT,
  pathsLabel,
  turnLabel,
} from '../../text/changes.ts';
import { loadConfig } from '../configure.ts';
import { diffLines } from '../diff-lines.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { WorkspaceSessions } from '../sessions.ts';

type SessionFlags = Flags & { session?: string };
type RevertFlags = SessionFlags & {
  turn?: string;
  call?: string;
  dryRun?: boolean;
  markers?: string[];
  overwrite?: string[];
};

export const revert = (flags: RevertFlags, report: Report, ...paths: string[]): Promise<void> =>
  inSession(flags, report, async (session) => {
    const { turn, call: callId, dryRun, markers, overwrite } = flags;
    const turns = await session.changes();
    if (turn === undefined && callId === undefined && paths.length === 0)
      return report.succeed({ turns }, turns.flatMap(turnLines).join('\n') || 'This session has no changes to revert.');

    const promptId = turns[Number(turn) - 1]?.promptId ?? turn;
    const options = { promptId, callId, paths: paths.length > 0 ? paths : undefined, markers, overwrite };
    const plan = await session.revert({ ...options, dryRun: true });
    const conflicts = plan.paths.filter(({ conflict }) => conflict);
    const clashes = [
      ...plan.clashes.flatMap(diffLines),
      ...conflicts.map(({ path, conflict }) => `Conflict in ${path}: ${conflict}.`),
    ];
    if (conflicts.length > 0 && !dryRun) {
      report.details = { conflicts, clashes: plan.clashes };
      const next = 'Name the other files, or pass --markers PATH, or --overwrite PATH to drop the later changes.';
      throw new A3sError('TOOL_FAILED', ['Nothing was reverted.', ...clashes].join('\n'), next);
    }
    const result = dryRun ? plan : await session.revert(options);
    for (const { path, reason } of result.notCovered) report.warn(`${path} is not covered: ${reason}.`);
    const done = `Reverted ${plural(result.paths.length, 'path')}. To take that back: \`a3s resume ${session.id}\`, then /undo.`;
    const lines = dryRun ? [...plan.diffs.flatMap(diffLines), ...clashes] : [done];
    report.succeed(result, result.paths.length > 0 ? lines.join('\n') : 'There is nothing to revert.');
  });

export const commit = (flags: SessionFlags & CommitOptions, report: Report, ...paths: string[]): Promise<void> =>
  inSession(flags, report, async (session) => {
    const { message, whole, dryRun, unsandboxed } = flags;
    const result = await session.commit({
      message,
      whole,
      dryRun,
      unsandboxed,
      paths: paths.length > 0 ? paths : undefined,
    });
    const warnings = commitWarnings(result);
    if (result.conflicts.length > 0 && !dryRun) {
      report.details = { conflicts: result.conflicts };
      const next = 'Name the other files, or pass --whole PATH to commit your changes to one as well.';
      throw new A3sError('TOOL_FAILED', ['Nothing was committed.', ...warnings].join('\n'), next);
    }
    for (const warning of warnings) report.warn(warning);
    const lines = dryRun ? [result.message ?? [], result.diffs.flatMap(diffLines)].flat() : [committedNote(result)];
    report.succeed(result, result.diffs.length + result.conflicts.length > 0 ? lines.join('\n') : NOTHING_TO_COMMIT);
  });

async function inSession(
  flags: SessionFlags,
  report: Report,
  work: (session: Session) => Promise<void>,
): Promise<void> {
  const agent = await Agent.create(await loadConfig(flags, report));
  try {
    await work((await new WorkspaceSessions(agent, flags, {}).resume(flags.session)).session);
  } finally {
    await agent.close();
  }
}

const turnLines = (turn: ChangedTurn, n: number): string[] => [
  `--turn ${n + 1}  ${turnLabel(turn)}  [${pathsLabel(turn)}]`,
  ...turn.calls.map((call) => `  --call ${call.callId}  ${callLabel(call)}  [${pathsLabel(call)}]`),
];
