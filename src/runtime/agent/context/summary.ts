import { bytesFor, textIn, textPart } from '../../protocol/content.ts';
import type { AssistantMessage, Message } from '../../protocol/messages.ts';
import { ModelFailure } from '../../providers/reply/failure.ts';
import type { SummaryTrigger } from '../extension.ts';
import { type History, isPinned, isPrompt } from '../log/history.ts';
import { callModel } from '../model-call.ts';
import { clip } from '../output/truncate.ts';
import type { RunContext } from '../state.ts';
import { SUMMARY_PROMPT } from './prompt.ts';
import { reportUsage } from './window.ts';

/** Shares of the window. */
const SUMMARY_SHARE = 0.2;
const USER_WORDS_SHARE = 0.12;
const TRANSCRIPT_SHARE = 0.6;
const MIN_TRANSCRIPT_BYTES = 1000;
const RESULT_BYTES_IN_TRANSCRIPT = 2000;

/** Replaces all but the last `keep` messages by a summary. If that fails, nothing is changed. */
export async function summarise(
  context: RunContext,
  keep: number,
  trigger: SummaryTrigger = 'auto',
  focus?: string,
): Promise<boolean> {
  const { state, client } = context;
  const { history } = state.log;
  const old = history.messages.slice(0, history.messages.length - keep).filter((message) => !isPinned(message));
  if (old.every((message) => message.role === 'user' && message.origin)) return false;

  for (const hook of context.hooks) await hook.beforeSummary?.(trigger);
  state.emit('context_compacting', {});
  const reply = await requestSummary(context, old.map(transcribe).join('\n\n'), focus);
  const note = textIn(reply).trim();
  if (!note)
    throw new ModelFailure('rejected', `${reply.model} gave an empty summary.`, 'The history is unchanged; try again.');
  const keptPrompts = history.messages.slice(history.messages.length - keep).filter(isPrompt).length;
  const summary = [
    `The earlier conversation was replaced by this summary.\n\n${clip(note, bytesFor(client.window * SUMMARY_SHARE))}`,
    ...carriedFacts(history, keptPrompts, bytesFor(client.window * USER_WORDS_SHARE)),
  ].join('\n\n');
  await state.log.append({ type: 'rewrite', kind: 'summary', keep, summary, usage: reply.usage, cost: reply.cost });
  for (const hook of context.hooks) await hook.afterSummary?.(summary, trigger);
  reportUsage(context);
  return true;
}

async function requestSummary(context: RunContext, transcript: string, focus?: string): Promise<AssistantMessage> {
  const { client } = context;
  for (let bytes = Buffer.byteLength(transcript); ; bytes /= 2) {
    bytes = Math.floor(Math.min(bytes, bytesFor(client.window * TRANSCRIPT_SHARE)));
    const text = `<conversation>\n${clip(transcript, bytes)}\n</conversation>\n\nWrite the summary now.${focus ? ` Focus on: ${focus}` : ''}`;
    const messages: Message[] = [{ role: 'user', content: [textPart(text)] }];
    try {
      const room = Math.floor(client.window * SUMMARY_SHARE);
      return await callModel(context, {
        system: SUMMARY_PROMPT,
        tools: [],
        messages,
        effort: 'low',
        thinkingBudget: 0,
        room,
      });
    } catch (error) {
      if (!(error instanceof ModelFailure && error.kind === 'overflow') || bytes < MIN_TRANSCRIPT_BYTES) throw error;
      client.window = Math.min(client.window, error.contextLimit ?? client.window);
    }
  }
}

function transcribe(message: Message): string {
  if (message.role === 'tool')
    return `[result of ${message.name}]\n${clip(textIn(message), RESULT_BYTES_IN_TRANSCRIPT)}`;
  const parts = message.content.map((part) => {
    if (part.type === 'tool_call')
      return `[call ${part.name}] ${clip(JSON.stringify(part.args), RESULT_BYTES_IN_TRANSCRIPT)}`;
    return part.type === 'text' ? part.text : '';
  });
  return [`[${message.role}]`, ...parts].filter(Boolean).join('\n');
}

/** What is too important to trust to a summary: the user's words, the files changed, and the plan. */
function carriedFacts({ prompts, changedFiles, plan }: History, keptPrompts: number, bytes: number): string[] {
  const [first, ...later] = prompts.slice(0, prompts.length - keptPrompts).map((prompt) => clip(prompt, bytes / 2));
  let bytesLeft = bytes - Buffer.byteLength(first ?? '');
  const oldestFitting = later.findLastIndex((prompt) => {
    bytesLeft -= Buffer.byteLength(prompt);
    return bytesLeft < -100;
  });
  const words = [first ?? [], later.slice(oldestFitting + 1)]
    .flat()
    .map((prompt) => `<message>\n${prompt}\n</message>`);
  const sections: [string, string[]][] = [
    ["The user's messages", words],
    ['Files changed with the file tools', [...changedFiles].slice(-100)],
    ['The plan', plan.map(({ step, status }) => `- [${status}] ${step}`)],
  ];
  return sections.filter(([, lines]) => lines.length > 0).map(([title, lines]) => `${title}:\n${lines.join('\n')}`);
}
