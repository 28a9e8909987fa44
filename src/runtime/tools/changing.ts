import { type Action, locate, snapshotOf, type ToolContext, textResult } from '../agent/tool.ts';
import { Mutex } from '../base/async/mutex.ts';
import { digestOf } from '../base/fs/bytes.ts';
import { plural } from '../base/strings.ts';
import { withRealValues } from '../permissions/secrets/edit.ts';
import { factsOf } from '../providers/models/facts.ts';
import type { Model } from '../providers/models/resolve.ts';
import { type Change, type FileSnapshot, textOf } from '../workspace/edit/change.ts';
import { editNotebook, isNotebook } from '../workspace/edit/notebook.ts';

/** What `write`, `edit` and `apply_patch` share: plan once, show that plan, then commit that plan. */

export interface Plan {
  changes: Change[];
  remark?: string;
  /** The model supplied all of the new content, and so knows the file. */
  whole?: boolean;
}

const MAX_ERRORS = 10;
const VERBS = { create: 'Created', update: 'Updated', delete: 'Deleted' };

export const prefersPatches = (model: Model): boolean => factsOf(model).patches ?? false;

export function changedSinceSeen({ path, bytes }: FileSnapshot, { seen }: ToolContext): boolean {
  return bytes !== undefined && seen().has(path) && seen().get(path) !== digestOf(bytes);
}

/** An existing file and its text after `edit`. In a notebook, `edit` is given the cells' sources. */
export async function editFile(given: string, toolContext: ToolContext, edit: (text: string) => string) {
  const before = await snapshotOf(locate(given, toolContext), toolContext);
  if (!before.bytes) throw await toolContext.workspace.notFound(given);
  return { before, text: isNotebook(before.name) ? editNotebook(textOf(before), edit) : edit(textOf(before)) };
}

const mutexes = new WeakMap<object, Mutex>();

/** Subagents' and the host's calls may overlap. Each plans on what the one before it wrote. */
function exclusively({ workspace }: ToolContext, work: () => Promise<void>): Promise<void> {
  const mutex = mutexes.get(workspace) ?? new Mutex();
  mutexes.set(workspace, mutex);
  return mutex.run(work);
}

/** A plan is made on masked files. `real` is what it means for the files themselves. */
function withSecrets(plan: Plan, toolContext: ToolContext) {
  const real = plan.changes.map((change) =>
    withRealValues(change, plan.whole && !toolContext.seen().has(change.before.path)),
  );
  const dropped = real.flatMap((each) => each.dropped);
  const warning = dropped.length > 0 ? `This removed the secret value of ${dropped.join(', ')}; tell the user.` : '';
  return { ...plan, real, remark: [plan.remark, warning].filter(Boolean).join(' ') || undefined };
}

export function changeAction(paths: string[], toolContext: ToolContext, makePlan: () => Promise<Plan>): Action {
  let planned: Promise<ReturnType<typeof withSecrets>> | undefined;
  const plan = () => (planned ??= makePlan().then((made) => withSecrets(made, toolContext)));
  return {
    access: { kind: 'write', paths, masked: true },
    preview: async () => (await plan()).changes.map(({ diff }) => diff),
    async run({ signal }) {
      await exclusively(toolContext, async () => {
        const { real } = await plan();
        const changes = real.map(({ change }) => change);
        for (const { change, added } of real) toolContext.files.secrets.files.addOwnValues(change.before.path, added);
        // What the host writes, the model has not seen.
        if (!toolContext.showsSecrets)
          for (const { text = '', before } of changes)
            toolContext.files.secrets.copies.noteWritten(text, before.decoded?.text);
        await toolContext.workspace.commit(changes);
      });
      const { changes, remark, whole } = await plan();
      const errors = [
        ...new Set(
          (await Promise.all(changes.map((change) => toolContext.afterEdit(change, toolContext, signal)))).flat(),
        ),
      ];
      const warning = errors.length > 0 ? ['This introduced errors:', ...errors.slice(0, MAX_ERRORS)] : [];
      const seen: Record<string, string | null> = {};
      const report = changes.map(({ before, after, diff }) => {
        // An edit on top of someone else's change must not let a later write pass for informed.
        const stale = !whole && changedSinceSeen(before, toolContext);
        if (!stale) seen[before.path] = after ? digestOf(after) : null;
        const caveat = stale ? ' It also has changes that you have not read.' : '';
        const linked = after && (before.stats?.nlink ?? 1) > 1 ? ' Its other hard links keep the old content.' : '';
        return `${VERBS[diff.action]} ${diff.path} (+${diff.added} -${diff.removed}).${caveat}${linked}`;
      });
      return textResult([...report, remark ?? [], warning].flat().join('\n'), {
        diffs: changes.map(({ diff }) => diff),
        seen,
        summary: errors.length > 0 ? plural(errors.length, 'new error') : undefined,
      });
    },
  };
}
