import { swallow } from '../../runtime/base/logger.ts';
import { A3sError } from '../../runtime/index.ts';
import { Conversation, type Setting } from './conversation.ts';
import { Refusal } from './protocol.ts';

interface Slot {
  opening: Promise<Conversation>;
  conversation?: Conversation;
  requests: number;
}

const isBusy = ({ requests, conversation }: Slot): boolean => requests > 0 || conversation?.isRunning === true;

/** Keeps a bounded number of conversations open. The one that has been idle longest makes room, and can be opened again. */
export class ConversationPool {
  readonly #setting: Setting;
  readonly #capacity: number;
  /** The least recently used first. */
  readonly #slots = new Map<string, Slot>();
  readonly #closing = new Map<string, Promise<void>>();

  constructor(setting: Setting, capacity: number) {
    this.#setting = setting;
    this.#capacity = capacity;
  }

  /** The runs under way, and the sessions that are being opened for one. */
  get running(): number {
    return [...this.#slots.values()].filter(({ conversation }) => !conversation || conversation.isRunning).length;
  }

  /** Only with `creates` may the session be new. */
  async use<T>(sessionId: string, creates: boolean, work: (conversation: Conversation) => Promise<T>): Promise<T> {
    if (!creates && !this.#slots.has(sessionId) && !(await this.#isStored(sessionId)))
      throw new A3sError('SESSION_NOT_FOUND', 'There is no such session.', 'Start a run in it first.');
    const slot = this.#slots.get(sessionId) ?? this.#open(sessionId);
    this.#slots.delete(sessionId);
    this.#slots.set(sessionId, slot);
    slot.requests++;
    try {
      slot.conversation = await slot.opening;
      return await work(slot.conversation);
    } finally {
      slot.requests--;
    }
  }

  /** Cancels the runs. Their events and patches can still be read. */
  async cancelAll(reason: string): Promise<void> {
    const cancel = async ({ opening }: Slot) => (await opening).cancel(reason);
    await Promise.allSettled([...this.#slots.values()].map(cancel));
  }

  async close(): Promise<void> {
    for (const [sessionId, slot] of this.#slots) this.#close(sessionId, slot);
    await Promise.all(this.#closing.values());
  }

  #open(sessionId: string): Slot {
    const room = this.#slots.size >= this.#capacity && this.#evict();
    const opening = Promise.all([room, this.#closing.get(sessionId)]).then(async () =>
      Conversation.open(this.#setting, sessionId, await this.#isStored(sessionId)),
    );
    opening.catch(() => this.#slots.get(sessionId)?.opening === opening && this.#slots.delete(sessionId));
    return { opening, requests: 0 };
  }

  #evict(): Promise<void> {
    const idle = [...this.#slots].find(([, slot]) => !isBusy(slot));
    if (idle) return this.#close(...idle);
    throw new Refusal('too_many_runs', `The limit of ${this.#capacity} runs at once is reached.`, 'Try again soon.');
  }

  #close(sessionId: string, { opening }: Slot): Promise<void> {
    this.#slots.delete(sessionId);
    const closing = opening
      .then((conversation) => conversation.close())
      .catch(swallow('close a session of the service'))
      .finally(() => this.#closing.delete(sessionId));
    this.#closing.set(sessionId, closing);
    return closing;
  }

  async #isStored(sessionId: string): Promise<boolean> {
    const { sessionStore, projectKey } = this.#setting.options;
    return (await sessionStore.load({ projectKey, sessionId })) !== null;
  }
}
