import { A3sError } from '../../base/errors.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import { sideCall } from '../model-call.ts';
import type { RunContext } from '../state.ts';
import { conversationRequest } from './step.ts';

const PREFACE =
  'The user asks this on the side. Answer briefly from what you know, and call no tool. Your work goes on without this exchange, and calls that have no result yet may still be running.';

/** The request is the conversation's own with one more message, so all but that comes from the prompt cache. */
export async function answerSideQuestion(context: RunContext, question: string): Promise<string> {
  const { state, run } = context;
  const asked = { role: 'user' as const, content: [textPart(`${PREFACE}\n\n${state.secrets.redact(question)}`)] };
  const request = conversationRequest(context, [...state.log.conversation.messages, asked]);
  // Its retries are not those of the turn that a client may be showing.
  const quiet = { ...context, state: { ...state, emit() {} } };
  const reply = await sideCall(quiet, request, run.signal);
  const answer = state.secrets.redact(textIn(reply).trim());
  if (answer) return answer;
  throw new A3sError('MODEL_FAILED', 'The model could not answer that without tools.', 'Send it as a prompt.');
}
