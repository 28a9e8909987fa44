import { randomUUID } from 'node:crypto';
import type { ToolCall, ToolCallStatus } from '@agentclientprotocol/sdk';
import { waitInWords } from '../../runtime/base/strings.ts';
import type { EventEnvelopeV1, EventPayloads, Verification } from '../../runtime/index.ts';
import { OWN_TOOLS } from '../../runtime/sdk/tool-info.ts';
import { verificationRows } from '../../text/outcomes.ts';
import { outputLines } from '../../text/sanitize.ts';
import type { Editor } from './editor.ts';
import { type Call, diffContent, textContent, toolCallOf } from './tool-calls.ts';

/** Each update replaces a call's output, so a running command shows only its end, and only so often. */
const LIVE_OUTPUT_CHARACTERS = 4000;
const LIVE_OUTPUT_INTERVAL_MS = 100;

type Subagent = { id: string; agent: string };
type OpenCall = { subagent?: string; output: string; timer?: NodeJS.Timeout };

/** Sends a session's events to the editor, live and in a replay alike. */
export class Updates {
  readonly #editor: Editor;
  readonly #open = new Map<string, OpenCall>();
  /** Their results may still come, as they do with the first prompt after a crash. */
  readonly #abandoned = new Set<string>();
  readonly #subagents = new Map<string, Subagent>();
  #check = '';
  /** US dollars over the whole session, where the price is known. */
  #cost: number | undefined;
  #isReplay = true;

  constructor(editor: Editor, past: EventEnvelopeV1[] = []) {
    this.#editor = editor;
    for (const event of past) this.onEvent(event);
    this.#abandonCalls();
    this.#isReplay = false;
  }

  onEvent(event: EventEnvelopeV1): void {
    const editor = this.#editor;
    const { type, payload } = event;
    switch (type) {
      case 'agent_start':
        return this.#sendPrompt(payload.prompt);
      case 'run_control_applied':
        return payload.operation === 'steer' ? this.#sendPrompt(payload.text) : undefined;
      case 'turn_start':
        return editor.endParagraph();
      case 'text_delta':
        return editor.stream('agent_message_chunk', payload.text);
      case 'reasoning_delta':
        return editor.stream('agent_thought_chunk', payload.text);
      case 'turn_end':
      case 'side_usage':
        return this.#spend(payload.cost);
      case 'context_compacted':
        this.#spend(payload.cost);
        return editor.notice('info', 'Compacted the conversation.');
      case 'context_usage': {
        const cost = this.#cost === undefined ? undefined : { amount: this.#cost, currency: 'USD' };
        const used = Math.round(payload.used_tokens);
        const size = payload.window_tokens;
        return editor.update({ sessionUpdate: 'usage_update', used, size, cost });
      }
      case 'model_retry':
        this.#abandonCalls();
        return editor.notice(
          'warning',
          `${payload.reason}; retry ${payload.attempt} of ${payload.max_attempts} in ${waitInWords(payload.delay_ms)}`,
        );
      case 'model_changed':
        return payload.reason ? this.#abandonCalls() : undefined;
      case 'notice':
        return editor.notice(payload.level, payload.message);
      case 'port_published':
        return editor.say(`The sandbox's port ${payload.sandbox_port} is open at ${payload.url}`);
      case 'check_start':
        this.#check = `check_${randomUUID()}`;
        return this.#show({ id: this.#check, name: 'bash', args: payload }, { status: 'in_progress' });
      case 'check_end':
        return this.#end(this.#check, payload.exit_code === 0 ? 'completed' : 'failed');
      case 'subagent_start':
        return void this.#subagents.set(payload.task_id, { id: payload.task_id, agent: payload.agent });
      case 'subagent_progress':
        return payload.event && this.#sendCall(payload.event as EventEnvelopeV1, this.#subagents.get(payload.task_id));
      case 'subagent_end':
        this.#subagents.delete(payload.task_id);
        return this.#abandonCalls(payload.task_id);
      case 'agent_end':
        return this.#finish(payload.verification_summary);
      case 'error':
        // Live, it is the answer to the prompt.
        if (this.#isReplay) editor.say(payload.message);
        return this.#finish(payload.verification_summary);
      default:
        return this.#sendCall(event);
    }
  }

  /** The editor has drawn a live prompt itself. */
  #sendPrompt(text: string): void {
    if (this.#isReplay) this.#editor.update({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text } });
  }

  #sendCall({ type, payload }: EventEnvelopeV1, subagent?: Subagent): void {
    // An approval names a subagent's call in the same way.
    const call = <T extends Call>(given: T): T =>
      subagent ? { ...given, id: `${subagent.id}:${given.id}`, agent: subagent.agent } : given;

    if (type === 'tool_start') this.#show(call(payload), { status: 'pending' }, subagent);
    else if (type === 'tool_execution_start') this.#show(call(payload), { status: 'in_progress' }, subagent);
    else if (type === 'tool_output_delta') this.#addOutput(payload);
    else if (type === 'tool_end') this.#emitResult(call(payload), subagent);
  }

