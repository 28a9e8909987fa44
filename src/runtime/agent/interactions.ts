import { isDeepStrictEqual } from 'node:util';
import { unlessAborted } from '../base/async/deferred.ts';
import { Mutex } from '../base/async/mutex.ts';
import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';
import type { GrantScope } from '../permissions/rules/grants.ts';
import type { ConfirmationRequest, Question } from '../protocol/events.ts';
import type { ToolInfo } from '../protocol/tool-info.ts';
import { type CanUseTool, checkPermissionResult } from './can-use-tool.ts';
import { type ConfirmationPolicy, isAutoApproved, timeoutOf } from './confirmation-policy.ts';
import { emitAnswer } from './log/event-projector.ts';
import type { SessionState } from './state.ts';

export interface PendingConfirmation {
  toolId: string;
  toolName: string;
  args: Record<string, unknown>;
  /** `Infinity` if it waits for ever. */
  remainingMs: Integer;
}

interface Confirmation {
  approved: boolean;
  reason?: string;
  scope?: GrantScope;
  /** What was approved, if not the call as it was asked about. */
  args?: Record<string, unknown>;
  timedOut?: true;
}

/** Takes the arguments that the host approved in place of those that it was asked about. */
type Rewrite = (args: Record<string, unknown>) => void;

type Waiting<Request, Answer> = Map<string, { request: Request; since: number; settle(answer: Answer): void }>;
type Host = Pick<SessionState, 'emit' | 'grants' | 'log' | 'permit' | 'secrets'> & {
  toolInfo?(name: string): ToolInfo;
};

/** The approvals and questions that wait for a person, who is shown one at a time. */
export class Interactions {
  readonly #host: Host;
  readonly #policy: ConfirmationPolicy;
  readonly #canUseTool: CanUseTool | undefined;
  readonly #confirmations: Waiting<ConfirmationRequest, Confirmation> = new Map();
  readonly #questions: Waiting<Question, string | undefined> = new Map();
  /** Answers that the log does not have yet, as when the call that an earlier process asked about has yet to come up. */
  readonly #ahead = new Map<string, Confirmation>();

  readonly #turns = new Mutex();
  #queued = 0;

  constructor(host: Host, policy: ConfirmationPolicy = {}, canUseTool?: CanUseTool) {
    this.#host = host;
    this.#policy = policy;
    this.#canUseTool = canUseTool;
  }

