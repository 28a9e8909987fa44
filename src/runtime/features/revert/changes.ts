import { promptsIn } from '../../agent/log/time-travel.ts';
import type { SessionServices } from '../../agent/services.ts';
import { groupBy } from '../../base/collections.ts';
import { displayPath } from '../../base/fs/paths.ts';
import type { ToolInfo } from '../../protocol/tool-info.ts';
import { inEffect, type Step } from '../../workspace/checkpoints/store/journal.ts';
import { differs, ownWork } from '../../workspace/checkpoints/undo/session-diff.ts';

export interface ChangingCall {
  callId: string;
  /** Absent for a call of a subagent or a script. */
  tool?: string;
  /** Its command or its path. */
  subject?: string;
  paths: string[];
}

export interface ChangedTurn {
  promptId: string;
  /** Absent for what no prompt led to: a revert, an applied worktree, or a program's own call. */
  prompt?: string;
  paths: string[];
  calls: ChangingCall[];
}

export type Services = Pick<SessionServices, 'root' | 'log' | 'secrets' | 'toolContext'>;

/** Newest first. An undo and what it took back cancel out. */
export const revertibleSteps = async ({ toolContext }: Services): Promise<Step[]> =>
  inEffect(await toolContext.restorer.steps()).filter(({ reverts }) => !reverts);

export async function listChanges(services: Services, toolInfo: (name: string) => ToolInfo): Promise<ChangedTurn[]> {
  const { root, log, secrets } = services;
  const [entries, steps] = await Promise.all([log.entries(), revertibleSteps(services)]);
  const prompts = new Map(promptsIn(entries).map(({ id, text }) => [id, text]));
  const calls = new Map(
    entries.flatMap((entry) =>
      entry.type === 'message' && entry.message.role === 'assistant'
        ? entry.message.content.flatMap((part) =>
            part.type === 'tool_call' ? [[`${entry.runId} ${part.id}`, part] as const] : [],
          )
        : [],
    ),
  );
  const pathsOf = (own: Step[]) => {
    const files = own
      .flatMap(({ changes }) => changes)
      .filter(({ path, before, after }) => differs(path, before, after));
    const moved = own.flatMap(({ renames = [] }) => renames.map(({ from }) => from));
    return [...new Set([...files.map(({ path }) => path), ...moved])].map((path) => displayPath(root, path)).sort();
  };
  const describe = (promptId: string, callId: string, own: Step[]): ChangingCall => {
    const call = calls.get(`${promptId} ${callId}`);
    const keys = (call && toolInfo(call.name).subject) ?? [];
    const values = Array.isArray(keys) ? keys.map((key) => call?.args[key]) : keys(call?.args ?? {});
    const subject = values.find((value) => typeof value === 'string');
    return { callId, tool: call?.name, subject, paths: pathsOf(own) };
  };
  const hasPaths = ({ paths }: { paths: string[] }) => paths.length > 0;
  const turns = [...groupBy(ownWork(steps, root).reverse(), ({ group }) => group)].map(([promptId, own]) => ({
    promptId,
    prompt: prompts.get(promptId),
    paths: pathsOf(own),
    calls: [...groupBy(own, ({ callId }) => callId)].map(([id, each]) => describe(promptId, id, each)).filter(hasPaths),
  }));
  return secrets.redactAll(turns.filter(hasPaths));
}
