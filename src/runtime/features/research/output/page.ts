import { tidy } from '../evidence/text.ts';
import type { Claim, Finding, Source } from '../evidence/types.ts';
import { linkOf, type Outline, type Part, timeOf } from './outline.ts';
import { PAGE_POLICY, STYLE } from './style.ts';

const CLAIMS_PER_PARAGRAPH = 3;
const LONG_TITLE = 120;

class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Content = Markup | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  return content === false ? '' : String(content ?? '').replace(/[&<>"']/g, (each) => `&#${each.charCodeAt(0)};`);
}

/** Escapes all that is put into it, except what it made itself. */
const html = (strings: TemplateStringsArray, ...values: Content[]): Markup =>
  new Markup(strings.map((piece, n) => piece + render(values[n])).join(''));

function named(source: Source): Markup {
  const link = linkOf(source);
  return link ? html`<a href="${link}" rel="noreferrer">${source.title}</a>` : html`<code>${source.title}</code>`;
}

/** One file with no script, which loads nothing. A citation opens its quote as a popover. */
export function pageOf(outline: Outline): string {
  const { report, words, citations, title, parts } = outline;
  const cite = (n: number) =>
    html`<button class="cite" type="button" popovertarget="quote-${n}" aria-label="${words.citation(n)}">${n}</button>`;
  const claim = (each: Claim) => {
    // The last word goes along with the marks, so that they never start a line.
    const [, head, tail] = /^(.*?)([!-~]{1,24}|.{0,2})$/su.exec(each.text) ?? [];
    const doubt = outline.isUnjudged(each) && html` <small>(${words.unjudged})</small>`;
    return html`${head}<span class="end">${tail}${outline.numbersOf(each).map(cite)}</span>${doubt} `;
  };
  const paragraphs = (claims: Claim[], size: number) =>
    claims.flatMap((_, n) => (n % size === 0 ? html`<p dir="auto">${claims.slice(n, n + size).map(claim)}</p>` : []));
  const origin = (finding: Finding) =>
    html`<p class="origin">${named(finding.source)} · ${outline.placeOf(finding)}</p>`;
  const popover = (finding: Finding, n: number) => html`
<aside popover id="quote-${n + 1}" aria-label="${words.citation(n + 1)}">
<header><b>${words.citation(n + 1)}</b><span class="found">✓ ${words.found}</span>
<button type="button" popovertarget="quote-${n + 1}" popovertargetaction="hide" aria-label="${words.close}">×</button></header>
<blockquote dir="auto">${finding.quote.before}<mark>${finding.quote.text}</mark>${finding.quote.after}</blockquote>${origin(finding)}</aside>`;
  const sourceRow = (source: Source) => html`
<tr><td>${named(source)}<small>${source.id}${source.kind === 'web' && ` · ${tidy(source.address, 200)}`}${source.truncated && ` · ${words.cut}`}</small></td>
<td>${outline.numbersFrom(source).map(cite)}</td><td>${timeOf(source)}</td><td><code title="${source.sha256}">${source.sha256.slice(0, 12)}</code></td></tr>`;
  const bodyOf = (part: Part): Content => {
    switch (part.kind) {
      case 'claims':
        return paragraphs(part.claims, report.recovery ? 1 : CLAIMS_PER_PARAGRAPH);
      case 'list':
        return html`${part.note && html`<p class="note">${part.note}</p>`}<ul>${part.items.map(
          ({ text, remark }) => html`<li dir="auto">${text}${remark && html`<small>${remark}</small>`}</li>`,
        )}</ul>`;
      case 'quotes':
        return html`<ol>${citations.map((each) => html`<li><blockquote dir="auto">${each.quote.text}</blockquote>${origin(each)}</li>`)}</ol>`;
      case 'sources':
        return html`<table><thead><tr>${words.columns.map((name) => html`<th>${name}</th>`)}</tr></thead><tbody>${report.sources.map(sourceRow)}</tbody></table>`;
      case 'method':
        return html`<p>${outline.method.join(words.language === 'en' ? ' ' : '')}</p>`;
    }
  };
  const opening = report.recovery
    ? html`<section class="lead recovery"><h2>${words.lowConfidence}</h2><p>${words.causes[report.recovery]} ${words.recoveryAdvice}</p></section>`
    : html`<section class="lead"><h2>${words.summary}</h2>${paragraphs(report.summary, 1)}</section>`;

  return html`<!doctype html>
<html lang="${words.language}"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${PAGE_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
<title>${report.recovery && `${words.recovery}: `}${tidy(title, LONG_TITLE)}</title><style>${new Markup(STYLE)}</style></head>
<body><main>
<header><p class="kicker${report.recovery && ' recovery'}">${report.recovery ? words.recovery : 'DeepResearch'}</p>
<h1 dir="auto"${title.length > LONG_TITLE && html` class="long"`}>${title}</h1><p class="facts">${outline.facts.map((fact) => html`<span>${fact}</span> `)}</p></header>
${opening}
<nav aria-label="${words.contents}"><div><h2>${words.contents}</h2><ol>${parts.map(
    ({ heading, kind }, n) => html`<li class="to-${kind}"><a href="#part-${n + 1}">${heading}</a></li>`,
  )}</ol></div></nav>
${parts.map((part, n) => html`<section id="part-${n + 1}" class="${part.kind}"><h2 dir="auto">${part.heading}</h2>${bodyOf(part)}</section>\n`)}
</main>${citations.map(popover)}
</body></html>
`.text;
}
