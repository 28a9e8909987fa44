import type { ControlReceipt, Mode } from '../runtime/index.ts';
import type { Chat } from './chat.ts';
import { reviewPlan } from './plan-review.ts';
import { type Draft, joinDrafts } from './prompt/draft.ts';
import { promptOf, researchQueryIn, shellCommandIn } from './prompt/parse-draft.ts';

/** After work this long, the user is probably looking elsewhere. */
const NOTIFY_AFTER_MS = 10_000;

/** What a prompt does to a running turn: wait for it, join it, or stop it. */
export type Delivery = 'queue' | 'steer' | 'interrupt';

export interface Waiting {
  draft: Draft;
  /** The mode that it was typed in. */
  mode: Mode;
}

/** Does one thing at a time with the session, and holds what waits. */
export class Turns {
  /** When the present work began, if there is any. */
  busySince: number | undefined;
  /** The mode that the user has chosen. A queued prompt may run in an earlier one. */
  mode: Mode;
  /** The work is an ordinary prompt's turn, which its log alone is enough to go on with. */
  isResumable = false;
  readonly queue: Waiting[] = [];
  readonly #chat: Chat;
  readonly #idleJobs: (() => Promise<unknown>)[] = [];
  #steered: (Waiting & { receipt: ControlReceipt })[] = [];
  #sendsNextAtOnce = false;
  /** A list that was open as a turn began can start a second job. Only the end of the last one is the end of work. */
  #jobs = 0;

  constructor(chat: Chat) {
    this.#chat = chat;
    this.mode = chat.session.settings.mode;
  }

  /** Prompts that the running turn will take up at its next model call. */
  get steering(): Waiting[] {
    return this.#steered.filter(({ receipt }) => receipt.state !== 'applied');
  }

  add(draft: Draft, delivery: Delivery): void {
    const waiting = { draft, mode: this.mode };
    const isBusy = this.busySince !== undefined;
    if (isBusy && delivery === 'steer' && !shellCommandIn(draft) && !researchQueryIn(draft))
      return void this.#steer(waiting);
    this.queue[delivery === 'interrupt' ? 'unshift' : 'push'](waiting);
    if (!isBusy) this.#next();
    else if (delivery === 'interrupt') {
      this.#sendsNextAtOnce = true;
      this.#chat.interrupt();
    }
  }

  /** Goes on with a run that another process began. */
  resume(runId: string): void {
    this.isResumable = true;
    this.work(() => this.#chat.session.resumeRun(runId));
  }

  /** Goes on in accept mode, and so do the prompts that were typed in default mode. */
  accept(): void {
    for (const chosen of [this, ...this.queue, ...this.#steered]) if (chosen.mode === 'default') chosen.mode = 'accept';
    this.#chat.session.acceptEdits();
  }

  /** Takes a prompt out of the queue, unless it has been sent meanwhile. */
  withdraw(waiting: Waiting): boolean {
    const index = this.queue.indexOf(waiting);
    return index >= 0 && this.queue.splice(index, 1).length > 0;
  }

  /** Runs `job` as work now, or else as soon as the turn has ended, ahead of queued prompts. */
  whenIdle(job: () => Promise<unknown>): void {
    this.#idleJobs.push(job);
    if (this.busySince === undefined) this.#next();
  }

  /** If `job` fails, whatever waits is handed back and not sent. */
  async work(job: () => Promise<unknown>): Promise<void> {
    const chat = this.#chat;
    const started = this.busySince ?? Date.now();
    this.busySince = started;
    this.#jobs++;
    const succeeded = await chat.attempt(() => Promise.all([job(), chat.scrollback.loadMarkdown()]));
    if (--this.#jobs > 0) return;
    this.busySince = undefined;
    this.isResumable = false;
    chat.view = { ...chat.view, activity: undefined };
    // Steering that came too late for the turn is the next prompt.
    this.queue.splice(this.#sendsNextAtOnce ? 1 : 0, 0, ...this.steering);
    this.#steered = [];
    if (!succeeded && !this.#sendsNextAtOnce && this.queue.length > 0)
      chat.draft = joinDrafts([...this.queue.splice(0).map(({ draft }) => draft), chat.draft]);
    this.#sendsNextAtOnce = false;
    this.#next();
    if (this.busySince === undefined && Date.now() - started >= NOTIFY_AFTER_MS)
      chat.surface.notify('a3s has finished');
    chat.changes.refresh();
    chat.redraw();
  }

  /** Lets queued prompts go ahead of the next step of long work, each in its own mode. */
  async drain(): Promise<void> {
    const { session } = this.#chat;
    const [temporary, chosen] = [session.settings.mode, this.mode];
    for (let next = this.queue.shift(); next; next = this.queue.shift()) {
      if (next.mode !== session.settings.mode) session.setMode(next.mode);
      await this.#run(next);
    }
    const mode = this.mode === chosen ? temporary : this.mode;
    if (mode !== session.settings.mode) session.setMode(mode);
  }

  async #steer(waiting: Waiting): Promise<void> {
    const chat = this.#chat;
    const accepted = await chat.attempt(async () => {
      this.#steered.push({ ...waiting, receipt: await chat.session.steer(promptOf(waiting.draft, chat)) });
    });
    if (!accepted) chat.draft = joinDrafts([waiting.draft, chat.draft]);
  }

  #next(): void {
    const job = this.#idleJobs.shift();
    if (job) return void this.work(job);
    const { session } = this.#chat;
    const next = this.queue.shift();
    const mode = next?.mode ?? this.mode;
    if (mode !== session.settings.mode) session.setMode(mode);
    if (!next) return;
    this.isResumable = !shellCommandIn(next.draft) && !researchQueryIn(next.draft);
    this.work(() => this.#run(next));
  }

  #run(waiting: Waiting): Promise<unknown> {
    const shell = shellCommandIn(waiting.draft);
    return shell ? this.#chat.session.shell(shell.command, { share: shell.share }) : this.#send(waiting);
  }

  async #send(waiting: Waiting): Promise<void> {
    const chat = this.#chat;
    const { session } = chat;
    let answered = false;
    const unsubscribe = session.subscribe(({ type, payload }) => {
      answered ||= type === 'turn_end' || (type === 'error' && payload.code === 'CANCELLED');
    });
    try {
      const query = researchQueryIn(waiting.draft);
      if (query) return await chat.features.research(chat, query);
      const { text } = await session.send(promptOf(waiting.draft, chat));
      const isLast = this.queue.length + this.steering.length === 0;
      if (session.settings.mode === 'plan' && text.trim() && isLast) reviewPlan(chat);
    } catch (error) {
      if (!answered) this.queue.unshift(waiting);
      throw error;
    } finally {
      unsubscribe();
    }
  }
}
