import { EventEmitter, on } from 'node:events';
import manifest from '../../../package.json' with { type: 'json' };
import type { Integer } from '../../runtime/base/integer.ts';
import {
  type AgentRelease,
  AgentReleaseManifest,
  type ReleaseCompatibility,
} from '../../runtime/features/release/manifest.ts';
import {
  A3sError,
  Agent,
  type AgentOptions,
  activeSessions,
  answerSession,
  type BackgroundOptions,
  bindCognitivePackage,
  CONTEXT_EFFICIENT,
  type CognitivePackageBinding,
  type CognitivePassage,
  checkConfig,
  citeDocument,
  deleteSession,
  type EventEnvelopeV1,
  type EventPayloads,
  ensureMoli,
  type GivenMessage,
  Harness,
  type HarnessRecipe,
  loadImage,
  type Message,
  moliRuntimeInfo,
  type Prompt,
  type QueryOptions,
  query,
  type ResumeOptions,
  type RunOptions,
  readSession,
  research,
  review,
  runInBackground,
  type SdkCapability,
  type Session,
  type SessionKey,
  type SessionListing,
  type SessionOptions,
  type SessionStore,
  type SessionSummary,
  sdkCapabilities,
  sdkCapabilitiesSchema,
  stopSession,
  summariseSessions,
  type ToolResultTransformPolicy,
} from '../../runtime/index.ts';
import { PROTOCOL_VERSION, type WireCode } from './frames.ts';
import type { MAKERS } from './object-cache.ts';
import { OPERATIONS } from './schema.ts';
import { GRAPH_OPERATIONS } from './state-graph.ts';

/**
 * The one source of the bridge's operations, and of both clients. Every public member of `Agent` and `Session` is an
 * operation, with the parameters and the result that its type gives it. This file lists only the exceptions.
 */
export interface Api {
  agent: Agent;
  session: Session;
  adapted: typeof ADAPTED;
  makers: typeof MAKERS;
  events: EventPayloads;
  eventMetadata: EventEnvelopeV1['metadata'];
  errorCodes: WireCode;
}

/** Members, and fields of any type, that pass in-process objects. `npm run generate` refuses one that could cross. */
export const OMITTED: Record<string, string> = {
  'Agent.config': 'It is the parsed config, with the model keys.',
  'Session.extension': 'It gives the live extension objects.',
  'Session.interruptibly': 'It takes a function that must run at once. The bridge cancels requests with it.',
};

/** Types that look like data, and still must not leave the process. */
export const IN_PROCESS = ['Config'];

/** Types that cross with their own field names, as objects of anything: they are a stored format. */
export const VERBATIM = ['Entry'];

/** Streams that make nothing until they are asked for it, and so can wait for a slow reader. */
export const PAUSABLE = ['files'];

/** Operations whose name is not the member's, in snake_case after `agent_` or `session_`. */
export const OPERATION_NAMES: Record<string, string> = {
  'Bridge.createAgent': 'agent_create',
  'Bridge.handshake': 'sdk_capabilities',
  'Agent.session': 'session_create',
  'Agent.sessionAsync': 'session_create_async',
  'Agent.resumeSession': 'session_resume',
  'Agent.forkSession': 'session_fork',
};

/** Callbacks whose method is not the name of their field or parameter. */
export const CALLBACK_METHODS: Record<string, string> = {
  'Session.pipeline(stages)': 'pipeline_stage',
  'HookCallbackMatcher.hooks': 'query_hook',
  'ContextProvider.query': 'context_query',
};

/** What a callback is given where no `timeout_ms` stands beside it. Others may take as long as they like. */
export const CALLBACK_TIMEOUTS_MS: Record<string, number> = {
  hook: 30_000,
  check_before_llm: 5_000,
  record_after_llm: 5_000,
  check_before_tool: 5_000,
};

export interface Handshake {
  protocolVersion: Integer;
  eventProtocolVersion: Integer;
  /** Of a3s. */
  version: string;
  operations: string[];
  /** Of `capabilities`. */
  schema: string;
  capabilities: SdkCapability[];
}

export interface PlainMessage {
  role: 'user' | 'assistant';
  content: string;
}

export interface SendOptions extends RunOptions {
  /** Runs on these messages, and leaves the conversation as it was. It goes with no other option. */
  history?: Message[] | PlainMessage[];
}

function historyOr({ history, ...options }: SendOptions = {}): GivenMessage[] | RunOptions {
  if (!history || Object.keys(options).length === 0) return history ?? options;
  throw new A3sError('INVALID_ARGUMENT', 'options.history goes with no other option.');
}

export interface OneCallOptions extends Omit<QueryOptions, 'config' | 'abortController'> {
  /** ACL text or the path of an `.acl` file. By default it is discovered from `cwd`. */
  config?: string;
}

export interface CheckedRelease {
  identity: string;
  release: AgentRelease;
}

const CONTROLS = ['callback_response', 'request_cancel', 'stream_credit'];

