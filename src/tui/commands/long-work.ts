import { swallow } from '../../runtime/base/logger.ts';
import type { Loop, Progress } from '../../runtime/features/goals/index.ts';
import type { Effort, Mode } from '../../runtime/index.ts';
import { expandTabs, truncate, wrap } from '../../text/measure.ts';
import { withCommas } from '../../text/numbers.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { type Choice, DELIBERATE, Dialog, type DialogOptions } from '../dialogs/dialog.ts';

/** What `/goal` and `/loop` share. */

const PANEL = 'long work';

type Answer<T> = Omit<Choice, 'pick'> & { value(text: string): T };

/** Gives `undefined` for Esc. */
export function ask<T>(chat: Chat, title: string, answers: Answer<T>[], options?: DialogOptions) {
  return new Promise<T | undefined>((resolve) => {
    const close = (value?: T) => {
      chat.dialog = undefined;
      resolve(value);
    };
    const choices = answers.map(({ value, ...rest }) => ({ ...rest, pick: (text: string) => close(value(text)) }));
    chat.dialog = new Dialog(title, choices, close, options);
    chat.redraw();
  });
}

/** Gives the mode to work in, or `undefined` if the user would rather not start. */
export async function askForAuto(chat: Chat, what: string, mayStay = true): Promise<Mode | undefined> {
  const { mode } = chat.session.settings;
  if (mode === 'auto') return mode;
  const stay = {
    label: `Stay in ${mode} mode`,
    detail: mode === 'accept' ? 'approve what leaves the sandbox' : 'approve each change',
    value: () => mode,
  };
  return ask<Mode | undefined>(chat, `Switch to auto mode for this ${what}?`, [
    { label: 'Use auto mode', detail: 'sandboxed, until it stops', value: () => 'auto' },
    ...(mode !== 'plan' && mayStay ? [stay] : []),
    { label: 'Cancel', value: () => undefined },
  ]);
}

export async function askForTrust(chat: Chat, loop: Loop): Promise<boolean> {
  if (loop.isTrusted) return true;
  printFacts(chat, loop.wishes);
  const trusts = await ask(
    chat,
    `${loop.name} is new or changed. Trust it?`,
    [
      { label: 'Not now', value: () => false },
      { label: 'Trust it', detail: 'here and in cron', value: () => true },
    ],
    DELIBERATE,
  );
  if (trusts) loop.trust();
  return trusts ?? false;
}

/** For what the user is about to approve, so nothing is cut or hidden. */
export function printFacts(chat: Chat, facts: [name: string, value: string][]): void {
  const width = chat.surface.screen().columns - 2;
  const rows = facts.flatMap(([name, value]) => [
    style.strong(oneLine(name)),
    ...wrap(expandTabs(visible(value.trimEnd())), width, false).map((row) => `  ${row}`),
  ]);
  chat.print({ kind: 'rows', rows });
}

export function showPanel(chat: Chat, title: string, subject: string, facts: string[]): void {
  chat.panels.set(PANEL, (width) => [
    `${style.strong(title)} ${truncate(oneLine(subject), width - title.length - 1)}`,
    ...wrap(facts.join(' · '), width - 2).map((row) => style.quiet(`  ${row}`)),
  ]);
  chat.redraw();
}

export const hidePanel = (chat: Chat): void => void chat.panels.delete(PANEL);

export const progressPanel =
  (chat: Chat, title: string, subject: string) =>
  ({ iteration, maxIterations, state, tokens, budget }: Progress): void =>
    showPanel(chat, title, subject, [
      ...(iteration > 0 ? [`iteration ${iteration}/${maxIterations}`] : []),
      state,
      `${withCommas(tokens)}${budget === undefined ? '' : `/${withCommas(budget)}`} tokens`,
    ]);

const overrideOf = async ({ session, config }: Chat) =>
  new (await import('../../runtime/features/goals/index.ts')).SettingsOverride(session, config.home);

/** Runs `job` with a mode and an effort that are the user's own again afterwards. */
export async function withSettings(chat: Chat, overrides: { mode?: Mode; effort?: Effort }, job: () => Promise<void>) {
  const { session } = chat;
  const mode = overrides.mode === session.settings.mode ? undefined : overrides.mode;
  await (await overrideOf(chat)).take({ ...overrides, mode });
  try {
    await job();
  } finally {
    hidePanel(chat);
    await restoreSettings(chat);
  }
}

export async function restoreSettings(chat: Chat): Promise<void> {
  const { session, turns } = chat;
  const override = await overrideOf(chat);
  // The session may be in the mode of a queued prompt, which must not become the user's choice.
  if (!override.isOpen) return;
  // If the chat is closing, the override stays on record, and the next start settles it.
  await override.restore().catch(swallow("restore the session's settings"));
  turns.mode = session.settings.mode;
}