  #emitResult(result: EventPayloads['tool_end'], subagent?: Subagent): void {
    const { diffs = [], plan, hint } = result.metadata;
    if (plan && !subagent) {
      const entries = plan.map(({ step, status }) => ({ content: step, status, priority: 'medium' as const }));
      this.#editor.update({ sessionUpdate: 'plan', entries });
    }
    const failed = result.exit_code !== 0;
    const showsDiffs = diffs.length > 0 && !failed;
    const content = showsDiffs ? diffContent(diffs, this.#editor) : textContent(asShown(result.output));
    this.#show({ ...result, diffs }, { status: failed ? 'failed' : 'completed', content }, subagent);
    this.#forget(result.id);
    if (hint && !this.#isReplay) this.#editor.notice('warning', hint);
  }

  #show(call: Call, state: Pick<ToolCall, 'status' | 'content'>, subagent?: Subagent): void {
    // The editor has a place of its own for the plan.
    if (OWN_TOOLS.get(call.name)?.kind === 'plan') return;
    const shown = { ...toolCallOf(call, this.#editor), ...state };
    const isKnown = this.#open.has(call.id) || this.#abandoned.delete(call.id);
    if (!this.#open.has(call.id)) this.#open.set(call.id, { subagent: subagent?.id, output: '' });
    if (isKnown) this.#editor.update({ sessionUpdate: 'tool_call_update', ...shown });
    else this.#editor.update({ sessionUpdate: 'tool_call', ...shown });
  }

  #addOutput({ id, delta }: EventPayloads['tool_output_delta']): void {
    const call = this.#open.get(id);
    if (!call) return;
    call.output = (call.output + delta).slice(-LIVE_OUTPUT_CHARACTERS);
    call.timer ??= setTimeout(() => {
      call.timer = undefined;
      const content = textContent(asShown(call.output.toWellFormed()));
      this.#editor.update({ sessionUpdate: 'tool_call_update', toolCallId: id, content });
    }, LIVE_OUTPUT_INTERVAL_MS);
  }

  #end(toolCallId: string, status: ToolCallStatus): void {
    this.#forget(toolCallId);
    this.#editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status });
  }

  #forget(id: string): void {
    clearTimeout(this.#open.get(id)?.timer);
    this.#open.delete(id);
  }

  /** The calls of a reply that was thrown away, or cut off by a crash, get no result, and would spin for ever. */
  #abandonCalls(subagent?: string): void {
    for (const [id, call] of this.#open) {
      if (call.subagent !== subagent) continue;
      this.#end(id, 'failed');
      this.#abandoned.add(id);
    }
  }

  #spend(cost: number | undefined): void {
    if (cost !== undefined) this.#cost = (this.#cost ?? 0) + cost;
  }

  #finish(verification: Verification | undefined): void {
    this.#abandonCalls();
    const rows = verification ? verificationRows(verification, '') : [];
    if (rows.length > 0) this.#editor.say(rows.join('\n'));
  }
}

const asShown = (output: string): string => outputLines(output).join('\n');
