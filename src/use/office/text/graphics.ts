// A diagram's text and a chart's titles lie in parts of their own.
import type { Substitution, Value } from '../core/editor.ts';
import { invalid } from '../core/errors.ts';
import type { Element } from '../package/xml.ts';
import type { Context } from './context.ts';
import { within } from './elements.ts';
import { linkedXml } from './links.ts';
import { substituteIn } from './paragraph.ts';

export function substituteInGraphics(context: Context, holder: Element, substitution: Substitution): void {
  const { parts, tracker, notes } = context;
  const untracked: Context = { parts, notes, describe: () => ({}), discard: (element) => element.remove() };
  const apply = (root: Element | undefined, valueFor: Substitution['valueFor']): void => {
    for (const paragraph of root?.all('p', ['txPr']) ?? [])
      substituteIn(untracked, paragraph, { ...substitution, valueFor });
  };
  const noteUnreached = (elements: Element[], place: string): void => {
    const match = elements.map(({ text }) => text.match(substitution.pattern)?.[0]).find(Boolean);
    if (match) notes.add(`${JSON.stringify(match)} is also in ${place}, and was not changed there.`);
  };
  noteUnreached(within(holder, 'oMath'), 'an equation');
  for (const link of within(holder, 'chart', 'relIds')) {
    const root = linkedXml(parts, link, link.local === 'chart' ? 'id' : 'dm');
    noteUnreached(root?.all('v') ?? [], "a chart's data");
    const values = new Map<string, Value | undefined>();
    apply(root, (match) => {
      if (tracker?.records(link))
        throw invalid(
          `${JSON.stringify(match[0])} is also in a chart or diagram, where no change can be tracked.`,
          'Name the paragraphs to change.',
        );
      return values.set(match[0], substitution.valueFor(match)).get(match[0]);
    });
    // Office shows a diagram from a stored drawing, which repeats its text.
    const drawing = parts.link(parts.partOf(link), root?.all('dataModelExt')[0]?.get('relId') ?? '')?.part;
    if (drawing && parts.has(drawing)) apply(parts.xml(drawing), (match) => values.get(match[0]));
  }
}
