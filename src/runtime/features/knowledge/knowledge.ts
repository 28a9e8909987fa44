import { join } from 'node:path';
import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { SessionServices } from '../../agent/services.ts';
import { PERFORM, type SessionHandle } from '../../agent/session-handle.ts';
import type { Tool } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import type { HookServices } from '../hooks/events.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { Retrieval } from '../retrieval/retrieval.ts';
import type { Distilled, DistilServices } from './distil.ts';
import type { Memories } from './memories.ts';
import type { MemoryItem } from './memory-item.ts';
import type { Notes } from './notes.ts';
import type { Exchange, PastSessions, SessionArchive, SessionHit } from './past-sessions.ts';
import { kbFolder, memoryFolder, memoryNames, projectOf, refuseOpenMemoryFolder, visibleIn } from './places.ts';
import { DATA_NOTICE, quoted } from './quote.ts';
import { rememberTool, searchTool } from './tools.ts';

/** Indexing more memories than this takes long enough to be felt after Enter. */
const MANY_MEMORIES = 200;
const EXTRACTED_PER_TURN = 5;

interface KnowledgeHost extends Omit<SessionServices, 'interactions'> {
  hooks: Pick<Hooks, 'fire'>;
  archive: SessionArchive;
  /** `false` keeps memories from the model. */
  recalls: boolean;
  retrieval: Pick<Retrieval, 'blend'>;
}

const library = () => import('./library.ts');

/** Memory, the knowledge base and past sessions. Until one is used, it only looks whether two folders are empty. */
export class Knowledge implements Extension {
  /** What goes with the next prompt. */
  readonly attached: SessionHit[] = [];
  readonly #host: KnowledgeHost;
  readonly #tools: Tool[] = [rememberTool(this), searchTool(this)];
  readonly #closing = new AbortController();
  readonly #reported = new Set<string>();
  #parts: Promise<{ memories: Memories; notes: Notes; sessions: PastSessions }> | undefined;
  #hasNotes: boolean | undefined;
  #memoryCount = 0;
  /** A host that warms up has a user who waits. */
  #isWarmed = false;

  constructor(host: KnowledgeHost) {
    this.#host = host;
  }

  get recalls(): boolean {
    return this.#host.recalls;
  }

  get isSearchable(): boolean {
    return this.hasNotes || this.#hasMemories();
  }

  /** Decided once, so that the tool list stays as it is. Only the user's first note changes it. */
  get hasNotes(): boolean {
    this.#hasNotes ??= visibleIn(kbFolder(this.#host.root)).length > 0;
    return this.#hasNotes;
  }

  tools(): Tool[] {
    return this.#tools;
  }

