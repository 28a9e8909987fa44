import { cut, firstLine, plural } from '../../runtime/base/strings.ts';
import { type Approval, Goal, type Proposal } from '../../runtime/features/goals/index.ts';
import { A3sError, type Mode } from '../../runtime/index.ts';
import { outputLines } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import {
  ask,
  askForAuto,
  askForTrust,
  hidePanel,
  printFacts,
  progressPanel,
  restoreSettings,
  showPanel,
  withSettings,
} from './long-work.ts';

const FAILURE_ROWS = 8;
const MAX_LISTED_FILES = 20;

const running = new WeakMap<Chat, Goal>();
/** The session that was last asked about. Saving the config opens the same one again. */
const offered = new WeakMap<Chat, string>();

const goalOf = async (chat: Chat): Promise<Goal | undefined> =>
  running.get(chat) ?? Goal.of(chat.session, chat.config.home);

export async function goal(chat: Chat, argument: string): Promise<void> {
  const current = await goalOf(chat);
  const verb = argument.toLowerCase();
  if (!current && ['', 'clear', 'resume'].includes(verb))
    return chat.note('This session has no goal. Set one with /goal TEXT.');
  if (current && verb === '') return describe(chat, current);
  if (current && verb === 'clear') return clear(chat, current);
  if (chat.isBusy) throw new A3sError('SESSION_BUSY', '/goal has to wait for the turn to end. Esc stops it.');
  if (current && verb === 'resume') return resume(chat, current);
  if (current?.isOpen && current.status.seal)
    throw new A3sError(
      'INVALID_ARGUMENT',
      'This session has a paused goal.',
      'Use /goal resume, or /goal clear first.',
    );

  const mode = await askForAuto(chat, 'goal, at ultracode effort');
  if (!mode) return;
  await pursue(chat, await Goal.create(chat.session, chat.config.home, chat.host.agent.redact(argument)), mode);
}

export async function offerToResume(chat: Chat): Promise<void> {
  const current = await goalOf(chat);
  const isNews = offered.get(chat) !== chat.session.id;
  offered.set(chat, chat.session.id);
  if (chat.isBusy) return chat.turns.whenIdle(() => restoreSettings(chat).then(() => showIfPaused(chat, current)));
  if (!current?.isOpen || !isNews) return restoreSettings(chat).then(() => showIfPaused(chat, current));
  const answers = [
    { label: 'Resume goal', detail: `in ${chat.session.settings.mode} mode`, value: () => true },
    { label: 'Leave paused', detail: '/goal resume goes on later', value: () => false },
  ];
  // Start-up does not wait for the answer.
  ask(chat, `A goal is paused: ${cut(current.status.text, 200)}`, answers, { unasked: true }).then((resumes) =>
    chat.attempt(async () => {
      showIfPaused(chat, current);
      await (resumes ? resume(chat, current) : restoreSettings(chat));
    }),
  );
}

async function resume(chat: Chat, current: Goal): Promise<void> {
  if (current.status.state === 'achieved') return chat.note('The goal is achieved already.');
  if (chat.session.settings.mode === 'plan')
    throw new A3sError('INVALID_ARGUMENT', 'Plan mode is read-only.', 'Leave it with Shift+Tab, then /goal resume.');
  const broken = current.brokenParts();
  if (broken.length > 0) {
    const accepts = await ask(chat, `The approved checks were changed: ${listOf(broken)}`, [
      { label: 'Have them put back', value: () => false },
      { label: 'Accept them as they are now', value: () => true },
    ]);
    if (accepts === undefined) return;
    if (accepts) current.acceptChangedChecks();
  }
  await pursue(chat, current);
}

/** Settles once the work has begun. */
async function pursue(chat: Chat, current: Goal, mode?: Mode): Promise<void> {
  const loop = await current.loop();
  if (!(await askForTrust(chat, loop))) return;
  const host = {
    approve: (proposal: Proposal) => approve(chat, proposal),
    between: () => chat.turns.drain(),
    onProgress: progressPanel(chat, 'Goal', current.status.text),
  };
  offered.set(chat, chat.session.id);
  chat.turns.whenIdle(async () => {
    running.set(chat, current);
    chat.onEscape = () => current.cancel();
    try {
      await withSettings(chat, { mode, effort: 'ultracode' }, () => current.pursue(loop, host));
    } finally {
      running.delete(chat);
      chat.onEscape = undefined;
    }
    if (await goalOf(chat)) describe(chat, current);
    showIfPaused(chat, current);
  });
}

async function approve(chat: Chat, { seal, failure }: Proposal): Promise<Approval> {
  const [command, ...others] = seal.commands;
  printFacts(chat, [
    ['Acceptance check', command],
    ['It fails now', outputLines(failure.output).slice(-FAILURE_ROWS).join('\n')],
    ['Frozen', listOf(Object.keys({ ...seal.files, ...seal.definitions })) || 'only the command'],
    ['Must pass too', [...others, 'an independent verifier'].join(', ')],
  ]);
  chat.surface.notify('a3s has a check to approve');
  const answers = [
    { label: 'Approve', detail: 'start on the goal', value: () => ({ approved: true }) },
    { label: 'Revise', detail: 'say what to change', wantsText: true, value: (revise: string) => ({ revise }) },
    { label: 'Cancel', value: () => ({ approved: false }) },
  ];
  return (
    (await ask<Approval>(chat, 'Does this check prove the goal?', answers, { unasked: true })) ?? { approved: false }
  );
}

function clear(chat: Chat, current: Goal): void {
  current.clear();
  if (running.has(chat)) {
    chat.dialog?.press({ name: 'escape' });
    chat.interrupt();
  }
  hidePanel(chat);
  chat.note('The goal is cleared. Its changes to files stay.');
}

function describe(chat: Chat, current: Goal): void {
  const { state, reason, iteration, evidence, gaps, loop } = current.status;
  const isAchieved = state === 'achieved';
  const word = running.has(chat) ? 'running' : current.isOpen ? 'paused' : state;
  const lines = [
    ...(reason ? [reason] : []),
    ...(isAchieved ? evidence : gaps).map((each) => `${isAchieved ? '✓' : '✗'} ${firstLine(each)}`),
    `.a3s/loops/${loop}/STATE.md`,
    ...(isAchieved || running.has(chat) ? [] : ['/goal resume goes on; /goal clear forgets it.']),
  ];
  const paint = isAchieved ? style.good : style.strong;
  chat.print({ kind: 'rows', rows: [paint(`Goal ${word} after ${plural(iteration, 'iteration')}.`)] });
  chat.note(lines.join('\n'), reason ? 'warning' : 'info');
}

function showIfPaused(chat: Chat, current: Goal | undefined): void {
  if (!current?.isOpen) return;
  showPanel(chat, 'Goal', current.status.text, [`iteration ${current.status.iteration}`, 'paused', '/goal resume']);
}

function listOf(names: string[]): string {
  const more = names.length - MAX_LISTED_FILES;
  return names.slice(0, MAX_LISTED_FILES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
