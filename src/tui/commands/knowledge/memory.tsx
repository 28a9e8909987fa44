import type { ReactElement } from 'react';
import { A3sError, type Memories } from '../../../runtime/index.ts';
import { padEnd, wrap } from '../../../text/measure.ts';
import { plain } from '../../../text/sanitize.ts';
import { style } from '../../../text/style.ts';
import { shortId } from '../../../text/summary.ts';
import type { Chat } from '../../chat.ts';
import { Rows } from '../../components/Rows.tsx';
import type { Page, Size } from '../../screen/frame.ts';
import type { Keystroke } from '../../screen/keys.ts';
import { clamp, windowStart } from '../../screen/ranges.ts';
import { actionOf, dayOf, noteProblems, row, waitFor } from './shared.ts';

const TIERS = ['long', 'mid', 'short'];
const KEYS = 'Esc close · j k g G move · f forget · s share · c source session · r refresh';

type Listed = Awaited<ReturnType<Memories['all']>>[number];

export async function memory(chat: Chat, argument: string): Promise<void> {
  const memories = await (await chat.session.extension('knowledge')).memories();
  const [action, content] = actionOf(argument);
  if (action === 'add') return chat.note(`Remembered: ${memories.save({ content }).content}`);
  if (action) throw new A3sError('INVALID_ARGUMENT', `There is no /memory ${action}.`, 'Use /memory or /memory add.');
  const browser = new MemoryBrowser(chat, memories);
  const count = await waitFor(chat, 'Reading memories', browser.load());
  noteProblems(chat, memories.problems);
  if (count > 0) chat.show(browser);
  else chat.note('No memories yet. Ask the model to remember something, or use /memory add <text> or /sleep.');
}

class MemoryBrowser implements Page {
  readonly #chat: Chat;
  readonly #memories: Memories;
  #items: Listed[] = [];
  #selected = 0;
  #message = '';
  /** What `y` would forget. */
  #toForget: Listed | undefined;

  constructor(chat: Chat, memories: Memories) {
    this.#chat = chat;
    this.#memories = memories;
  }

  async load(selectedId?: string): Promise<number> {
    this.#items = (await this.#memories.all()).sort((a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier));
    const found = this.#items.findIndex(({ id }) => id === selectedId);
    this.#select(found < 0 ? this.#selected : found);
    return this.#items.length;
  }

  render({ columns, rows }: Size): ReactElement {
    const counts = TIERS.map((name) => `${this.#items.filter(({ tier }) => tier === name).length} ${name}`);
    const heading = style.strong('Memory') + style.quiet(row(` · ${counts.join(' · ')}`, 0, columns - 6));
    const waiting = this.#chat.isAsking && 'a3s is waiting for you. Esc goes back.';
    const alert = this.#message || waiting;
    const footer = wrap(plain(alert || KEYS), columns)
      .slice(0, 3)
      .map((line) => (alert ? style.caution : style.quiet)(line));
    const detail = this.#detail(columns, Math.floor(rows / 2));
    const height = Math.max(1, rows - 1 - detail.length - footer.length);
    const top = windowStart(this.#selected, this.#items.length, height);
    const list = Array.from({ length: height }, (_, n) => {
      const item = this.#items[top + n];
      if (!item) return '';
      const text = row(`${padEnd(item.tier, 5)} ${item.metadata.workspace ? ' ' : '*'}${item.content}`, 0, columns - 2);
      return top + n === this.#selected ? style.accent(`› ${text}`) : `  ${text}`;
    });
    return <Rows rows={[heading, ...list, ...detail, ...footer]} />;
  }

  press(key: Keystroke): void {
    if (key.pasted) return;
    for (const name of key.text ?? [key.name]) {
      if (this.#chat.page !== this) return;
      this.#act(name)
        .catch((error) => (this.#message = A3sError.from(error).message))
        .then(() => this.#chat.redraw());
    }
  }

  async #act(name: string): Promise<void> {
    const [item, toForget] = [this.#items[this.#selected], this.#toForget];
    [this.#message, this.#toForget] = ['', undefined];
    if (toForget) {
      if (name !== 'y') return;
      await this.#memories.forget(toForget.id);
      await this.load();
      this.#message = 'Forgotten.';
    } else if (['escape', 'q', 'ctrl+c'].includes(name)) this.#chat.show(undefined);
    else if (name === 'j' || name === 'down') this.#select(this.#selected + 1);
    else if (name === 'k' || name === 'up') this.#select(this.#selected - 1);
    else if (name === 'g' || name === 'home') this.#select(0);
    else if (name === 'G' || name === 'end') this.#select(Infinity);
    else if (name === 'r') await this.load(item?.id);
    else if (item && name === 'f') [this.#toForget, this.#message] = [item, 'Forget this for good? y/n'];
    else if (item && name === 's')
      await this.load((await this.#memories.share(item, Boolean(item.metadata.workspace))).id);
    else if (item && name === 'c') await this.#showSource(item);
  }

  #select(index: number): void {
    this.#selected = clamp(index, this.#items.length - 1);
  }

  #detail(columns: number, height: number): string[] {
    const item = this.#items[this.#selected];
    if (!item) return [];
    const { content, memory_type, importance, timestamp, tags, metadata } = item;
    const facts = [
      metadata.workspace ? 'this project' : 'all projects',
      memory_type,
      importance,
      dayOf(timestamp),
      ...tags,
    ];
    const lines = wrap(plain(content).replaceAll('\t', ' '), columns).slice(0, Math.max(1, height - 2));
    return [style.quiet('─'.repeat(columns)), ...lines, style.quiet(row(facts.join(' · '), 0, columns))];
  }

  async #showSource({ content, metadata: { session_id: id } }: Listed): Promise<void> {
    const chat = this.#chat;
    if (id === chat.session.id) throw new Error('It comes from this session.');
    const sessions = await (await chat.session.extension('knowledge')).sessions();
    if (!id || !(await sessions.has(id))) throw new Error('Its session is not saved in this folder.');
    const excerpt = await sessions.closestIn(id, content);
    chat.show(undefined);
    chat.note(`From session ${shortId(id)}; /resume ${shortId(id)} opens it.\n${excerpt ?? ''}`.trim());
  }
}
