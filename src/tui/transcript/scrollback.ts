import { widthOf } from '../../text/measure.ts';
import { verificationRows } from '../../text/outcomes.ts';
import type { Highlighter } from '../markdown/highlighter.ts';
import type { MarkdownStream } from '../markdown/stream.ts';
import { cursorUp, ERASE_DOWN } from '../screen/escapes.ts';
import type { Screen } from '../screen/surface.ts';
import { noteRows, promptRows, proposalRows, toolRows } from './cards.ts';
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
  /** The call whose approval was the last thing printed. */
  #proposed: string | undefined;
  #lastWasOneLineTool = false;

  constructor(screen: () => Screen, highlighter: Highlighter, onReady: () => void) {
    this.#screen = screen;
    this.#highlighter = highlighter;
    this.#onReady = onReady;
  }

  /** Must have settled before the first reply. The first frame does not need the Markdown parser. */
  async loadMarkdown(): Promise<void> {
    this.#Stream ??= (await import('../markdown/stream.ts')).MarkdownStream;
  }

  add(block: Block): void {
    if (block.kind === 'reply') return (this.#reply ?? this.#startReply()).stream.write(block.delta);
    if (block.kind === 'reply_void') return this.#voidReply();
    if (block.kind === 'reply_end') {
      this.#reply?.stream.end();
      this.#reply = undefined;
      return;
    }
    const rows = this.#rowsOf(block);
    if (rows.length === 0) return;
    this.#proposed = block.kind === 'proposal' ? block.request.tool_id : undefined;
    const isOneLineTool = block.kind === 'tool' && rows.length === 1;
    this.#gapWanted = !(block.kind === 'tool' && this.#lastWasOneLineTool);
    for (const row of rows) this.#print(row);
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
    const waiting = all ? -1 : this.#queue.findIndex((row) => !row.ready);
    const rows = this.#queue.splice(0, waiting < 0 ? Infinity : waiting);
    const erase = this.#erase > 0 ? cursorUp(this.#erase) + ERASE_DOWN : '';
    this.#erase = 0;
    return erase + rows.map(({ text }) => `${text}\n`).join('');
  }

  /** What is known but not printed yet, for the live frame. */
  tail(limit: number): string[] {
    const unfinished = this.#reply?.stream.tail(limit) ?? [];
    const gap = this.#gapWanted && unfinished.length > 0 ? [''] : [];
    return [...this.#queue.slice(-limit).map(({ text }) => text), ...gap, ...unfinished].slice(-limit);
  }

  #rowsOf(block: Exclude<Block, { kind: `reply${string}` }>): string[] {
    const { columns } = this.#screen();
    if (block.kind === 'prompt') return promptRows(block);
    if (block.kind === 'tool')
      return toolRows(block.result, block.isShown, columns, block.result.id === this.#proposed);
    if (block.kind === 'proposal') return proposalRows(block.request);
    if (block.kind === 'status') return verificationRows(block.verification);
    return block.kind === 'note' ? noteRows(block, columns) : block.rows;
  }

  #startReply(): { stream: MarkdownStream } {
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
