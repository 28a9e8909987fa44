import type { Extension } from '../agent/extension.ts';
import { EXTENSION } from '../agent/session-handle.ts';
import { cannotCross, placementOf } from '../backends/fleet/placement.ts';
import { A3sError, type ErrorCode } from '../base/errors.ts';
import type { Environment } from '../base/home.ts';
import type { Integer } from '../base/integer.ts';
import { anyObject, count, fields, identifier, text, withMethods } from '../base/validate.ts';
import type { Config } from '../config/load.ts';
import { withCallbackHooks } from '../features/claude/callback-hooks.ts';
import type { EventPayloads, Verification } from '../protocol/events.ts';
import type { AssistantMessage, Message } from '../protocol/messages.ts';
import type { Mode } from '../protocol/modes.ts';
import { inputOf, type Prompt } from '../protocol/prompt.ts';
import { addSpending, NOTHING_SPENT, type Spending } from '../protocol/spending.ts';
import { Agent } from './agent.ts';
import { configFrom } from './config.ts';
import { discoverConfig } from './config-sections.ts';
import { checkSessionOptions, type ResumeOptions, type SessionOptions } from './options.ts';
import { type AgentSdkOptions, asSessionOptions, checkAgentSdkOptions, type PermissionMode } from './query-options.ts';
import type { Session } from './session.ts';

export interface QueryOptions extends SessionOptions, AgentSdkOptions {
  /** As for `Agent.create`. By default it is discovered from `cwd`. */
  config?: string | Config;
  env?: Environment;
  cwd?: string;
  /** The id of a session in `sessionStore` to go on with. */
  resume?: string;
  /** How often the model may be called. */
  maxTurns?: Integer;
  abortController?: AbortController;
}

type Block =
  | { type: 'text'; text: string }
  | { type: 'thinking'; thinking: string }
  | { type: 'tool_use'; id: string; name: string; input: Record<string, unknown> };

type Outcome =
  | { subtype: 'success'; is_error: false; result: string }
  | { subtype: 'error_max_turns' | 'error_during_execution'; is_error: true; errors: string[]; code: ErrorCode };

interface Totals {
  num_turns: Integer;
  duration_ms: Integer;
  /** Absent where the price is unknown. */
  total_cost_usd?: number;
  /** `input_tokens` leaves out the cached ones. */
  usage: Record<'input_tokens' | 'output_tokens' | 'cache_read_input_tokens' | 'cache_creation_input_tokens', Integer>;
  verification?: Verification;
}

export type QueryMessage = { session_id: string } & (
  | { type: 'system'; subtype: 'init'; cwd: string; model: string; permissionMode: Mode | PermissionMode }
  | { type: 'assistant'; message: { role: 'assistant'; model: string; content: Block[] } }
  | {
      type: 'user';
      message: {
        role: 'user';
        content: { type: 'tool_result'; tool_use_id: string; content: string; is_error: boolean }[];
      };
    }
  | ({ type: 'result' } & Outcome & Totals)
);

const checkRequest = fields({ prompt: (prompt) => void inputOf(prompt as Prompt), options: anyObject }, ['prompt']);
const checkOwnOptions = fields({
  env: anyObject,
  cwd: text,
  resume: identifier,
  maxTurns: count,
  abortController: withMethods('abort'),
});

/** One prompt in one call. Wrong options throw; a run that fails ends in a `result` that says so. */
export async function* query(request: { prompt: Prompt; options?: QueryOptions }): AsyncGenerator<QueryMessage> {
  checkRequest(request, 'query');
  const { config, env, cwd, resume, maxTurns, abortController, ...others } = request.options ?? {};
  const { allowedTools, disallowedTools, permissionMode, systemPrompt, hooks, ...rest } = others;
  const translated = { allowedTools, disallowedTools, permissionMode, systemPrompt, hooks };
  checkAgentSdkOptions(translated, 'options');
  checkSessionOptions(rest, 'options');
  const options = asSessionOptions(translated, rest);
  checkOwnOptions({ env, cwd, resume, maxTurns, abortController }, 'options');
  if (options.confirmationPolicy?.enabled)
    throw new A3sError('INVALID_ARGUMENT', 'query() has nobody to ask.', 'Give canUseTool, auto mode or allow rules.');

  const source = config ?? (await discoverConfig({ cwd: cwd ?? process.cwd(), env: env ?? process.env }));
  const loaded = await configFrom(source, env ?? process.env);
  const onFleet = placementOf(loaded, options) === 'all';
  if (onFleet && hooks) throw cannotCross('The option hooks');
  const agent = await Agent.create(hooks ? withCallbackHooks(loaded, hooks) : loaded, { env });
  // No hook reaches a worker, so there the limit of rounds is what counts the turns.
  if (maxTurns) options.maxToolRounds ??= onFleet ? maxTurns : maxTurns + 1;
  let result: QueryMessage;
  try {
    const session = resume
      ? await agent.resumeSession(resume, { workspace: cwd, ...options } as ResumeOptions)
      : await agent.sessionAsync(cwd ?? process.cwd(), options);
    const { model, mode } = session.settings;
    const facts = { cwd: session.workspace, model, permissionMode: permissionMode ?? mode };
    yield { type: 'system', subtype: 'init', session_id: session.id, ...facts };
    result = yield* converse(session, request.prompt, onFleet, maxTurns, abortController?.signal);
  } finally {
    await agent.close();
  }
  // The session is closed by now, so whoever reads this can resume it.
  yield result;
}

