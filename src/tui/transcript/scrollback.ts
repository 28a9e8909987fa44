import type { ConfirmationRequest, EventPayloads } from '../../runtime/index.ts';
import { unpadded } from '../../text/bands.ts';
import { expandTabs, widthOf, wrap } from '../../text/measure.ts';
import { verificationRows } from '../../text/outcomes.ts';
import type { Highlighter } from '../markdown/highlighter.ts';
import type { MarkdownStream } from '../markdown/stream.ts';
import { cursorUp, ERASE_DOWN } from '../screen/escapes.ts';
import type { Screen } from '../screen/surface.ts';
import { diffsOf, endRow, foldedRows, isFoldable, noteRows, promptRows, proposalRows, toolRows } from './cards.ts';
import { colourDiffs, loadWordDiff } from './diff.ts';
import type { Block } from './view.ts';

/** Turns blocks into the text that is printed once, into the terminal's own scrollback. */
export class Scrollback {
  /** Off while old turns are replayed: colouring them would only delay the prompt. */
  highlighting = true;
  readonly #screen: () => Screen;
  readonly #highlighter: Highlighter;
  readonly #onReady: () => void;
  /** Rows in order. One that waits for its colours holds back those after it. */
  #queue: { text: string; ready: boolean }[] = [];
  #reply: { stream: MarkdownStream; rows: number } | undefined;
  #Stream: typeof MarkdownStream | undefined;
  #erase = 0;
  #gapWanted = false;
  /** Reads and searches wait here for those that follow, to be printed as one card. */
  #lookups: EventPayloads['tool_end'][] = [];
  /** The calls that were printed for approval, and have not ended. */
  readonly #proposed = new Set<string>();
  /** Which of them was the last thing printed. */
  #justProposed: string | undefined;
  #lastWasOneLineTool = false;

  constructor(screen: () => Screen, highlighter: Highlighter, onReady: () => void) {
    this.#screen = screen;
    this.#highlighter = highlighter;
    this.#onReady = onReady;
  }

  /** Must have settled before the first reply. The first frame does not need the Markdown parser. */
  async loadMarkdown(): Promise<void> {
    this.#Stream ??= (await Promise.all([import('../markdown/stream.ts'), loadWordDiff()]))[0].MarkdownStream;
  }

