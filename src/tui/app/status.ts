import { clip, truncate, widthOf } from '../../text/measure.ts';
import { dollars } from '../../text/numbers.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

/** A hint on what the keys do now takes the place of the model's name. */
export function statusLine({ session, badges, view: { context, cost } }: Chat, width: number, hint?: string): string {
  const { model, effort, mode } = session.settings;
  const used = context ? Math.min(100, Math.ceil((100 * context.used_tokens) / context.window_tokens)) : 0;
  const all = [
    '',
    ...badges.values(),
    `${context?.is_window_guessed ? '~' : ''}${used}% context used`,
    ...(cost === undefined ? [] : [dollars(cost)]),
  ].join(' · ');
  // In a narrow window the model's name gives way to the figures, and those to a hint.
  const figures = hint && widthOf(`  ${mode} · ${hint}${all}`) > width ? '' : all;
  const available = width - 2 - mode.length - widthOf(figures);
  const labelled = `${oneLine(model)} · ${effort} effort`;
  const words = hint ?? (widthOf(labelled) + 3 > available ? oneLine(model) : labelled);
  const name = available < 8 ? '' : truncate(` · ${words}`, available);
  const paint = { default: style.quiet, plan: style.accent, accept: style.caution, auto: style.caution }[mode];
  const line = `  ${paint(mode)}${style.quiet(name + figures)}`;
  return available < 0 ? clip(line, width) : line;
}
