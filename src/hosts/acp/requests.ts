import {
  A3sError,
  type ConfirmationRequest,
  type EventEnvelopeV1,
  type Question,
  type Session,
} from '../../runtime/index.ts';
import { approvalQuestion, lastingAnswer } from '../../text/approval.ts';
import { describeCall } from '../../text/calls.ts';
import { oneLine, visible } from '../../text/sanitize.ts';
import type { Editor, Option } from './editor.ts';
import { diffContent, textContent, toolCallOf } from './tool-calls.ts';

type Approval = 'once' | 'always' | 'reject';

/** Puts a session's approvals and questions to the editor's user. */
export class Requests {
  readonly #session: Session;
  readonly #editor: Editor;
  /** A session shows one request at a time. */
  #shown = new AbortController();

  constructor(session: Session, editor: Editor) {
    this.#session = session;
    this.#editor = editor;
  }

  onEvent({ type, payload }: EventEnvelopeV1): void {
    const session = this.#session;
    if (type === 'request_withdrawn') this.#shown.abort();
    else if (type === 'confirmation_required')
      this.#put(
        (signal) => this.#approve(payload, signal),
        () => session.confirmToolUse(payload.tool_id, false),
      );
    else if (type === 'user_question')
      this.#put(
        async (signal) => session.answerQuestion(payload.question_id, await this.#ask(payload, signal)),
        () => session.answerQuestion(payload.question_id),
      );
  }

  #put(ask: (signal: AbortSignal) => Promise<void>, refuse: () => void): void {
    this.#shown = new AbortController();
    const { signal } = this.#shown;
    ask(signal)
      .catch((error) => {
        if (signal.aborted) return;
        this.#editor.notice(
          'warning',
          `The editor gave no answer, which counts as no. ${A3sError.from(error).message}`,
        );
        refuse();
      })
      // Refusing fails only if the run has ended meanwhile.
      .catch(() => {});
  }

  async #approve(request: ConfirmationRequest, signal: AbortSignal): Promise<void> {
    const { tool_id: id, tool_name: name, args, diffs, task } = request;
    const session = this.#session;
    const editor = this.#editor;
    // A title is shortened, and what is approved must be seen whole.
    const subject = diffs ? diffContent(diffs, editor) : textContent(visible(describeCall(name, args).subject));
    const toolCall = {
      ...toolCallOf({ id, name, args, diffs, agent: task?.agent }, editor),
      content: [...subject, ...textContent(visible(approvalQuestion(request)))],
    };
    const lasting = lastingAnswer(request, session.settings.mode);
    const options: Option<Approval>[] = [
      { optionId: 'once', name: 'Yes', kind: 'allow_once' },
      ...(lasting ? [{ optionId: 'always', name: oneLine(lasting.label), kind: 'allow_always' } as const] : []),
      { optionId: 'reject', name: 'No', kind: 'reject_once' },
    ];
    // A connection is no call of the model's, so no result will close its card.
    const isOwnCard = name === 'network';
    if (isOwnCard) editor.update({ sessionUpdate: 'tool_call', ...toolCall, status: 'pending' });
    let answer: Approval | undefined;
    try {
      answer = await editor.choose(toolCall, options, signal);
    } finally {
      const status = answer && answer !== 'reject' ? 'completed' : 'failed';
      if (isOwnCard) editor.update({ sessionUpdate: 'tool_call_update', toolCallId: id, status });
    }
    if (answer === undefined) return void (await session.cancel());
    signal.throwIfAborted();
    const { accepts, saves } = (answer === 'always' && lasting) || {};
    if (accepts) session.acceptEdits();
    session.confirmToolUse(id, answer !== 'reject', undefined, saves ? 'project' : undefined);
  }

  async #ask({ question_id, question, options, allow_free_text }: Question, signal: AbortSignal) {
    const editor = this.#editor;
    if (editor.showsForms) {
      const properties = {
        ...(options.length > 0 && { choice: { type: 'string', title: 'Choice', enum: options } }),
        ...(allow_free_text && { text: { type: 'string', title: 'Your own answer' } }),
      };
      const { text, choice } = await editor.fillIn(question, { type: 'object', properties }, signal);
      return [text, choice].find((each): each is string => typeof each === 'string' && each.trim() !== '');
    }
    if (options.length === 0) return undefined;

    // Without forms, the only question that the protocol can ask is for permission.
    const toolCallId = question_id;
    editor.update({ sessionUpdate: 'tool_call', toolCallId, title: oneLine(question), status: 'pending' });
    const offered: Option<string>[] = [
      ...options.map((name, n) => ({ optionId: String(n), name: oneLine(name), kind: 'allow_once' as const })),
      { optionId: 'none', name: 'None of these', kind: 'reject_once' },
    ];
    const answer = await editor
      .choose({ toolCallId }, offered, signal)
      .finally(() => editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status: 'completed' }));
    return options[Number(answer)];
  }
}
