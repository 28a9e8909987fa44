import type { Chat } from '../chat.ts';
import type { Keystroke } from '../screen/keys.ts';
import { saveBackup } from './files/backups.ts';
import { causeOf } from './files/disk.ts';
import { TextBuffer } from './text/buffer.ts';
import { Colours } from './view/colours.ts';
import { typeOf } from './view/icons.ts';
import { Viewport } from './view/viewport.ts';
import { type Registers, Vim } from './vim/vim.ts';

/** What all documents of one editor share. */
export interface EditorContext {
  chat: Chat;
  registers: Registers;
}

const PAGES: Record<string, number> = { pagedown: 1, pageup: -1, 'ctrl+f': 1, 'ctrl+b': -1 };
const HALF_PAGES: Record<string, number> = { 'ctrl+d': 0.5, 'ctrl+u': -0.5 };

/** A text with its cursor, mode, scroll position and colours. */
export class Document {
  readonly name: string;
  readonly buffer: TextBuffer;
  readonly vim: Vim;
  readonly viewport: Viewport;
  readonly colours: Colours;
  /** The line that kept the last save from happening. */
  problemLine: number | undefined;
  protected readonly context: EditorContext;
  protected savedRevision = 0;

  constructor(context: EditorContext, name: string, text: string, endsInNewline?: boolean) {
    this.context = context;
    this.name = name;
    this.buffer = new TextBuffer(text, endsInNewline);
    this.vim = new Vim(this.buffer, context.registers);
    this.viewport = new Viewport(this.buffer);
    this.colours = new Colours(context.chat, this.buffer, typeOf(name));
  }

  get isModified(): boolean {
    return this.buffer.revision !== this.savedRevision;
  }

  press(key: Keystroke): void {
    const { buffer, vim, viewport } = this;
    const isInserting = vim.mode === 'insert';
    const pages = PAGES[key.name] ?? (isInserting ? undefined : HALF_PAGES[key.name]);
    if (pages) return vim.moveTo(viewport.scroll(Math.trunc(pages * Math.max(2, viewport.height - 2))));
    // While typing, the arrows walk through the rows of a wrapped line.
    const row = isInserting && /^(up|down)$/.test(key.name) ? viewport.below(key.name === 'up' ? -1 : 1) : undefined;
    const { line } = buffer.cursor;
    if (row?.line === line && row !== buffer.cursor) return vim.moveTo(row);
    const { length } = buffer.lines;
    vim.press(key);
    if (buffer.lines.length !== length) this.problemLine = undefined;
  }

  /** Both count from 1. */
  goTo(line: number, column = 1): void {
    this.vim.moveTo({ line: line - 1, offset: column - 1 });
  }

  /** Puts unsaved text somewhere safe, and says where. */
  rescue(owner = this.name, content: string | Uint8Array = this.buffer.text): string {
    try {
      return `Unsaved changes to ${this.name} are in ${saveBackup(this.context.chat.config.home, 'unsaved', owner, content)}`;
    } catch (error) {
      // The terminal's scrollback is the last place left.
      return `Unsaved changes to ${this.name} could not be kept: ${causeOf(error)}. The text was:\n${this.buffer.text}`;
    }
  }
}
