// What a read says of parts of a paragraph's text: links, fields, and formatting that changes the meaning.
import { readChart } from '../drawing/chart-data.ts';
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Details } from './context.ts';
import { linkedXml } from './links.ts';
import type { Piece } from './pieces.ts';

export const abridged = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

/** The stretches of text whose pieces have the same key. */
export function spansOf<Key>(pieces: Piece[], keyOf: (piece: Piece) => Key | false | undefined) {
  const spans: { key: Key; text: string }[] = [];
  let last: Key | false | undefined;
  for (const piece of pieces) {
    if (piece.kind !== 'text') continue;
    const key = keyOf(piece);
    if (key && key !== last) spans.push({ key, text: '' });
    if (key) (spans.at(-1) as { text: string }).text += piece.text;
    last = key;
  }
  return spans;
}

export const textsWhere = (pieces: Piece[], test: (piece: Piece) => boolean): string[] =>
  spansOf(pieces, test).flatMap(({ text }) => (text.trim() ? text : []));

/** The text in each link and field, those without any included. */
export function scopeTexts(pieces: Piece[]): [scope: Piece['scopes'][number], text: string][] {
  const texts = new Map<Piece['scopes'][number], string>();
  for (const { scopes, text, kind } of pieces)
    for (const scope of kind === 'deleted' ? [] : scopes) texts.set(scope, (texts.get(scope) ?? '') + text);
  return [...texts];
}

export const chartsIn = (parts: Package, element: Element) =>
  element.all('chart', ['Fallback', 'txbxContent']).flatMap((link) => {
    const chart = linkedXml(parts, link);
    return chart ? readChart(chart) : [];
  });

/** Details without those that say nothing. Lists of the same name are joined. */
export function combined(...sources: Details[]): Details {
  const all: Details = {};
  for (const [name, detail] of sources.flatMap(Object.entries)) {
    if (detail === undefined || detail === false || detail === '' || detail?.length === 0) continue;
    all[name] = Array.isArray(all[name]) ? all[name].concat(detail) : detail;
  }
  return all;
}
