import { tidy } from '../evidence/text.ts';
import type { Claim, Source } from '../evidence/types.ts';
import { linkOf, type Outline, type Part, timeOf } from './outline.ts';

/** Text stays text: it can open no tag, link, image, heading or table cell. */
const text = (given: string): string =>
  tidy(given)
    .replace(/[\\`*[\]|~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#>+=-]|#$|(?<=^\d+)[.)](?= |$)/gu, '\\$&')
    .replace(/&(?=#?\w+;)/g, '&amp;')
    .replaceAll('<', '&lt;');

function named(source: Source): string {
  const link = linkOf(source)?.replace(
    /[()<>|\\\s]/g,
    (each) => `%${each.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
  return link ? `[${text(source.title)}](${link})` : text(source.address);
}

export function markdownOf(outline: Outline): string {
  const { report, words, citations, title } = outline;
  const claim = (each: Claim) =>
    `${text(each.text)} ${outline.marksOf(each)}${outline.isUnjudged(each) ? ` _(${words.unjudged})_` : ''}`;
  const row = (cells: string[]) => `| ${cells.join(' | ')} |`;
  const sourceRow = (source: Source) => {
    const name = `${source.id}. ${named(source)}${source.truncated ? ` (${words.cut})` : ''}`;
    return row([name, outline.numbersFrom(source).join(', '), timeOf(source), `\`${source.sha256}\``]);
  };
  const bodyOf = (part: Part): string[] => {
    switch (part.kind) {
      case 'claims':
        return part.claims.map(claim);
      case 'list': {
        const items = part.items.map((item) => `- ${text(item.text)}${item.remark ? ` _${item.remark}_` : ''}`);
        return [part.note ?? [], items.join('\n')].flat();
      }
      case 'quotes':
        return citations.map(
          (each, n) =>
            `**[${n + 1}]** ${named(each.source)}, ${text(outline.placeOf(each))}\n\n> ${text(each.quote.text)}`,
        );
      case 'sources':
        return [[row(words.columns), row(words.columns.map(() => '---')), ...report.sources.map(sourceRow)].join('\n')];
      case 'method':
        return [outline.method.map(text).join('\n')];
    }
  };
  const facts = outline.facts.join(' · ');
  const opening = report.recovery
    ? [
        `# ${words.recovery}`,
        `> **${words.lowConfidence}** · ${words.causes[report.recovery]} ${words.recoveryAdvice}`,
        text(title),
        facts,
      ]
    : [`# ${text(title)}`, facts, `## ${words.summary}`, ...report.summary.map(claim)];
  return `${[...opening, ...outline.parts.flatMap((part) => [`## ${text(part.heading)}`, ...bodyOf(part)])].join('\n\n')}\n`;
}
