import { firstLine, waitInWords } from '../../runtime/base/strings.ts';
import type {
  ConfirmationRequest,
  EventEnvelopeV1,
  EventPayloads,
  PlanStep,
  Question,
  Verification,
} from '../../runtime/index.ts';
import { isWorthShowing } from '../../text/outcomes.ts';
import { oneLine } from '../../text/sanitize.ts';

/** Turns the event stream into what is on screen now, and what is printed for good. Live and resumed alike. */

const LIVE_TEXT_CHARACTERS = 2000;

export interface LiveTool {
  id: string;
  name: string;
  /** Absent until the call runs. */
  args?: Record<string, unknown>;
  output: string;
  /** Its diff was printed for approval, and need not be again. */
  proposed?: boolean;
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
  /** `isShown`: its diff, or the steps of its plan, are in the transcript already. */
  | { kind: 'tool'; result: EventPayloads['tool_end']; isShown: boolean }
  | { kind: 'proposal'; request: ConfirmationRequest }
  | { kind: 'note'; tone: 'info' | 'warning' | 'error'; text: string }
  | { kind: 'status'; verification: Verification }
  | { kind: 'rows'; rows: string[] };

export const EMPTY_VIEW: View = { turn: 0, reasoning: '', tools: [], tasks: [] };

const IDLE = { turn: 0, activity: undefined, retryAt: undefined, reasoning: '', tools: [], attempts: undefined };

export function reduce(view: View, { type, payload, metadata }: EventEnvelopeV1): [View, ...Block[]] {
  const withTool = (id: string, change: (tool: LiveTool) => Partial<LiveTool>) =>
    view.tools.map((tool) => (tool.id === id ? { ...tool, ...change(tool) } : tool));
  const plus = (cost: number | undefined) => (cost === undefined ? view.cost : (view.cost ?? 0) + cost);

  switch (type) {
    case 'agent_start':
      if (payload.recovers !== undefined) return [{ ...view, ...IDLE }];
      return [
        { ...view, ...IDLE, plan: undefined },
        { kind: 'prompt', text: payload.prompt, images: payload.images },
      ];
    case 'run_control_applied':
      return payload.operation === 'steer' ? [view, { kind: 'prompt', text: payload.text }] : [view];
    case 'turn_start':
      return [
        { ...view, ...IDLE, turn: payload.turn },
        { kind: payload.turn === view.turn ? 'reply_void' : 'reply_end' },
      ];
    case 'reasoning_delta':
      return [
        { ...view, activity: 'Thinking', reasoning: (view.reasoning + payload.text).slice(-LIVE_TEXT_CHARACTERS) },
      ];
    case 'text_delta':
      return [
        { ...view, activity: undefined, reasoning: '' },
        { kind: 'reply', delta: payload.text },
      ];
    case 'turn_end':
      return [{ ...view, activity: undefined, reasoning: '', cost: plus(payload.cost) }, { kind: 'reply_end' }];
    case 'model_retry': {
      const text = `${payload.reason}. Retry ${payload.attempt} of ${payload.max_attempts} in ${waitInWords(payload.delay_ms)}.`;
      return [
        {
          ...view,
          reasoning: '',
          tools: [],
          activity: 'Waiting to retry',
          retryAt: metadata.timestamp_ms + payload.delay_ms,
        },
        { kind: 'reply_void' },
        note('warning', text),
      ];
    }
    case 'tool_start':
      return [{ ...view, tools: [...view.tools, { ...payload, output: '' }] }];
    case 'tool_execution_start':
      return [{ ...view, tools: withTool(payload.id, () => ({ args: payload.args })) }];
    case 'tool_output_delta':
      return [
        {
          ...view,
          tools: withTool(payload.id, ({ output }) => ({
            output: (output + payload.delta).slice(-LIVE_TEXT_CHARACTERS),
          })),
        },
      ];
    case 'tool_end': {
      const proposed = view.tools.some((tool) => tool.id === payload.id && tool.proposed);
      const { plan = view.plan } = payload.metadata;
      const stepsOf = (each?: PlanStep[]) => each?.map(({ step }) => step).join('\n');
      const isShown = proposed || (plan !== view.plan && stepsOf(plan) === stepsOf(view.plan));
      const tools = view.tools.filter((tool) => tool.id !== payload.id);
      return [
        { ...view, tools, plan },
        { kind: 'tool', result: payload, isShown },
        ...statusOf(payload.metadata.verification),
      ];
    }
    case 'confirmation_required':
      return [
        { ...view, confirmation: payload, tools: withTool(payload.tool_id, () => ({ proposed: true })) },
        { kind: 'proposal', request: payload },
      ];
    case 'user_question':
      return [{ ...view, question: payload }];
    case 'confirmation_received':
    case 'user_answer':
    case 'request_withdrawn':
      return [{ ...view, confirmation: undefined, question: undefined }];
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
    case 'port_published':
      return [view, note('info', `The sandbox's port ${payload.sandbox_port} is open at ${payload.url}`)];
    case 'agent_end':
      return [{ ...view, ...IDLE }, ...statusOf(payload.verification_summary)];
    case 'error': {
      const text = [payload.message, payload.suggestion ?? []].flat().join('\n');
      const stopped = payload.code === 'CANCELLED';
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

/** The words beside the spinner. During a wait they count down. */
export function progressOf({ activity = 'Working', retryAt = 0 }: View, elapsedMs: number): string {
  const left = retryAt - Date.now();
  return left > 0 ? `Retrying in ${waitInWords(left)}` : `${activity} ${Math.floor(elapsedMs / 1000)}s`;
}
