import { callsIn, textIn } from '../../protocol/content.ts';
import type { ControlReceipt } from '../../protocol/control.ts';
import { type Entry, opensRun, type RunStart } from '../../protocol/entries.ts';
import type { Verification } from '../../protocol/events.ts';

/** How far a call that has no result got. */
interface CallState {
  runId: string | undefined;
  mayHaveBegun: boolean;
  wasAsked?: boolean;
  /** It was asked about by a process that has ended. */
  wasLeftWaiting?: boolean;
  declined?: { reason?: string; timedOut?: true };
}

interface LastRun {
  id: string;
  /** Its own id, and those of the runs that it recovers. */
  runIds: string[];
  prompt: string;
  /** Present while the prompt is not in the conversation. */
  input?: RunStart['input'];
  /** It began a call that may change files. */
  hasActed?: boolean;
  /** Present once it has completed. */
  verification?: Verification;
}

/** What recovery and repeated requests need to know of the entries so far. */
export class Progress {
  /** The only run that can go on, as the conversation ends with it. */
  lastRun: LastRun | undefined;
  readonly callStates = new Map<string, CallState>();
  /** The calls whose results are to come from elsewhere. One that started early is here before its reply is. */
  readonly deferredCalls = new Set<string>();
  /** The steering and interrupts that were applied, by request id. */
  readonly controls = new Map<string, Omit<ControlReceipt, 'session_id' | 'sequence'> & { text?: string }>();
  #promptContent: RunStart['input'];

  apply(entry: Entry): void {
    this.#followRun(entry);
    this.#followCalls(entry);
    this.#followControls(entry);
  }

  /** Whoever asked for the approvals that are open has gone. */
  noteRestart(): void {
    for (const call of this.callStates.values())
      call.wasLeftWaiting = call.wasAsked && !call.mayHaveBegun && !call.declined;
  }

  #followRun(entry: Entry): void {
    const { runId: id = '' } = entry;
    const last = this.lastRun;
    if (entry.type === 'run_start' && entry.recovers !== undefined) {
      this.lastRun = last && { ...last, id, runIds: [...last.runIds, id], verification: undefined };
    } else if (opensRun(entry)) {
      const input = entry.type === 'run_start' ? entry.input : undefined;
      this.#promptContent = entry.type === 'message' ? { content: entry.message.content as never } : input;
      this.lastRun = { id, runIds: [id], prompt: textIn(this.#promptContent ?? { content: [] }), input };
    } else if (entry.type === 'call_start' && last) last.hasActed = true;
    else if (entry.type === 'run_end' && last?.id === id) {
      if (!entry.error) last.verification = entry.verification;
      else if (entry.error.prompt_withdrawn) last.input = this.#promptContent;
    }
  }

  #followCalls(entry: Entry): void {
    const calls = this.callStates;
    const note = (id: string, news: Partial<CallState>) => Object.assign(calls.get(id) ?? {}, news);
    if (entry.type === 'asked') note(entry.request.tool_id, { wasAsked: true });
    else if (entry.type === 'answered')
      note(entry.tool_id, { wasLeftWaiting: false, declined: entry.approved ? undefined : entry });
    else if (entry.type === 'call_start') note(entry.id, { mayHaveBegun: true, wasLeftWaiting: false });
    else if (entry.type === 'event' && entry.defers) this.deferredCalls.add(entry.defers);
    else if (entry.type === 'message' && entry.message.role === 'tool') {
      calls.delete(entry.message.callId);
      this.deferredCalls.delete(entry.message.callId);
    } else if (entry.type === 'message' && entry.message.role === 'assistant')
      for (const { id } of callsIn(entry.message))
        calls.set(id, { runId: entry.runId, mayHaveBegun: !entry.marksStarts });
  }

  #followControls(entry: Entry): void {
    const when = { run_id: entry.runId, applied_at_ms: entry.at, turn_revision: 0 };
    if (entry.type === 'message' && entry.steer) {
      const steer = { request_id: entry.steer, ...when, ...entry.control, text: textIn(entry.message) };
      this.controls.set(entry.steer, { ...steer, operation: 'steer', state: 'applied' });
    } else if (entry.type === 'run_end' && entry.interruptedBy) {
      const interrupt = { ...when, ...entry.interruptedBy };
      this.controls.set(interrupt.request_id, { ...interrupt, operation: 'interrupt', state: 'settled' });
    }
  }
}
