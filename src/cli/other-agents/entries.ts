import { randomUUID } from 'node:crypto';
import type { SessionEntry as Entry, Message } from '../../runtime/index.ts';
import { LOG_FORMAT, textPart, usageOf } from '../../runtime/protocol/index.ts';
import { asText, type Step } from './transcript.ts';

/** A transcript as a3s's own log. It names no model, mode or grant, so those are the user's own. */
export function entriesOf(steps: Step[], agent: string, workspace: string): Entry[] {
  const messageCounts: number[] = [];
  const stamp = (at?: unknown) => ({ uuid: randomUUID(), at: Date.parse(asText(at)) || Date.now() });
  const entries: Entry[] = [{ type: 'session', format: LOG_FORMAT, workspace, ...stamp(steps[0]?.at) }];
  for (const [n, step] of steps.entries()) {
    const messages = messagesOf(step, agent, n);
    for (const message of messages) entries.push({ type: 'message', message, ...stamp(step.at) });
    if (step.kind === 'summary' && step.text.trim()) {
      const keep = messageCounts.slice(n - step.keep).reduce((sum, count) => sum + count, 0);
      entries.push({ type: 'rewrite', kind: 'summary', keep, summary: step.text, usage: usageOf(), ...stamp(step.at) });
    }
    messageCounts.push(messages.length);
  }
  const note = `The conversation so far took place in ${agent}. Use only the tools that you are offered now. Files may have changed since.`;
  entries.push({ type: 'message', message: { role: 'user', origin: 'host', content: [textPart(note)] }, ...stamp() });
  return entries;
}

function messagesOf(step: Step, agent: string, position: number): Message[] {
  if (step.kind === 'prompt') return [{ role: 'user', content: step.content }];
  if (step.kind === 'summary' || (!step.text && step.calls.length === 0)) return [];
  // Some servers repeat their ids, which others refuse.
  const calls = step.calls.map((call, n) => ({ ...call, id: `imported_${position}_${n}` }));
  return [
    {
      role: 'assistant',
      model: agent,
      content: [
        ...(step.text ? [textPart(step.text)] : []),
        ...calls.map(({ id, name, args }) => ({ type: 'tool_call' as const, id, name, args })),
      ],
      stop: 'end',
      usage: usageOf(),
    },
    ...calls.map(
      ({ id, name, result }): Message => ({
        role: 'tool',
        callId: id,
        name,
        content: result?.content.length
          ? result.content
          : [textPart(result ? '(no output)' : 'No result was recorded.')],
        error: result ? (result.isError ? 'failed' : undefined) : 'interrupted',
      }),
    ),
  ];
}