/** Operations that take the place of a member, or that Node has as something else. The receiver comes first. */
export const ADAPTED = {
  bridge: {
    /** The versions, the operations and the capabilities of this bridge. */
    handshake: (): Handshake => ({
      protocolVersion: PROTOCOL_VERSION,
      eventProtocolVersion: 1,
      version: manifest.version,
      operations: [...OPERATIONS.keys(), ...CONTROLS],
      schema: sdkCapabilitiesSchema(),
      capabilities: sdkCapabilities(),
    }),
    /** The source is ACL text or the path of an `.acl` file. Without one, config is discovered. */
    createAgent: (configSource?: string, options?: AgentOptions) => Agent.create(configSource, options),
    /** One prompt in one call. A run that fails ends in a `result` that says so. */
    query(prompt: Prompt, signal: AbortSignal, options?: OneCallOptions) {
      const abortController = new AbortController();
      signal.addEventListener('abort', () => abortController.abort());
      return query({ prompt, options: { ...options, abortController } });
    },
    /** Checks a recipe for the option `harness`, and fills in its parts. */
    composeHarness: (recipe?: HarnessRecipe) => Harness.compose(recipe),
    /** The preset for the option `tool_result_transform_policy` that spends the least context. */
    contextEfficient: (): ToolResultTransformPolicy => CONTEXT_EFFICIENT,
    /** Reads an image for a prompt, refusing any that a provider would. */
    loadImage: (path: string) => loadImage(path),
    /** The binding of a folder of Markdown as it is now, for the option `cognitive_context`. */
    bindCognitivePackage,
    /** For a provider of your own: ties a passage to the version of the package that it was read from. */
    citeDocument: (binding: CognitivePackageBinding, passage: CognitivePassage) => citeDocument(binding, passage),
    /** Reads a stored session without opening it. */
    readSession: (store: SessionStore, key: SessionKey) => readSession(store, key),
    /** Removes a stored session with its undo history, unless it is open. */
    deleteSession: (store: SessionStore, key: SessionKey) => deleteSession(store, key),
    /** Runs a prompt in a process that outlives the bridge. Gives the session's id once the prompt is saved. */
    runInBackground: (prompt: Prompt, options?: BackgroundOptions) => runInBackground(prompt, options),
    /** The sessions of the `a3s` command on this machine that are running, waiting or newly finished. */
    activeSessions: () => activeSessions(),
    /** Answers the approval that a background session waits for. */
    answerSession: (id: string, toolId: string, approved: boolean, reason?: string) =>
      answerSession(id, toolId, approved, reason),
    /** Ends an active session's run and its process. Gives false if the run had ended. */
    stopSession: (id: string) => stopSession(id),
    /** The sessions that a store holds. */
    storedSessions: async (store: SessionStore, projectKey = '') => (await store.listSessions?.(projectKey)) ?? [],
    /** The first prompt and the length of each of those. */
    async summariseSessions(store: SessionStore, listings: SessionListing[], projectKey?: string) {
      let latest: SessionSummary[] = [];
      for await (const summaries of summariseSessions(store, listings, projectKey)) latest = summaries;
      return latest;
    },
    /** Which headless browser a3s would use. It downloads nothing. */
    moliRuntimeInfo,
    /** The path of a working headless browser. Where there is none, it installs the managed one. */
    ensureMoli,
    /** Checks the text of a release manifest, and, given a runtime, that the release can run on it. */
    checkRelease(source: string, runtime?: ReleaseCompatibility): CheckedRelease {
      const manifest = AgentReleaseManifest.parse(source);
      if (runtime) manifest.verifyCompatibility(runtime);
      return { identity: manifest.identity(), release: manifest.release };
    },
    /** The first mistake in the text of a config, if it has one. `path` only names it. */
    checkConfig: (path: string, text: string) => checkConfig(path, text),
  },
  agent: {
    /** Starts a session in a folder. */
    session: (agent: Agent, workspace: string, options?: SessionOptions) => agent.sessionAsync(workspace, options),
    resumeSession: (agent: Agent, persistedSessionId: string, options: ResumeOptions) =>
      agent.resumeSession(persistedSessionId, options),
    forkSession: (agent: Agent, persistedSessionId: string, options: ResumeOptions) =>
      agent.forkSession(persistedSessionId, options),
  },
  session: {
    send: (session: Session, prompt: Prompt, options?: SendOptions) => session.send(prompt, historyOr(options)),
    stream: (session: Session, prompt: Prompt, options?: SendOptions) => session.stream(prompt, historyOr(options)),
    /** Every event from now on, until the stream or the session is closed. */
    subscribe(session: Session, signal: AbortSignal): AsyncIterable<EventEnvelopeV1> {
      const relay = new EventEmitter();
      const events = on(relay, 'event', { close: ['close'] });
      const unsubscribe = session.subscribe((event) => relay.emit('event', event));
      signal.addEventListener('abort', () => {
        unsubscribe();
        relay.emit('close');
      });
      return (async function* () {
        for await (const [event] of events) yield event as EventEnvelopeV1;
      })();
    },
    ...GRAPH_OPERATIONS,
    /** Runs DeepResearch, and writes its report. */
    research,
    /** Has a read-only subagent review the uncommitted change, or all since `base`. */
    review,
  },
};