  get takesApprovals(): boolean {
    return Boolean(this.#policy.enabled || this.#canUseTool);
  }

  /** Whether a command's connection to a new host may wait for an answer. */
  get approvesHosts(): boolean {
    return this.takesQuestions || this.#canUseTool !== undefined;
  }

  get takesQuestions(): boolean {
    return Boolean(this.#policy.enabled) && this.#policy.questions !== false;
  }

  /** For work that cannot wait for a person: whatever would ask is refused. */
  unattended(): Interactions {
    return new Interactions(this.#host);
  }

  get pendingConfirmations(): PendingConfirmation[] {
    const timeout = timeoutOf(this.#policy) ?? Infinity;
    const live = [...this.#confirmations.values()].map(({ request: { tool_id, tool_name, args }, since }) => ({
      toolId: tool_id,
      toolName: tool_name,
      args,
      remainingMs: Math.max(0, Math.round(since + timeout - performance.now())),
    }));
    return [
      ...live,
      ...this.#parked.map(({ id, name, args }) => ({ toolId: id, toolName: name, args, remainingMs: timeout })),
    ];
  }

  /** Calls that waited for approval when an earlier process ended. An approval in a log is never believed. */
  get #parked() {
    const { openCalls, callStates } = this.#host.log.history;
    return [...openCalls.values()].filter(
      ({ id }) => callStates.get(id)?.wasLeftWaiting && !this.#confirmations.has(id) && !this.#ahead.has(id),
    );
  }

  /** Gives what to tell the model if the call may not run, and `undefined` if it may. */
  async confirm(
    request: ConfirmationRequest,
    signal: AbortSignal,
    isCovered: () => Promise<boolean>,
    rewrite?: Rewrite,
  ): Promise<string | undefined> {
    if (this.#ahead.has(request.tool_id))
      return this.#conclude(request, this.#ahead.get(request.tool_id) as Confirmation);
    if (!this.takesApprovals)
      return ['It needs approval, and nobody is here to give it.', request.reason ?? []].flat().join(' ');
    if (isAutoApproved(request, this.#host.toolInfo?.(request.tool_name).lane ?? 'execute', this.#policy))
      return undefined;
    const waits = this.#queued > 0;
    return this.#inTurn(signal, async () =>
      waits && (await isCovered()) ? undefined : this.#confirm(request, signal, rewrite),
    );
  }

  /** For a call that is taken up again: what to tell the model if it was declined meanwhile, or before. */
  async earlierRefusal(tool_id: string): Promise<string | undefined> {
    const ahead = this.#ahead.get(tool_id);
    const logged = this.#host.log.history.callStates.get(tool_id)?.declined;
    return ahead?.approved === false ? this.#conclude({ tool_id }, ahead) : logged && refusalFor(logged);
  }

  async ask(question: string, options: string[], freeText: boolean, signal: AbortSignal): Promise<string | undefined> {
    if (!this.#policy.enabled) return undefined;
    const request = { question_id: this.#host.log.env.newId(), question, options, allow_free_text: freeText };
    return this.#inTurn(signal, () => this.#ask(request, signal));
  }

  /** Gives true if an earlier process asked, so that no run is waiting for this answer. */
  answerConfirmation(toolId: string, answer: Confirmation): boolean {
    const isParked = this.#parked.some(({ id }) => id === toolId);
    if (isParked) this.#ahead.set(toolId, answer);
    else settle(this.#confirmations, toolId, answer);
    return isParked;
  }

  answerQuestion(questionId: string, answer: string | undefined): void {
    settle(this.#questions, questionId, answer);
  }

  #inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    this.#queued++;
    return unlessAborted(
      signal,
      this.#turns.run(work).finally(() => this.#queued--),
    );
  }

  async #confirm(given: ConfirmationRequest, signal: AbortSignal, rewrite?: Rewrite): Promise<string | undefined> {
    const { emit, log, permit } = this.#host;
    const request = { ...given, timeout_ms: timeoutOf(this.#policy) };
    const { tool_id: id, timeout_ms, crosses_boundary } = request;
    signal.throwIfAborted();
    await log.append({ type: 'asked', request: { ...request, diffs: undefined } });
    const ahead = this.#ahead.get(id);
    if (ahead) return this.#conclude(request, ahead);

    const answer = this.#wait(this.#confirmations, id, request, signal);
    // Silence never approves what leaves the workspace or the sandbox.
    const approved = this.#policy.timeoutAction === 'auto_approve' && !crosses_boundary;
    const lapse = () => this.#confirmations.get(id)?.settle({ approved, timedOut: true });
    const timer = timeout_ms === undefined ? undefined : setTimeout(lapse, timeout_ms);
    emit('confirmation_required', request);
    const answered = new AbortController();
    const concluded = answer
      .finally(() => {
        clearTimeout(timer);
        answered.abort();
      })
      .then(({ args, ...each }) => {
        if (args) rewrite?.(args);
        return this.#conclude(request, each);
      });
    if (this.#canUseTool) {
      const { settle } = this.#confirmations.get(id) ?? {};
      void this.#askCallback(this.#canUseTool, request, answered.signal, Boolean(rewrite)).then(settle);
    }
    return permit.suspend(signal, concluded);
  }

  async #askCallback(
    canUseTool: CanUseTool,
    { tool_id: toolId, tool_name, args, task, reason, diffs, crosses_boundary: crossesBoundary }: ConfirmationRequest,
    signal: AbortSignal,
    canRewrite: boolean,
  ): Promise<Confirmation> {
    try {
      const context = { toolId, agent: task?.agent, reason, diffs, crossesBoundary, signal };
      const result = await canUseTool(tool_name, structuredClone(args), context);
      checkPermissionResult(result, 'Its result');
      const { behavior, message, updatedInput = args, scope } = result;
      if (behavior === 'deny') return { approved: false, reason: message };
      if (isDeepStrictEqual(updatedInput, args)) return { approved: true, scope };
      if (!canRewrite) throw new A3sError('INVALID_ARGUMENT', `This request for ${tool_name} takes no updatedInput.`);
      return { approved: true, args: updatedInput };
    } catch (error) {
      const message = this.#host.secrets.redact(`canUseTool failed: ${A3sError.from(error).explanation}`);
      if (!signal.aborted) this.#host.emit('notice', { level: 'warning', message });
      return { approved: false, reason: message };
    }
  }

  async #conclude({ tool_id, grants }: Pick<ConfirmationRequest, 'tool_id' | 'grants'>, answer: Confirmation) {
    const { emit, log } = this.#host;
    const { approved, reason, scope, timedOut } = answer;
    this.#ahead.set(tool_id, answer);
    const entry = { type: 'answered', tool_id, approved, reason, timedOut } as const;
    emitAnswer(entry, emit);
    await log.append(entry).finally(() => this.#ahead.delete(tool_id));
    if (approved && scope && grants) {
      await this.#host.grants.add(grants, scope).catch((error) => {
        emit('notice', { level: 'warning', message: `Approved once only. ${A3sError.from(error).explanation}` });
      });
    }
    return approved ? undefined : refusalFor(answer);
  }

  async #ask(request: Question, signal: AbortSignal): Promise<string | undefined> {
    const { emit, permit } = this.#host;
    const pending = this.#wait(this.#questions, request.question_id, request, signal);
    emit('user_question', request);
    const answered = pending.then((answer) => {
      emit('user_answer', { question_id: request.question_id, answer });
      return answer?.trim() || undefined;
    });
    return permit.suspend(signal, answered);
  }

  #wait<Request, Answer>(waiting: Waiting<Request, Answer>, id: string, request: Request, signal: AbortSignal) {
    signal.throwIfAborted();
    const answer = new Promise<Answer>((settle) => waiting.set(id, { request, settle, since: performance.now() }));
    return unlessAborted(signal, answer)
      .finally(() => waiting.delete(id))
      .catch((reason) => {
        this.#host.emit('request_withdrawn', { id });
        throw reason;
      });
  }
}

const SAID = 'The user declined, and said: ';
const DECLINED = 'The user declined. Do not try another way to the same end.';

/** For a host that passes a refusal on to another session's `confirmToolUse`. */
export const reasonIn = (refusal: string): string | undefined =>
  refusal === DECLINED ? undefined : refusal.replace(SAID, '');

function refusalFor({ reason, timedOut }: Pick<Confirmation, 'reason' | 'timedOut'>): string {
  if (timedOut) return 'It needs approval, and none came in time.';
  return reason ? SAID + reason : DECLINED;
}

function settle<Answer>(waiting: Waiting<unknown, Answer>, id: string, answer: Answer): void {
  const pending = waiting.get(id);
  if (!pending) throw new A3sError('INVALID_ARGUMENT', `Nothing with the id ${id} is waiting for an answer.`);
  pending.settle(answer);
}