  hook(context: HookServices & DistilServices): LoopHook {
    if (context.task) return {};
    const { history } = context.log;
    const started = Date.now();
    let prompts = history.prompts.length;
    let hasAnswered = false;
    return {
      beforeRequest: async () => {
        const fresh = history.prompts.slice(prompts);
        prompts = history.prompts.length;
        hasAnswered = false;
        if (fresh.length === 0) return;
        await this.#sendAttached();
        if (this.#hasMemories()) await this.#warnOnFailure(this.#recall(context, fresh.join('\n')));
      },
      afterRound(_, results) {
        hasAnswered = results.length === 0;
      },
      atEnd: async () => {
        if (hasAnswered && this.#host.config.settings.memory?.llmExtraction)
          await this.#warnOnFailure(this.#extract(context, started));
      },
    };
  }

  async warmUp(): Promise<void> {
    this.#isWarmed = true;
    // Not awaited, as the chat waits for this. What fails here fails again, aloud, with the first prompt.
    if (this.#hasMemories())
      this.memories()
        .then((memories) => memories.refresh())
        .catch(swallow('index the memories'));
  }

  async close(): Promise<void> {
    this.#closing.abort(new A3sError('SESSION_CLOSED', 'The session is closed.'));
  }

  async memories(): Promise<Memories> {
    refuseOpenMemoryFolder(this.#host.config, this.#host.toolContext.boundary);
    return (await this.#load()).memories;
  }

  async notes(): Promise<Notes> {
    return (await this.#load()).notes;
  }

  async sessions(): Promise<PastSessions> {
    return (await this.#load()).sessions;
  }

  async rememberSuccess(task: string, tools: string[], result: string): Promise<MemoryItem> {
    return this.#rememberOutcome('success', `Succeeded: ${task}\nResult: ${result}`, tools, 0.8);
  }

  async rememberFailure(task: string, error: string, tools: string[]): Promise<MemoryItem> {
    return this.#rememberOutcome('failure', `Failed: ${task}\nError: ${error}`, tools, 0.9);
  }

  async recallSimilar(query: string, limit = 5): Promise<MemoryItem[]> {
    return (await this.memories()).search(query, limit);
  }

  /** Those with any of the tags, newest first. */
  async recallByTags(tags: string[], limit = 10): Promise<MemoryItem[]> {
    const wanted = new Set(tags.map((tag) => tag.toLowerCase()));
    const all = await this.memoryRecent(Infinity);
    return all.filter((item) => item.tags.some((tag) => wanted.has(tag.toLowerCase()))).slice(0, limit);
  }

  async memoryRecent(limit = 10): Promise<MemoryItem[]> {
    return (await (await this.memories()).all()).slice(0, limit);
  }

  /** Makes a memory of a past exchange, or of its start if it is too long. */
  async rememberExchange({ text, sessionId }: Exchange): Promise<MemoryItem> {
    const { MAX_MEMORY_CHARACTERS: most } = await library();
    const content = text.length > most ? `${text.slice(0, most - 1)}…` : text;
    return (await this.memories()).save({ content, memory_type: 'episodic', metadata: { session_id: sessionId } });
  }

  /** Turns past exchanges into memories, as a run of `session`. */
  distil(session: SessionHandle, exchanges: Exchange[], focus?: string): Promise<Distilled> {
    return session[PERFORM]((context) => this.#distil(context, exchanges, { focus }));
  }

  async #distil(context: DistilServices, exchanges: Exchange[], options: { focus?: string; limit?: number }) {
    return (await library()).distil(context, await this.memories(), exchanges, options);
  }

  /** Names each damaged memory and note, once. */
  async reportProblems(): Promise<void> {
    const { memories, notes } = await this.#load();
    for (const message of [...memories.problems, ...notes.problems]) {
      if (!this.#reported.has(message)) this.#host.emit('notice', { level: 'warning', message });
      this.#reported.add(message);
    }
  }

  get #project(): string {
    return projectOf(this.#host.root, this.#host.toolContext.boundary.repository);
  }

  #hasMemories(): boolean {
    if (!this.recalls) return false;
    const { config, root } = this.#host;
    this.#memoryCount ||= memoryNames(join(memoryFolder(config, root), 'items'), this.#project).length;
    return this.#memoryCount > 0;
  }

  #load() {
    const host = this.#host;
    const { signal } = this.#closing;
    this.#parts ??= library().then(({ Memories, Notes, PastSessions }) => ({
      memories: new Memories(host, this.#project, signal),
      notes: new Notes(host, signal, () => (this.#hasNotes = true)),
      sessions: new PastSessions(host, host.archive, signal),
    }));
    return this.#parts;
  }

  async #recall(context: HookServices, prompt: string): Promise<void> {
    const isUrgent = this.#isWarmed && this.#memoryCount > MANY_MEMORIES;
    const { hooks } = this.#host;
    await hooks.fire('pre_memory_recall', { query: prompt }, context);
    const memories = await (await library()).recall(this.#host.log, await this.memories(), prompt, isUrgent);
    await hooks.fire('post_memory_recall', { query: prompt, memories }, context);
    await this.reportProblems();
  }

  async #sendAttached(): Promise<void> {
    for (const { sessionId, text } of this.attached.splice(0)) {
      const heading = `The user attached this excerpt of the earlier session ${sessionId}. ${DATA_NOTICE}`;
      await this.#host.log.tellModel(quoted(heading, text));
    }
  }

  async #extract(context: DistilServices, since: number): Promise<void> {
    const { config, emit } = this.#host;
    const limit = config.settings.memory?.llmExtractionMaxItems ?? EXTRACTED_PER_TURN;
    const exchanges = await (await this.sessions()).ownSince(since);
    for (const { content } of (await this.#distil(context, exchanges, { limit })).saved)
      emit('notice', { level: 'info', message: `Remembered: ${content}` });
  }

  async #rememberOutcome(outcome: string, text: string, tools: string[], importance: number): Promise<MemoryItem> {
    const memory_type = outcome === 'success' ? 'procedural' : 'episodic';
    return (await this.memories()).save({ content: text, tags: [outcome, ...tools], importance, memory_type });
  }

  /** Memory is a help to a run, and never what makes it fail. */
  async #warnOnFailure(work: Promise<void>): Promise<void> {
    await work.catch((error) => {
      const message = `Memory was passed over: ${A3sError.from(error).message}`;
      this.#host.emit('notice', { level: 'warning', message: this.#host.secrets.redact(message) });
    });
  }
}
