import { plural } from '../../runtime/base/strings.ts';
import type { ChangedTurn, RevertOptions } from '../../runtime/index.ts';
import { callLabel, pathsLabel, turnLabel } from '../../text/changes.ts';
import { restorationRows } from '../../text/outcomes.ts';
import type { Chat } from '../chat.ts';
import { printDiffs } from './history.ts';

const MAX_ROWS = 30;

/** `/revert [file]`: pick a turn, then all of it, a call or a file. */
export function revert(chat: Chat, file: string): Promise<void> {
  if (file) return confirm(chat, { paths: [file.replace(/^@/, '')] });
  return chat.work(async () => {
    const turns = await chat.session.changes();
    if (turns.length === 0) return chat.note('This session has no changes to revert.');
    const offers = turns.map((turn) => ({
      label: turnLabel(turn),
      detail: pathsLabel(turn),
      run: () => choosePart(chat, turn),
    }));
    chat.offer('Revert from which turn?', offers, { selected: turns.length - 1 });
  });
}

function choosePart(chat: Chat, turn: ChangedTurn): unknown {
  const { promptId } = turn;
  const part = (options: RevertOptions) => () => confirm(chat, { promptId, ...options });
  const calls = turn.calls.map((call) => ({
    label: `Call: ${callLabel(call)}`,
    detail: pathsLabel(call),
    run: part({ callId: call.callId }),
  }));
  const files = turn.paths.map((path) => ({
    label: `File: ${pathsLabel({ paths: [path] })}`,
    run: part({ paths: [path] }),
  }));
  const parts = [calls, files].flatMap((offers) => (offers.length > 1 ? offers : []));
  return parts.length === 0
    ? part({})()
    : chat.offer('Revert what?', [{ label: 'The whole turn', run: part({}) }, ...parts]);
}

const confirm = (chat: Chat, options: RevertOptions): Promise<void> =>
  chat.work(async () => {
    const plan = await chat.session.revert({ ...options, dryRun: true });
    if (plan.paths.length + plan.notCovered.length === 0) return chat.note('That is reverted already.');
    await printDiffs(chat, [...plan.diffs, ...plan.clashes], MAX_ROWS);
    chat.print({ kind: 'rows', rows: restorationRows('Revert', { ...plan, movesConversation: false }) });
    if (plan.paths.length === 0) return;

    const conflicts = plan.paths.filter(({ conflict }) => conflict).map(({ path }) => path);
    const markers = plan.clashes.map(({ path }) => path);
    const apply = (label: string, more: RevertOptions = {}) => ({
      label,
      run: () =>
        chat.work(async () => {
          const { paths, notCovered } = await chat.session.revert({ ...options, ...more });
          const kept = paths.filter(({ conflict }) => conflict).map(({ path }) => path);
          for (const { path, reason } of notCovered)
            if (!plan.notCovered.some((each) => each.path === path))
              chat.note(`${path} was not reverted: ${reason}.`, 'warning');
          const left = kept.length > 0 ? ` Left as they are: ${pathsLabel({ paths: kept })}.` : '';
          chat.note(`Reverted ${plural(paths.length - kept.length, 'path')}.${left} /undo takes this back.`);
        }),
    });
    const cancel = { label: 'Cancel', run() {} };
    if (conflicts.length === 0) return chat.offer('Revert this?', [apply('Revert'), cancel]);
    chat.offer('Later changes are in the way. Revert this?', [
      cancel,
      ...(conflicts.length < plan.paths.length ? [apply('Revert the rest, and leave the conflicts as they are')] : []),
      ...(markers.length > 0 ? [apply('Revert, and write conflict markers', { markers })] : []),
      apply('Revert, and drop the later changes to those files', { overwrite: conflicts }),
    ]);
  });
