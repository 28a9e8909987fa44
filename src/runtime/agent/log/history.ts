import { callsIn, replaceImages, textIn, textPart } from '../../protocol/content.ts';
import { type Entry, type ModelChoice, NEVER_MASKED, type Rewrite } from '../../protocol/entries.ts';
import type { Message, PlanStep, ToolCall, ToolDetails, UserMessage } from '../../protocol/messages.ts';
import { addSpending, NOTHING_SPENT } from '../../protocol/spending.ts';
import { Progress } from './progress.ts';

const MASK = '[Old output is hidden to save room. Run the call again if you need it.]';
const WORTH_MASKING = 200;

/** Everything that is derived from a session's entries, live and on resume alike. */
export class History extends Progress {
  /** What the model is sent. */
  messages: Message[] = [];
  workspace: string | undefined;
  header: (Entry & { type: 'session' }) | undefined;
  choice: ModelChoice | undefined;
  title: string | undefined;
  spent = NOTHING_SPENT;
  plan: PlanStep[] = [];
  omittedTools: string[] | undefined;
  /** The user's own words, which outlive every summary. */
  readonly prompts: string[] = [];
  readonly changedFiles = new Set<string>();
  readonly seen = new Map<string, string>();
  readonly callIds = new Set<string>();
  readonly openCalls = new Map<string, ToolCall>();
  /** Files that came with a prompt, and are withdrawn with it. */
  readonly #attached = new WeakSet<Message>();

  override apply(entry: Entry): void {
    super.apply(entry);
    if (entry.type === 'session') {
      this.header = entry;
      this.workspace = entry.workspace;
    } else if (entry.type === 'settings') this.choice = entry;
    else if (entry.type === 'title') this.title = entry.title;
    else if (entry.type === 'spent') this.spent = addSpending(this.spent, entry);
    else if (entry.type === 'message') {
      this.#add(entry.message);
      this.omittedTools ??= entry.omittedTools;
      if (entry.call) this.#attached.add(entry.message);
      this.#noteDetails(entry.message.role === 'tool' ? entry.message.details : entry.call?.details);
    } else if (entry.type === 'rewrite') {
      if (entry.kind === 'summary') this.spent = addSpending(this.spent, entry);
      this.messages = rewritten(this.messages, entry);
    } else if (entry.type === 'run_end' && entry.error?.prompt_withdrawn) {
      const at = this.messages.findLastIndex(isPrompt);
      this.messages = this.messages.filter(
        (message, n) => at < 0 || n < at || (n > at && !this.#attached.has(message)),
      );
      this.prompts.pop();
    }
  }

  /** Starts from messages that no entry holds. */
  seed(messages: Message[]): void {
    for (const message of messages) this.#add(message);
    this.openCalls.clear();
  }

  /** The text of the latest pinned context on a topic. */
  topic(name: string): string | undefined {
    const message = this.messages.findLast((each) => each.role === 'user' && each.topic === name);
    return message && textIn(message);
  }

  #add(message: Message): void {
    this.messages.push(message);
    if (message.role === 'assistant') {
      this.spent = addSpending(this.spent, message);
      for (const call of callsIn(message)) {
        this.callIds.add(call.id);
        this.openCalls.set(call.id, call);
      }
    } else if (message.role === 'tool') this.openCalls.delete(message.callId);
    else if (isPrompt(message)) this.prompts.push(textIn(message));
  }

  #noteDetails({ seen = {}, diffs = [], plan }: ToolDetails = {}): void {
    this.plan = plan ?? this.plan;
    for (const { path } of diffs) this.changedFiles.add(path);
    for (const [path, digest] of Object.entries(seen)) {
      if (digest) this.seen.set(path, digest);
      else this.seen.delete(path);
    }
  }
}

export const isPrompt = (message: Message): boolean => message.role === 'user' && !message.origin;
export const isPinned = (message: Message): message is UserMessage & { topic: string } =>
  message.role === 'user' && Boolean(message.topic);

export function rewritten(messages: Message[], rewrite: Rewrite): Message[] {
  const result =
    rewrite.kind === 'summary' ? summarised(messages, rewrite) : messages.map((_, n) => revised(messages, n, rewrite));
  return result.map((message) =>
    message.role === 'assistant' && !message.rebased ? { ...message, rebased: true } : message,
  );
}

function revised(messages: Message[], index: number, rewrite: Rewrite): Message {
  const message = messages[index] as Message;
  if (rewrite.kind === 'drop_images') return replaceImages(message, '[An image is left out: the server refused it.]');
  if (rewrite.kind === 'drop_reasoning' && message.role === 'assistant') {
    return { ...message, content: message.content.filter((part) => part.type !== 'reasoning') };
  }
  if (rewrite.kind !== 'mask' || message.role !== 'tool' || NEVER_MASKED.test(message.name)) return message;
  const isLarge = message.content.some((part) => part.type === 'image' || part.text.length > WORTH_MASKING);
  return isLarge && index < messages.length - rewrite.keep
    ? { ...message, content: [textPart(MASK)], details: undefined }
    : message;
}

function summarised(messages: Message[], { keep, summary }: Rewrite & { kind: 'summary' }): Message[] {
  const cut = Math.max(0, messages.length - keep);
  const pinned = new Map(
    messages
      .slice(0, cut)
      .filter(isPinned)
      .map((message) => [message.topic, message]),
  );
  return [
    ...pinned.values(),
    { role: 'user', origin: 'summary', content: [textPart(summary)] },
    ...messages.slice(cut),
  ];
}
