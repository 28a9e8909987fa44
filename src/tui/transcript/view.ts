import { firstLine, waitInWords } from '../../runtime/base/strings.ts';
import type {
  ConfirmationRequest,
  EventEnvelopeV1,
  EventPayloads,
  PlanStep,
  Question,
  Usage,
  Verification,
} from '../../runtime/index.ts';
import { isHandOver } from '../../text/hand-over.ts';
import { duration, tokenCount } from '../../text/numbers.ts';
import { isWorthShowing } from '../../text/outcomes.ts';
import { oneLine } from '../../text/sanitize.ts';

/** Turns the event stream into what is on screen now, and what is printed for good. Live and resumed alike. */

const LIVE_TEXT_CHARACTERS = 2000;
const CHARACTERS_PER_TOKEN = 4;
/** The runtime only samples output past this much, so its lines cannot be counted. */
const COUNTED_CHARACTERS = 200_000;
const STREAMED_PATH = /"(?:file_)?path"\s*:\s*"((?:[^"\\]|\\.)*)"/;

export interface LiveTool {
  id: string;
  name: string;
  /** Until the call runs, only the path that its arguments start with. */
  args?: Record<string, unknown>;
  /** The start of the arguments, as they stream in. */
  input: string;
  output: string;
  /** Of the arguments' text, and once it runs, of its output. */
  lines: number;
  /** Characters of output. */
  size: number;
  startedAt?: number;
}

export interface LiveTask {
  id: string;
  agent: string;
  description: string;
  status: string;
  isBackground: boolean;
}

export interface View {
  turn: number;
  activity?: string;
  /** When the model is asked again, in milliseconds since the epoch. */
  retryAt?: number;
  /** Why it is asked again. */
  retry?: string;
  /** When the run began, put forward by the time that it has waited for the user. */
  startedAt?: number;
  /** Since when it waits for the user. */
  askedAt?: number;
  /** What the model has written in this run: tokens as counted, and characters that are not counted yet. */
  written: { tokens: number; characters: number };
  reasoning: string;
  tools: LiveTool[];
  tasks: LiveTask[];
  attempts?: EventPayloads['attempt_progress'][];
  confirmation?: ConfirmationRequest;
  question?: Question;
  context?: EventPayloads['context_usage'];
  cost?: number;
  plan?: PlanStep[];
}

export type Block =
  | { kind: 'prompt'; text: string; images?: number }
  | { kind: 'reply'; delta: string }
  | { kind: 'reply_end' }
  | { kind: 'reply_void' }
  /** `isShown`: the steps of its plan are in the transcript already. */
  | { kind: 'tool'; result: EventPayloads['tool_end']; isShown: boolean; milliseconds?: number; lines?: number }
  | { kind: 'end'; milliseconds: number; usage: Usage; cost?: number }
  | { kind: 'proposal'; request: ConfirmationRequest }
  | { kind: 'note'; tone: 'info' | 'warning' | 'error'; text: string }
  | { kind: 'status'; verification: Verification }
  | { kind: 'rows'; rows: string[] };

export const EMPTY_VIEW: View = { turn: 0, reasoning: '', tools: [], tasks: [], written: { tokens: 0, characters: 0 } };

const IDLE = {
  turn: 0,
  activity: undefined,
  retryAt: undefined,
  retry: undefined,
  reasoning: '',
  tools: [],
  attempts: undefined,
};

