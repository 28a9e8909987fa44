import { patternFor } from '../../text/search.ts';
import type { Entry } from '../transcript/record.ts';
import { withSpilled } from '../transcript/spill-file.ts';
import { type Sections, sourceOf } from './sections.ts';
import type { Place } from './viewport.ts';

/** The next line after `from` that holds `query`, going on round the end. It yields often, so that keys need not wait. */
export function* findLine(
  entries: Entry[],
  sections: Sections,
  query: string,
  from: Place,
  direction: -1 | 1,
): Generator<void, Place | undefined> {
  const pattern = patternFor(query);
  // Markdown may have marks between two words, but none inside one. Only entries that pass are laid out.
  const words = (query.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => new RegExp(word, 'iu'));
  const mayHold = (entry: Entry) => {
    const result = entry.kind === 'call' ? withSpilled(entry).result : undefined;
    if (result?.metadata.outputFile || result?.output.includes('\x1b')) return true;
    const source = sourceOf(entry);
    return words.every((word) => word.test(source));
  };

  for (let step = 0; step <= entries.length; step++) {
    const index = (from.entry + direction * step + entries.length) % entries.length;
    const entry = entries[index];
    yield;
    if (!entry || !mayHold(entry)) continue;
    const section = sections.of(entry, false);
    const holds = (line: number) => {
      const text = section.text(line);
      if (pattern.test(text) || entry.kind !== 'reply') return pattern.test(text);
      // A reply's lines are wrapped already, perhaps in the middle of what is looked for.
      const next = section.text(line + 1).trimStart();
      return [' ', ''].some((gap) => (pattern.exec(text + gap + next)?.index ?? Infinity) < text.length);
    };
    const first = step === 0 ? Math.min(from.line, section.count) + direction : direction < 0 ? section.count - 1 : 0;
    for (let line = first; line >= 0 && line < section.count; line += direction) {
      if (line % 1024 === 0) yield;
      if (!holds(line)) continue;
      const row = section.rows(line, sections.width).findIndex((text) => pattern.test(text));
      return { entry: index, line, row: Math.max(0, row) };
    }
  }
  return undefined;
}