  add(block: Block): void {
    if (block.kind === 'reply') return (this.#reply ?? this.#startReply()).stream.write(block.delta);
    if (block.kind === 'reply_void') return this.#voidReply();
    if (block.kind === 'reply_end') {
      this.#reply?.stream.end();
      this.#reply = undefined;
      return;
    }
    if (block.kind === 'proposal') {
      // It is shown at once. Its colours come when they are ready.
      colourDiffs(block.request.diffs ?? [], this.#highlighter)?.then(this.#onReady);
      return this.#printLookups();
    }
    if (block.kind === 'tool' && isFoldable(block.result) && !this.#proposed.has(block.result.id)) {
      this.#lookups.push(block.result);
      return;
    }
    this.#printLookups();
    const render = this.#rendererOf(block);
    const diffs = block.kind === 'tool' && this.highlighting ? diffsOf(block.result) : [];
    const coloured = colourDiffs(diffs, this.#highlighter)?.then(render);
    this.#printCard(render(), block.kind === 'tool', coloured);
  }

  /** The call to approve, for the approval's frame. One that is taller than `height` is printed above that, whole. */
  proposal(request: ConfirmationRequest, width: number, height: number): string[] {
    const { tool_id } = request;
    if (this.#proposed.has(tool_id)) return [];
    const rows = proposalRows(request, width);
    const wrapped = rows.length > height ? rows : rows.flatMap((row) => wrap(expandTabs(row), width, false));
    if (wrapped.length <= Math.max(0, height)) return wrapped;
    this.#printCard(proposalRows(request, this.#screen().columns), false);
    this.#proposed.add(tool_id);
    this.#justProposed = tool_id;
    return [];
  }

  #printLookups(): void {
    const lookups = this.#lookups.splice(0);
    this.#printCard(foldedRows(lookups, this.#screen().columns), true);
  }

  #printCard(rows: string[], isTool: boolean, coloured?: Promise<string[]>): void {
    if (rows.length === 0) return;
    this.#justProposed = undefined;
    const isOneLineTool = isTool && rows.length === 1;
    this.#gapWanted = !(isOneLineTool && this.#lastWasOneLineTool);
    for (const [n, row] of rows.entries())
      this.#print(
        row,
        coloured?.then((painted) => painted[n] ?? row),
      );
    this.#lastWasOneLineTool = isOneLineTool;
    this.#gapWanted = true;
    // Rows that are not the reply's must never be erased with it.
    if (this.#reply) this.#reply.rows = Infinity;
  }

  get awaitsColours(): boolean {
    return this.#queue.some((row) => !row.ready);
  }

  /** The text that is ready to be printed. With `all`, rows do not wait for their colours. */
  take(all = false): string {
    if (all) this.#printLookups();
    const waiting = all ? -1 : this.#queue.findIndex((row) => !row.ready);
    const rows = this.#queue.splice(0, waiting < 0 ? Infinity : waiting);
    const erase = this.#erase > 0 ? cursorUp(this.#erase) + ERASE_DOWN : '';
    this.#erase = 0;
    return erase + rows.map(({ text }) => `${unpadded(text)}\n`).join('');
  }

  /** What is known but not printed yet, for the live frame. */
  tail(limit: number): string[] {
    const unfinished = this.#reply?.stream.tail(limit) ?? [];
    const gap = this.#gapWanted && unfinished.length > 0 ? [''] : [];
    const lookups = this.#lookups.length > 0 ? ['', ...foldedRows(this.#lookups, this.#screen().columns)] : [];
    return [...this.#queue.slice(-limit).map(({ text }) => text), ...lookups, ...gap, ...unfinished].slice(-limit);
  }

  /** The function is called again when the block's colours have come. */
  #rendererOf(block: Exclude<Block, { kind: `reply${string}` | 'proposal' }>): () => string[] {
    const { columns } = this.#screen();
    if (block.kind === 'tool') {
      const { id } = block.result;
      const printed = this.#proposed.delete(id) ? (id === this.#justProposed ? 'just above' : 'earlier') : undefined;
      return () => toolRows(block, columns, printed);
    }
    if (block.kind === 'prompt') return () => promptRows(block, undefined, columns);
    if (block.kind === 'end') return () => [endRow(block)];
    if (block.kind === 'status') return () => verificationRows(block.verification);
    return () => (block.kind === 'note' ? noteRows(block, columns) : block.rows);
  }

  #startReply(): { stream: MarkdownStream } {
    this.#printLookups();
    const stream = new (this.#Stream as typeof MarkdownStream)({
      width: () => this.#screen().columns,
      highlighter: (language) => (this.highlighting ? this.#highlighter.block(language) : undefined),
      print: (row, coloured) => {
        this.#lastWasOneLineTool = false;
        this.#print(row, coloured);
      },
      gap: () => (this.#gapWanted = true),
    });
    this.#gapWanted = true;
    this.#reply = { stream, rows: 0 };
    return this.#reply;
  }

  /** Takes back a reply that failed part way, as far as the terminal allows. */
  #voidReply(): void {
    const count = this.#reply?.rows ?? 0;
    this.#reply = undefined;
    if (count > this.#screen().reachableRows) {
      this.add({
        kind: 'note',
        tone: 'warning',
        text: 'The reply above broke off, and is not part of the conversation.',
      });
    } else if (count > 0) {
      this.#erase += count - this.#queue.splice(-count).length;
    }
  }

  #print(text: string, coloured?: Promise<string>): void {
    if (this.#gapWanted) {
      this.#gapWanted = false;
      this.#print('');
    }
    const row = { text, ready: !coloured };
    this.#queue.push(row);
    coloured?.then((painted) => {
      Object.assign(row, { text: painted, ready: true });
      this.#onReady();
    });
    // How many rows a wrapped line takes is the terminal's business, so a reply with one is not erased.
    const { columns, reachableRows } = this.#screen();
    if (this.#reply && this.#reply.rows <= reachableRows) this.#reply.rows += widthOf(text) > columns ? Infinity : 1;
  }
}