export function reduce(view: View, { type, payload, metadata }: EventEnvelopeV1): [View, ...Block[]] {
  const withTool = (id: string, change: (tool: LiveTool) => Partial<LiveTool>) =>
    view.tools.map((tool) => (tool.id === id ? { ...tool, ...change(tool) } : tool));
  const plus = (cost: number | undefined) => (cost === undefined ? view.cost : (view.cost ?? 0) + cost);
  const wrote = ({ length }: string) => ({ ...view.written, characters: view.written.characters + length });
  const now = metadata.timestamp_ms;

  switch (type) {
    case 'agent_start':
      if (payload.recovers !== undefined) return [{ ...view, ...IDLE, startedAt: now }];
      return [
        { ...view, ...IDLE, plan: undefined, startedAt: now, written: EMPTY_VIEW.written },
        { kind: 'prompt', text: payload.prompt, images: payload.images },
      ];
    case 'run_control_applied':
      return payload.operation === 'steer' ? [view, { kind: 'prompt', text: payload.text }] : [view];
    case 'turn_start':
      return [
        { ...view, ...IDLE, turn: payload.turn, retry: payload.turn === view.turn ? view.retry : undefined },
        { kind: payload.turn === view.turn ? 'reply_void' : 'reply_end' },
      ];
    case 'reasoning_delta':
      return [
        {
          ...view,
          activity: 'Thinking',
          retry: undefined,
          written: wrote(payload.text),
          reasoning: (view.reasoning + payload.text).slice(-LIVE_TEXT_CHARACTERS),
        },
      ];
    case 'text_delta':
      return [
        { ...view, activity: undefined, retry: undefined, reasoning: '', written: wrote(payload.text) },
        { kind: 'reply', delta: payload.text },
      ];
    case 'turn_end': {
      const written = { tokens: view.written.tokens + payload.usage.completion_tokens, characters: 0 };
      return [
        { ...view, activity: undefined, retry: undefined, reasoning: '', written, cost: plus(payload.cost) },
        { kind: 'reply_end' },
      ];
    }
    case 'model_retry': {
      const retry = `Retry ${payload.attempt} of ${payload.max_attempts}: ${payload.reason}`;
      return [
        { ...view, reasoning: '', tools: [], activity: 'Waiting to retry', retryAt: now + payload.delay_ms, retry },
        { kind: 'reply_void' },
      ];
    }
    case 'tool_start':
      return [{ ...view, tools: [...view.tools, { ...payload, input: '', output: '', lines: 0, size: 0 }] }];
    case 'tool_input_delta': {
      const grow = (tool: LiveTool) => {
        const input = (tool.input + payload.delta).slice(0, LIVE_TEXT_CHARACTERS);
        const path = tool.args ? undefined : STREAMED_PATH.exec(input)?.[1];
        const lines = tool.lines + payload.delta.split('\\n').length - 1;
        return { input, lines, args: path ? { file_path: path } : tool.args };
      };
      return [{ ...view, written: wrote(payload.delta), tools: withTool(payload.id, grow) }];
    }
    case 'tool_execution_start':
      return [{ ...view, tools: withTool(payload.id, () => ({ args: payload.args, startedAt: now, lines: 0 })) }];
    case 'tool_output_delta':
      return [
        {
          ...view,
          tools: withTool(payload.id, ({ output, lines, size }) => ({
            lines: lines + payload.delta.split('\n').length - 1,
            size: size + payload.delta.length,
            output: (output + payload.delta).slice(-LIVE_TEXT_CHARACTERS),
          })),
        },
      ];
    case 'tool_end': {
      const live = view.tools.find((tool) => tool.id === payload.id && tool.startedAt);
      const { plan = view.plan } = payload.metadata;
      const stepsOf = (each?: PlanStep[]) => each?.map(({ step }) => step).join('\n');
      const isShown = plan !== view.plan && stepsOf(plan) === stepsOf(view.plan);
      const tools = view.tools.filter((tool) => tool.id !== payload.id);
      return [
        { ...view, tools, plan },
        {
          kind: 'tool',
          result: payload,
          isShown,
          milliseconds: now - (live?.startedAt ?? now),
          lines: live && linesOf(live),
        },
        ...statusOf(payload.metadata.verification),
      ];
    }
    case 'confirmation_required':
      return [
        { ...view, confirmation: payload, askedAt: view.askedAt ?? now },
        { kind: 'proposal', request: payload },
      ];
    case 'user_question':
      return [{ ...view, question: payload, askedAt: view.askedAt ?? now }];
    case 'confirmation_received':
    case 'user_answer':
    case 'request_withdrawn': {
      const startedAt = view.startedAt && view.startedAt + now - (view.askedAt ?? now);
      return [{ ...view, confirmation: undefined, question: undefined, askedAt: undefined, startedAt }];
    }
    case 'attempt_progress': {
      const others = (view.attempts ?? []).filter(({ number }) => number !== payload.number);
      return [{ ...view, attempts: [...others, payload].sort((a, b) => a.number - b.number) }];
    }
    case 'subagent_start': {
      const { task_id: id, agent, description, background: isBackground } = payload;
      return [{ ...view, tasks: [...view.tasks, { id, agent, description, isBackground, status: 'waiting' }] }];
    }
    case 'subagent_progress': {
      const { task_id, status, background } = payload;
      const advance = (task: LiveTask) => ({ ...task, status, isBackground: background ?? task.isBackground });
      return [{ ...view, tasks: view.tasks.map((task) => (task.id === task_id ? advance(task) : task)) }];
    }
    case 'subagent_end': {
      const ended = view.tasks.find(({ id }) => id === payload.task_id);
      const next = { ...view, tasks: view.tasks.filter((task) => task !== ended) };
      const outcome = payload.success ? 'is done' : `failed (${firstLine(payload.output)})`;
      const text = ended
        ? `The background task "${ended.description}" ${outcome}. The model hears of it at its next call; Ctrl+T has the report.`
        : 'A background task of the last session was stopped.';
      return payload.background ? [next, note(payload.success ? 'info' : 'warning', text)] : [next];
    }
    case 'memory_recalled':
      return [view, note('info', `Recalled: ${payload.content}`)];
    case 'context_usage':
      return [{ ...view, context: payload }];
    case 'context_compacting':
      return [{ ...view, activity: 'Compacting' }];
    case 'context_compacted': {
      const text = `Compacted the conversation from ${payload.before_messages} messages to ${payload.after_messages}.`;
      return [{ ...view, activity: undefined, cost: plus(payload.cost) }, note('info', text)];
    }
    case 'notice':
      return [view, note(payload.level, payload.message)];
    case 'side_usage':
      return [{ ...view, cost: plus(payload.cost) }];
    case 'check_start':
      return [{ ...view, activity: `Checking: ${oneLine(firstLine(payload.command, 50))}` }];
    case 'check_end':
      // A check has no card, so the repair that follows would come with no reason.
      return payload.exit_code
        ? [view, note('warning', `Check failed: ${oneLine(payload.command)} (exit code ${payload.exit_code})`)]
        : [view];
    case 'port_published':
      return [view, note('info', `The sandbox's port ${payload.sandbox_port} is open at ${payload.url}`)];
    case 'agent_end':
      return [
        { ...view, ...IDLE },
        ...statusOf(payload.verification_summary),
        { kind: 'end', milliseconds: now - (view.startedAt ?? now), usage: payload.usage, cost: payload.cost },
      ];
    case 'error': {
      const text = [payload.message, payload.suggestion ?? []].flat().join('\n');
      const stopped = payload.code === 'CANCELLED';
      // The turn goes on, so it has no status yet.
      if (stopped && isHandOver(payload.message))
        return [{ ...view, ...IDLE }, { kind: 'reply_end' }, note('info', payload.message)];
      return [
        { ...view, ...IDLE },
        { kind: stopped ? 'reply_end' : 'reply_void' },
        note(stopped ? 'warning' : 'error', text),
        ...statusOf(payload.verification_summary),
      ];
    }
    default:
      return [view];
  }
}

const note = (tone: 'info' | 'warning' | 'error', text: string): Block => ({ kind: 'note', tone, text });

const statusOf = (verification?: Verification): Block[] =>
  verification && isWorthShowing(verification) ? [{ kind: 'status', verification }] : [];

/** Gives nothing once they can no longer be counted. */
export const linesOf = ({ lines, size, output }: LiveTool): number | undefined =>
  size > COUNTED_CHARACTERS ? undefined : lines + Number(output !== '' && !output.endsWith('\n'));

/** The words beside the spinner. During a wait they count down. */
export function progressOf({ activity = 'Working', retryAt = 0, written }: View, elapsedMs: number): string {
  const left = retryAt - Date.now();
  if (left > 0) return `Retrying in ${waitInWords(left)}`;
  const tokens = written.tokens + Math.ceil(written.characters / CHARACTERS_PER_TOKEN);
  const count = tokens > 0 ? ` · ${written.characters > 0 ? '~' : ''}${tokenCount(tokens)} tokens out` : '';
  return `${activity} ${duration(elapsedMs)}${count}`;
}