async function* converse(
  session: Session,
  prompt: Prompt,
  onFleet: boolean,
  maxTurns = Infinity,
  signal?: AbortSignal,
): AsyncGenerator<QueryMessage, QueryMessage> {
  const session_id = session.id;
  const started = performance.now();
  const tooMany = new A3sError('LIMIT_REACHED', `Stopped at the limit of maxTurns (${maxTurns}).`);
  // Events tell a reply in pieces. It is taken whole from the history, before the reader can fall behind.
  const replies: AssistantMessage[] = [];
  let latest: (() => Message | undefined) | undefined;
  session.subscribe(({ type }) => type === 'turn_end' && latest && replies.push(latest() as AssistantMessage));
  const extension: Extension = {
    hook({ log }) {
      latest = () => log.history.messages.at(-1);
      return { beforeRequest: () => (replies.length < maxTurns ? undefined : Promise.reject(tooMany)) };
    },
  };

  const events = await session.stream(prompt, onFleet ? {} : { [EXTENSION]: extension });
  const cancel = () => void session.cancel();
  signal?.addEventListener('abort', cancel);
  if (signal?.aborted) cancel();
  let spent = NOTHING_SPENT;
  let num_turns = 0;
  let end: EventPayloads['agent_end' | 'error'] | undefined;
  try {
    for await (const { type, payload, metadata } of events) {
      if (type === 'turn_end' || type === 'side_usage') spent = addSpending(spent, payload);
      if (type === 'agent_end' || type === 'error') end = payload;
      else if (type === 'turn_end') {
        if (onFleet) replies.push(await loggedReply(session, metadata.run_id ?? '', num_turns));
        const { model, content } = replies[num_turns++] as AssistantMessage;
        yield { type: 'assistant', session_id, message: { role: 'assistant', model, content: content.map(blockOf) } };
      } else if (
        type === 'tool_end' &&
        replies.some(({ content }) => content.some((part) => isCall(part, payload.id)))
      ) {
        const { id: tool_use_id, output: content, error_kind } = payload;
        const block = { type: 'tool_result' as const, tool_use_id, content, is_error: error_kind !== undefined };
        yield { type: 'user', session_id, message: { role: 'user', content: [block] } };
      }
    }
  } finally {
    signal?.removeEventListener('abort', cancel);
  }

  const ending = end as NonNullable<typeof end>;
  const duration_ms = Math.round(performance.now() - started);
  const totals = {
    num_turns,
    duration_ms,
    ...costsOf('usage' in ending ? ending : spent),
    verification: ending.verification_summary,
  };
  if ('text' in ending)
    return { type: 'result', subtype: 'success', session_id, is_error: false, result: ending.text, ...totals };
  const isTooMany = onFleet
    ? ending.code === 'LIMIT_REACHED' && num_turns >= maxTurns
    : ending.message === tooMany.message;
  const subtype = isTooMany ? 'error_max_turns' : 'error_during_execution';
  return {
    type: 'result',
    subtype,
    session_id,
    is_error: true,
    errors: [ending.message],
    code: ending.code,
    ...totals,
  };
}

/** A reply that a worker has saved. One that it has summarised since is empty. */
async function loggedReply(session: Session, runId: string, turn: number): Promise<AssistantMessage> {
  const turns = (await session.runEvents(runId)).filter(({ type }) => type === 'turn_end').length;
  const replies = session.history().filter((message) => message.role === 'assistant');
  return replies.at(turn - turns) ?? { role: 'assistant', model: '', content: [], stop: 'end', ...NOTHING_SPENT };
}

type ReplyPart = AssistantMessage['content'][number];

const isCall = (part: ReplyPart, id: string): boolean => part.type === 'tool_call' && part.id === id;

function blockOf(part: ReplyPart): Block {
  if (part.type === 'tool_call')
    return { type: 'tool_use', id: part.id, name: part.name, input: structuredClone(part.args) };
  return part.type === 'text' ? { type: 'text', text: part.text } : { type: 'thinking', thinking: part.text };
}

function costsOf({ usage, cost }: Spending): Pick<Totals, 'usage' | 'total_cost_usd'> {
  return {
    total_cost_usd: cost,
    usage: {
      input_tokens: usage.prompt_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
      output_tokens: usage.completion_tokens,
      cache_read_input_tokens: usage.cache_read_tokens,
      cache_creation_input_tokens: usage.cache_write_tokens,
    },
  };
}
