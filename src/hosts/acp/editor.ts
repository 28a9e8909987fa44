import { relative, resolve } from 'node:path';
import type {
  AgentContext,
  ClientCapabilities,
  ElicitationSchema,
  PermissionOption,
  ReadTextFileResponse,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { withTimeout } from '../../runtime/base/async/timeout.ts';
import { contains, realLocation } from '../../runtime/base/fs/paths.ts';
import { logSwallowed, swallow } from '../../runtime/base/logger.ts';
import { fenced } from '../../text/markdown.ts';
import { plain } from '../../text/sanitize.ts';

/** Some plug-ins never answer a request that fails. */
const FILE_TIMEOUT_MS = 3000;

type ChunkKind = 'agent_message_chunk' | 'agent_thought_chunk';

export interface Option<Value> extends Omit<PermissionOption, 'optionId'> {
  optionId: Value;
}

/** The editor, as one session speaks to it. Everything arrives in the order in which it is said. */
export class Editor {
  readonly #client: AgentContext;
  readonly #capabilities: ClientCapabilities;
  readonly #sessionId: string;
  readonly #cwd: string;
  #unsent: { kind: ChunkKind; text: string } | undefined;
  #isMidMessage = false;
  #gap = '';
  #hasWriteFailed = false;

  constructor(client: AgentContext, capabilities: ClientCapabilities, sessionId: string, cwd: string) {
    this.#client = client;
    this.#capabilities = capabilities;
    this.#sessionId = sessionId;
    this.#cwd = cwd;
  }

  get showsForms(): boolean {
    return Boolean(this.#capabilities.elicitation?.form);
  }

  get sharesBuffers(): boolean {
    return Boolean(this.#capabilities.fs?.readTextFile);
  }

  /** The text that the editor has of a real path. It is asked only about its own folder. */
  async read(path: string): Promise<string | undefined> {
    if (!contains(realLocation(this.#cwd), path)) return undefined;
    const response = await withTimeout<ReadTextFileResponse>(FILE_TIMEOUT_MS, () =>
      this.#client.request('fs/read_text_file', this.#fileParams(path)),
    ).catch(swallow("read the editor's buffer"));
    return typeof response?.content === 'string' ? response.content : undefined;
  }

  async write(path: string, content: string): Promise<void> {
    if (!this.#capabilities.fs?.writeTextFile || this.#hasWriteFailed) return;
    await withTimeout(FILE_TIMEOUT_MS, () =>
      this.#client.request('fs/write_text_file', { ...this.#fileParams(path), content }),
    ).catch((error) => {
      this.#hasWriteFailed = true;
      logSwallowed("write the editor's buffer", error);
    });
  }

  #fileParams(path: string) {
    return { sessionId: this.#sessionId, path: this.pathOf(relative(realLocation(this.#cwd), path)) };
  }

  /** A workspace path as the editor knows it, which may be through a link. */
  pathOf(path: string): string {
    return resolve(this.#cwd, path);
  }

  update(update: SessionUpdate): void {
    this.flush();
    if (['tool_call', 'user_message_chunk'].includes(update.sessionUpdate)) this.endMessage();
    // It fails only once the connection has closed, which ends the session.
    this.#client.notify('session/update', { sessionId: this.#sessionId, update }).catch(swallow('update the editor'));
  }

  /** The pieces that one read from the model holds go out as one message. */
  stream(kind: ChunkKind, text: string): void {
    if (this.#unsent?.kind !== kind) {
      this.flush();
      this.#unsent = { kind, text: '' };
      setImmediate(() => this.flush());
    }
    if (kind === 'agent_message_chunk') {
      this.#unsent.text += this.#gap;
      this.#gap = '';
      this.#isMidMessage = true;
    }
    this.#unsent.text += text;
  }

  flush(): void {
    const unsent = this.#unsent;
    this.#unsent = undefined;
    if (unsent) this.update({ sessionUpdate: unsent.kind, content: { type: 'text', text: unsent.text } });
  }

  /** Editors join chunks, so text that follows text needs a gap. */
  endParagraph(): void {
    if (this.#isMidMessage) this.#gap = '\n\n';
  }

  /** What comes next starts a message of its own in the editor. */
  endMessage(): void {
    this.#gap = '';
    this.#isMidMessage = false;
  }

  /** Words of a3s's own, set apart from the model's. They may quote anything, so they are not read as Markdown. */
  say(text: string): void {
    this.endParagraph();
    this.stream('agent_message_chunk', fenced(text));
    this.endParagraph();
  }

  notice(severity: 'info' | 'warning', message: string): void {
    if (!this.#capabilities.session?.notices) return this.say(message);
    const [title = '', ...rest] = plain(message).split('\n');
    this.update({ sessionUpdate: 'notice', severity, title, description: rest.join('\n') || undefined });
  }

  /** Gives `undefined` if the user cancelled the turn. It rejects on an answer that was not offered. */
  async choose<Value extends string>(
    toolCall: ToolCallUpdate,
    options: Option<Value>[],
    signal: AbortSignal,
  ): Promise<Value | undefined> {
    this.flush();
    const { outcome } = await this.#client.request(
      'session/request_permission',
      { sessionId: this.#sessionId, toolCall, options },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    if (outcome.outcome === 'cancelled') return undefined;
    const chosen = options.find(({ optionId }) => optionId === outcome.optionId);
    if (!chosen) throw new Error('It chose an option that was not offered.');
    return chosen.optionId;
  }

  /** Gives nothing if the user declined. */
  async fillIn(message: string, requestedSchema: ElicitationSchema, signal: AbortSignal) {
    this.flush();
    const response = await this.#client.request(
      'elicitation/create',
      { mode: 'form', sessionId: this.#sessionId, message, requestedSchema },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    return ((response.action === 'accept' && response.content) || {}) as Record<string, unknown>;
  }
}
