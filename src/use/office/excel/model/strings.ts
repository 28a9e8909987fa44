import type { Substitution } from '../../core/editor.ts';
import { invalid } from '../../core/errors.ts';
import { type Element, escapeXml, UNWRITABLE, unescapeXml } from '../../package/xml.ts';
import { edited, editsIn } from '../../text/edits.ts';
import type { Content } from './sheet.ts';

const MAX_CHARACTERS = 32_767;

/** Excel writes what XML cannot hold as `_x000B_`. */
export const decodeString = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

/** The text of a shared or inline string, without its phonetic guide. */
export function stringOf(item: Element): string {
  const plain = /^<t(?: [^>]*)?>([^<\r]*)<\/t>$/.exec(item.inner)?.[1];
  if (plain !== undefined) return decodeString(unescapeXml(plain));
  return decodeString(
    item
      .all('t', ['rPh'])
      .map(({ text }) => text)
      .join(''),
  );
}

export function encodeString(text: string): string {
  const code = (character: string): string =>
    `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return text.replace(/_(?=x[\da-f]{4})/gi, code).replace(UNWRITABLE, code);
}

export function stringMarkup(prefix: string, text: string): string {
  if (text.length > MAX_CHARACTERS)
    throw invalid(`A cell holds at most ${MAX_CHARACTERS} characters, not ${text.length}.`);
  return `<${prefix}t xml:space="preserve">${escapeXml(encodeString(text))}</${prefix}t>`;
}

/**
 * What a cell holds after a substitution in its string, or `undefined` if nothing matches. A match that
 * is the whole string gives its value as it is, so a number stays a number. Runs keep their formatting.
 */
export function substitutedString(item: Element, prefix: string, substitution: Substitution): Content | undefined {
  const text = stringOf(item);
  const edits = editsIn(text, substitution);
  const [first] = edits;
  if (!first) return undefined;
  if (first.end - first.start === text.length && typeof first.value !== 'string') return first.value;
  const runs = item.copy().children('r');
  if (runs.length === 0) return edited([text], edits).join('');
  const texts = edited(
    runs.map((run) => decodeString(run.need('t').text)),
    edits,
  );
  const properties = (run: Element | undefined): string =>
    run?.child('rPr')?.outer.replace(/(?<=<\/?)(\w+:)?(?=\w)/g, prefix) ?? '';
  return {
    rich: texts
      .map((each, at) => `<${prefix}r>${properties(runs[at])}${stringMarkup(prefix, each)}</${prefix}r>`)
      .join(''),
  };
}
