import type {
  ContentBlock,
  LoadSessionResponse,
  McpServer,
  PromptResponse,
  SetSessionConfigOptionResponse,
  StopReason,
} from '@agentclientprotocol/sdk';
import { Mutex } from '../../runtime/base/async/mutex.ts';
import { firstLine } from '../../runtime/base/strings.ts';
import {
  A3sError,
  type Agent,
  type Effort,
  type EventEnvelopeV1,
  type McpServerSettings,
  type Mode,
  type Session,
  type Verification,
} from '../../runtime/index.ts';
import { availableCommands, runCommand } from './commands.ts';
import type { Editor } from './editor.ts';
import type { OpenedSession } from './host.ts';
import { promptOf } from './prompt.ts';
import { Requests } from './requests.ts';
import { configOptionsOf, modesOf } from './settings.ts';
import { Updates } from './updates.ts';

const MAX_TITLE = 100;

/** A session that an editor has open. */
export class Thread {
  readonly #agent: Agent;
  readonly #close: () => Promise<void>;
  readonly #session: Session;
  readonly #editor: Editor;
  /** An editor may send the next prompt, or pick a model, before the turn has ended. */
  readonly #turns = new Mutex();
  /** Held for the first reply, as an editor may drop what comes before it has drawn the thread. */
  readonly #warnings: string[];
  #updates: Updates;
  #cancellation = new AbortController();
  #models: string[];
  #isPrompted = false;
  #verification: Verification | undefined;

  constructor({ agent, session, warnings, close }: OpenedSession, editor: Editor) {
    this.#agent = agent;
    this.#close = close;
    this.#session = session;
    this.#editor = editor;
    this.#updates = new Updates(editor);
    this.#warnings = warnings;
    this.#models = agent.models;
    const requests = new Requests(session, editor);
    session.subscribe((event) => {
      this.#follow(event);
      requests.onEvent(event);
    });
  }

  get id(): string {
    return this.#session.id;
  }

  /** They start in the background. One that fails is reported as any other. */
  async addServers(servers: McpServer[]): Promise<void> {
    if (servers.length === 0) return;
    const mcp = await this.#session.extension('mcp');
    for (const server of servers) mcp.add(server.name, settingsOf(server)).catch(this.#warn);
  }

  async replay(): Promise<void> {
    this.#updates = new Updates(this.#editor, await this.#session.replay());
    this.#editor.flush();
  }

  /** Gives the pickers. What takes time follows the answer. */
  greet(): LoadSessionResponse {
    setImmediate(() => this.#prepare().catch(this.#warn));
    return { modes: modesOf(this.#session), ...this.#pickers };
  }

  prompt(blocks: ContentBlock[], request: AbortSignal): Promise<PromptResponse> {
    const signal = AbortSignal.any([request, this.#cancellation.signal]);
    return this.#turns.run(async () => {
      const interrupt = () => this.#session.cancel().catch(this.#warn);
      signal.addEventListener('abort', interrupt);
      this.#verification = undefined;
      this.#isPrompted = true;
      this.#editor.endMessage();
      for (const warning of this.#warnings.splice(0)) this.#editor.say(warning);
      try {
        const stopReason = await this.#play(blocks, signal);
        return { stopReason, _meta: { a3s: { verification: this.#verification } } };
      } finally {
        signal.removeEventListener('abort', interrupt);
        this.#editor.flush();
      }
    });
  }

  /** Ends the turn, and the prompts that wait for it. */
  cancel(): void {
    this.#cancellation.abort();
    this.#cancellation = new AbortController();
  }

  /** A mode holds from the next call; a model or an effort, from the next turn. */
  async choose(setting: string, value: string): Promise<SetSessionConfigOptionResponse> {
    const session = this.#session;
    if (setting === 'mode') session.setMode(value as Mode);
    else if (setting === 'model') await this.#turns.run(() => session.setModel(value));
    else if (setting === 'effort') await this.#turns.run(() => session.setEffort(value as Effort));
    else throw new A3sError('INVALID_ARGUMENT', `There is no setting ${setting}.`, 'Choose mode, model or effort.');
    return this.#pickers;
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#close();
  }

  get #pickers(): SetSessionConfigOptionResponse {
    return { configOptions: configOptionsOf(this.#session, this.#models) };
  }

  async #play(blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
    const session = this.#session;
    const editor = this.#editor;
    try {
      const prompt = await promptOf(blocks);
      signal.throwIfAborted();
      if (await runCommand(prompt.text, { session, editor, signal })) return 'end_turn';
      signal.throwIfAborted();
      if (!session.isSaved && prompt.text.trim()) {
        const title = firstLine(this.#agent.redact(prompt.text), MAX_TITLE);
        editor.update({ sessionUpdate: 'session_info_update', title });
      }
      if (editor.sharesBuffers) await (await session.extension('buffers')).attach(editor);
      signal.throwIfAborted();
      await session.send(prompt);
      return 'end_turn';
    } catch (error) {
      const { code, explanation } = A3sError.from(error);
      if (signal.aborted || code === 'CANCELLED') return 'cancelled';
      if (code !== 'LIMIT_REACHED') throw error;
      editor.say(explanation);
      return 'max_turn_requests';
    }
  }

  #follow(event: EventEnvelopeV1): void {
    const { type, payload } = event;
    if (type === 'agent_end' || type === 'error') this.#verification = payload.verification_summary;
    if (type === 'agent_mode_changed') {
      this.#editor.update({ sessionUpdate: 'current_mode_update', currentModeId: payload.mode });
      this.#editor.update({ sessionUpdate: 'config_option_update', ...this.#pickers });
    }
    if (type === 'notice' && !this.#isPrompted) this.#warnings.push(payload.message);
    else this.#updates.onEvent(event);
  }

  async #prepare(): Promise<void> {
    const session = this.#session;
    const editor = this.#editor;
    editor.update({ sessionUpdate: 'available_commands_update', availableCommands: await availableCommands(session) });
    await (await session.extension('mcp')).start();
    await session.warmUp();
    await this.#agent.discoverModels(({ provider, models }) => {
      const found = models.map(({ id }) => `${provider}/${id}`).filter((ref) => !this.#models.includes(ref));
      this.#models = [...this.#models, ...found];
      if (found.length > 0) editor.update({ sessionUpdate: 'config_option_update', ...this.#pickers });
    });
  }

  readonly #warn = (error: unknown): void => void this.#warnings.push(A3sError.from(error).explanation);
}

function settingsOf(server: McpServer): McpServerSettings {
  const table = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  if ('url' in server) return { transport: server.type, url: server.url, headers: table(server.headers) };
  return { command: server.command, args: server.args, env: table(server.env) };
}
