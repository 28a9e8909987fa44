import { Readability } from '@mozilla/readability';
import JSDOMParser, { type Node } from '@mozilla/readability/JSDOMParser.js';
import type { Attributes } from './handler.ts';
import type { Block, BlockObserver } from './markdown.ts';

/** Readability's own threshold. With less, it has found no article. */
const MIN_ARTICLE_CHARACTERS = 500;
const MIN_PROSE_CHARACTERS = 150;
/** Its time grows with the nodes, and with the square of their depth. A page beyond either limit is given whole. */
const MAX_NODES = 40_000;
const MAX_COST = 20_000_000;
const CHARACTERS_PER_NODE = 100;
const JUDGED_ATTRIBUTES = ['class', 'id', 'role', 'rel', 'itemprop', 'href', 'summary', 'colspan', 'rowspan'];

/** Has Readability say which blocks are a page's article. It only chooses: the text is never taken from it. */
export class ArticleFinder implements BlockObserver {
  readonly #document = new JSDOMParser().parse('<html><head></head><body></body></html>');
  readonly #open = [this.#document.body];
  readonly #blockOf = new Map<Node, number>();
  #nodes = 0;
  #cost = 0;

  open(name: string, attributes: Attributes): void {
    if (!this.#admit(1)) return;
    const element = this.#document.createElement(/^(html|head|body)$/.test(name) ? 'div' : name);
    if (!/^(html|body)$/.test(name))
      for (const key of JUDGED_ATTRIBUTES) if (attributes[key]) element.setAttribute(key, attributes[key]);
    this.#open.at(-1)?.appendChild(element);
    this.#open.push(element);
  }

  text(text: string, block: number): void {
    if (!this.#admit(1 + text.length / CHARACTERS_PER_NODE)) return;
    const node = this.#document.createTextNode(text.replace(/\s+/g, ' '));
    this.#open.at(-1)?.appendChild(node);
    if (text.trim()) this.#blockOf.set(node, block);
  }

  close(): void {
    this.#open.pop();
  }

  /** The article among `blocks`, with the page's tables. Nothing, if the page has no article. */
  select(blocks: Block[]): Block[] | undefined {
    // Code or a formula marks a manual or a thread of answers, of which Readability drops examples, notes and replies.
    if (blocks.some(({ kind }) => kind === 'code' || kind === 'formula') || !this.#isWithinLimits) return undefined;
    const chosen = this.#findArticle();
    const article = blocks.filter(({ index }) => chosen.has(index));
    if (article.reduce((sum, { text }) => sum + text.length, 0) < MIN_ARTICLE_CHARACTERS) return undefined;

    // It also misses an introduction that stands in another container.
    const first = article[0]?.index ?? 0;
    const start = blocks.findLast(({ index, text }) => index <= first && text.startsWith('# '))?.index ?? first;
    const kept: Block[] = [];
    let isKept = false;
    for (const block of blocks.toReversed()) {
      const { index, kind, table, text } = block;
      const isIntroduction = index >= start && index < first && text.length >= MIN_PROSE_CHARACTERS;
      isKept = chosen.has(index) || isIntroduction || Boolean(table?.isData) || (kind === 'heading' && isKept);
      if (isKept) kept.push(block);
    }
    return kept.reverse();
  }

  get #isWithinLimits(): boolean {
    return this.#nodes <= MAX_NODES && this.#cost <= MAX_COST;
  }

  #admit(weight: number): boolean {
    this.#nodes++;
    this.#cost += weight * this.#open.length ** 2;
    return this.#isWithinLimits;
  }

  #findArticle(): Set<number | undefined> {
    // A second attempt would parse the page anew, into nodes that are not ours.
    const options = { charThreshold: 1, disableJSONLD: true, keepClasses: true, serializer: (node: Node) => node };
    const content = new Readability(this.#document, options).parse()?.content;
    const nodes = content ? [content] : [];
    for (const node of nodes) for (const child of node.childNodes) nodes.push(child);
    return new Set(nodes.map((node) => this.#blockOf.get(node)));
  }
}
