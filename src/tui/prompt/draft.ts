import type { ImagePart } from '../../runtime/index.ts';
import { graphemes } from '../../text/measure.ts';
import { plain } from '../../text/sanitize.ts';
import type { Keystroke } from '../screen/keys.ts';

/** The text being typed, and every way to edit it. Positions are offsets that never split a grapheme. */
export interface Draft {
  text: string;
  cursor: number;
  /** What Ctrl+Y brings back. */
  killed: string;
  /** Large pastes and images, by the label that stands for each in `text`. */
  pastes: ReadonlyMap<string, string | ImagePart>;
}

export const EMPTY_DRAFT: Draft = { text: '', cursor: 0, killed: '', pastes: new Map() };

const COLLAPSE_LINES = 10;
const COLLAPSE_CHARACTERS = 1000;
const LABEL = /(\[(?:Pasted #\d+: \d+ (?:lines|characters)|Image #\d+)\])/g;
/** No grapheme or word that a person edits is longer; looking no further keeps each key cheap. */
const REACH = 128;

export function insert(draft: Draft, raw: string): Draft {
  const text = plain(raw.replace(/\r\n?/g, '\n'));
  const lines = text.replace(/\n$/, '').split('\n').length;
  if (lines <= COLLAPSE_LINES && text.length <= COLLAPSE_CHARACTERS)
    return replace(draft, draft.cursor, draft.cursor, text);
  const size = lines > 1 ? `${lines} lines` : `${text.length} characters`;
  return collapse(draft, `[Pasted #${draft.pastes.size + 1}: ${size}]`, text);
}

export const attachImage = (draft: Draft, image: ImagePart): Draft =>
  collapse(draft, `[Image #${draft.pastes.size + 1}]`, image);

function collapse(draft: Draft, label: string, content: string | ImagePart): Draft {
  return { ...replace(draft, draft.cursor, draft.cursor, label), pastes: new Map(draft.pastes).set(label, content) };
}

export const draftOf = (text: string): Draft => insert(EMPTY_DRAFT, text);

/** The draft with its pastes in place. An image keeps its label, so that the text can refer to it. */
export function fullText({ text, pastes }: Draft): string {
  return text.replace(LABEL, (label) => {
    const content = pastes.get(label);
    return typeof content === 'string' ? content : label;
  });
}

export function imagesIn(draft: Draft): ImagePart[] {
  const text = fullText(draft);
  return [...draft.pastes].flatMap(([label, content]) =>
    typeof content !== 'string' && text.includes(label) ? content : [],
  );
}

/** The collapsed text that the cursor touches. */
export function pasteAt({ text, cursor, pastes }: Draft): { text: string; from: number; to: number } | undefined {
  for (const { 0: label, index: from } of pastes.size > 0 ? text.matchAll(LABEL) : []) {
    const [content, to] = [pastes.get(label), from + label.length];
    if (typeof content === 'string' && from <= cursor && cursor <= to) return { text: content, from, to };
  }
  return undefined;
}

/** One draft with a line for each, their pastes numbered afresh. */
export function joinDrafts(drafts: Draft[]): Draft {
  const [first = EMPTY_DRAFT, ...rest] = drafts.filter(({ text }) => text);
  if (rest.length === 0) return first;
  // A shell command must not take the prompts after it for more of itself.
  let joined = { ...first, text: first.text.replace(/^!/, ' !') };
  for (const { text, pastes } of rest) {
    for (const piece of `\n${text}`.split(LABEL)) {
      const [content, end] = [pastes.get(piece), joined.text.length];
      if (content === undefined) joined = replace(joined, end, end, piece);
      else joined = typeof content === 'string' ? insert(joined, content) : attachImage(joined, content);
    }
  }
  return joined;
}

export function replace(draft: Draft, from: number, to: number, text: string): Draft {
  return { ...draft, text: draft.text.slice(0, from) + text + draft.text.slice(to), cursor: from + text.length };
}

type Motion = (draft: Draft) => number;

const before = ({ text, cursor }: Draft): string => text.slice(Math.max(0, cursor - REACH), cursor);
const after = ({ text, cursor }: Draft): string => text.slice(cursor, cursor + REACH);
const back =
  (pattern: RegExp): Motion =>
  (draft) =>
    draft.cursor - (pattern.exec(before(draft))?.[0].length ?? 0);

const left: Motion = (draft) => draft.cursor - (graphemes(before(draft)).at(-1)?.length ?? 0);
const right: Motion = (draft) => draft.cursor + (graphemes(after(draft))[0]?.length ?? 0);
const wordLeft = back(/[\p{L}\p{M}\p{N}_]*[^\p{L}\p{M}\p{N}_]*$/u);
const wordRight: Motion = (draft) =>
  draft.cursor + (/^[^\p{L}\p{M}\p{N}_]*[\p{L}\p{M}\p{N}_]*/u.exec(after(draft))?.[0].length ?? 0);
const lineStart: Motion = ({ text, cursor }) => (cursor === 0 ? 0 : text.lastIndexOf('\n', cursor - 1) + 1);
const lineEnd: Motion = ({ text, cursor }) => `${text}\n`.indexOf('\n', cursor);

/** A paste's label is one unit: a motion that would end inside it goes on to its far side. */
function target(draft: Draft, motion: Motion): number {
  const to = motion(draft);
  const label = [...draft.text.matchAll(LABEL)].find(
    ({ 0: text, index }) => draft.pastes.has(text) && index < to && to < index + text.length,
  );
  return !label ? to : to < draft.cursor ? label.index : label.index + label[0].length;
}

type Edit = (draft: Draft) => Draft;

const move =
  (motion: Motion): Edit =>
  (draft) => ({ ...draft, cursor: target(draft, motion) });
const erase =
  (motion: Motion, keep = false): Edit =>
  (draft) => {
    const [from = 0, to = 0] = [draft.cursor, target(draft, motion)].sort((a, b) => a - b);
    return { ...replace(draft, from, to, ''), killed: keep && from < to ? draft.text.slice(from, to) : draft.killed };
  };

const BINDINGS: [keys: string, Edit][] = [
  ['left ctrl+b', move(left)],
  ['right ctrl+f', move(right)],
  ['alt+b alt+left ctrl+left', move(wordLeft)],
  ['alt+f alt+right ctrl+right', move(wordRight)],
  ['home ctrl+a', move(lineStart)],
  ['end ctrl+e', move(lineEnd)],
  ['backspace shift+backspace ctrl+h', erase(left)],
  ['delete ctrl+d', erase(right)],
  ['ctrl+w', erase(back(/\S*\s*$/), true)],
  ['alt+backspace ctrl+backspace', erase(wordLeft, true)],
  ['alt+d', erase(wordRight, true)],
  ['ctrl+k', erase((draft) => Math.max(lineEnd(draft), right(draft)), true)],
  ['ctrl+u', (draft) => ({ ...draft, text: '', cursor: 0, killed: draft.text || draft.killed })],
  ['ctrl+y', (draft) => replace(draft, draft.cursor, draft.cursor, draft.killed)],
  ['ctrl+j shift+enter alt+enter', (draft) => insert(draft, '\n')],
];

export function edit(draft: Draft, key: string): Draft {
  return BINDINGS.find(([keys]) => keys.split(' ').includes(key))?.[1](draft) ?? draft;
}

export const typeInto = (draft: Draft, { name, text }: Keystroke): Draft =>
  text === undefined ? edit(draft, name) : insert(draft, text);

export const moveTo = (draft: Draft, cursor: number): Draft => move(() => cursor)(draft);
