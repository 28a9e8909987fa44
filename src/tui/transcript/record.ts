import type { ConfirmationRequest, EventEnvelopeV1, EventPayloads } from '../../runtime/index.ts';
import { type CallPayload, spill } from './spill-file.ts';
import type { Block } from './view.ts';

export interface CallEntry {
  kind: 'call';
  name: string;
  /** The arguments as they stream in, until they are whole. */
  input: string;
  args?: Record<string, unknown>;
  /** What has happened to it so far, in words. */
  steps: string[];
  startedAt?: number;
  request?: ConfirmationRequest;
  /** While it runs. */
  output: string;
  result?: EventPayloads['tool_end'];
  /** In place of `args`, `request` and `result`: their batch in the spill file, and their place in it. */
  spilled?: [read: () => CallPayload[], index: number];
}

export interface TextEntry {
  kind: 'reply' | 'reasoning' | 'summary';
  text: string;
  isWhole: boolean;
}

export interface TaskEntry {
  kind: 'task';
  title: string;
  /** The subagent's own calls. */
  record: TranscriptRecord;
  /** Counts its events, so that a reader can tell that it has changed. */
  revision: number;
  result?: EventPayloads['subagent_end'];
}

export type Entry = CallEntry | TaskEntry | TextEntry | Extract<Block, { kind: 'prompt' | 'note' | 'status' | 'rows' }>;

/** The whole conversation, with all that the scrollback leaves out. It only collects: the pager draws it. */
export class TranscriptRecord {
  readonly entries: Entry[] = [];
  readonly #calls = new Map<string, CallEntry>();
  readonly #tasks = new Map<string, TaskEntry>();
  /** What the model call under way has produced, which a retry makes void. */
  #attempt: Entry[] = [];

  add(block: Block): void {
    if (block.kind === 'reply') this.#write('reply', block.delta);
    else if (block.kind === 'reply_end' || block.kind === 'reply_void') {
      for (const entry of this.#attempt) {
        if (block.kind === 'reply_void') this.entries.splice(this.entries.lastIndexOf(entry), 1);
        else if ('isWhole' in entry) entry.isWhole = true;
      }
      this.#attempt = [];
    } else if (block.kind !== 'tool' && block.kind !== 'proposal' && block.kind !== 'end') this.entries.push(block);
  }

  follow({ type, payload, metadata }: EventEnvelopeV1): void {
    const now = metadata.timestamp_ms;
    const task = 'task_id' in payload ? this.#tasks.get(payload.task_id) : undefined;
    if (task) task.revision++;
    const call = this.#calls.get('tool_id' in payload ? (payload.tool_id ?? '') : 'id' in payload ? payload.id : '');
    if (type === 'reasoning_delta') this.#write('reasoning', payload.text);
    else if (type === 'context_compacted') this.entries.push({ kind: 'summary', text: payload.summary, isWhole: true });
    else if (type === 'subagent_start') {
      const title = `${payload.agent}: ${payload.description}`;
      const entry: TaskEntry = { kind: 'task', title, record: new TranscriptRecord(), revision: 0 };
      this.#tasks.set(payload.task_id, entry);
      this.entries.push(entry);
    } else if (type === 'subagent_progress' && payload.event)
      task?.record.follow({ ...payload.event, metadata } as EventEnvelopeV1);
    else if (type === 'subagent_end' && task) task.result = payload;
    else if (type === 'tool_start') {
      const entry: CallEntry = { kind: 'call', name: payload.name, input: '', output: '', steps: ['requested'] };
      this.#calls.set(payload.id, entry);
      this.#push(entry);
    } else if (!call) return;
    else if (type === 'tool_input_delta') call.input += payload.delta;
    else if (type === 'tool_output_delta') call.output += payload.delta;
    else if (type === 'confirmation_required') advance(call, 'asked', { args: payload.args, request: payload });
    else if (type === 'confirmation_received') advance(call, payload.approved ? 'approved' : 'refused');
    else if (type === 'tool_execution_start') advance(call, 'started', { args: payload.args, startedAt: now });
    else if (type === 'tool_end') {
      const elapsed = now - (call.startedAt ?? NaN);
      const took =
        elapsed >= 1000 ? ` after ${(elapsed / 1000).toFixed(1)} s` : elapsed >= 0 ? ` after ${elapsed} ms` : '';
      const ending = payload.error_kind?.replace('_', ' ') ?? 'done';
      advance(call, ending + took, { args: payload.args, result: payload, input: '', output: '' });
      this.#calls.delete(payload.id);
      spill(call);
      this.#attempt = this.#attempt.filter((entry) => entry !== call);
    }
  }

  #write(kind: TextEntry['kind'], text: string): void {
    const last = this.#attempt.at(-1);
    if (last?.kind === kind) last.text += text;
    else if (text) this.#push({ kind, text, isWhole: false });
  }

  #push(entry: Entry): void {
    this.entries.push(entry);
    this.#attempt.push(entry);
  }
}

function advance(call: CallEntry, step: string, change?: Partial<CallEntry>): void {
  Object.assign(call, change).steps.push(step);
}
