import { firstLine } from '../runtime/base/strings.ts';
import type { FileDiff, Message, SessionEntry, StoredSession } from '../runtime/index.ts';
import { textIn } from '../runtime/protocol/index.ts';
import { describeCall } from '../text/calls.ts';
import { code, fenced } from '../text/markdown.ts';
import { oneLine, plain } from '../text/sanitize.ts';

type ToolMessage = Extract<Message, { role: 'tool' }>;

const MAX_SUBJECT = 200;

/** A conversation as Markdown. With `brief`, a tool call is one line; otherwise its changes or its output follow. */
export function markdownOf({ id, workspace, model, effort, conversation }: StoredSession, brief = false): string {
  const argumentsOf = new Map<string, Record<string, unknown>>();
  const blocksOf = (entry: SessionEntry): string[] => {
    if (entry.type === 'rewrite' && entry.kind === 'summary') return ['*The conversation was compacted here.*'];
    if (entry.type === 'run_end') return ending(entry);
    if (entry.type !== 'message') return [];
    const { message } = entry;
    if (message.role === 'tool') return toolBlocks(message, argumentsOf.get(message.callId), brief);
    if (message.role === 'user') return message.origin ? [] : ['## You', quoted(promptOf(message)), '## a3s'];
    for (const part of message.content) if (part.type === 'tool_call') argumentsOf.set(part.id, part.args);
    return [withClosedFences(textIn(message).trim())];
  };
  const started = new Date(conversation[0]?.at ?? 0).toJSON();
  const facts = [
    `- Workspace: ${code(workspace)}`,
    ...(model ? [`- Model: ${code(model)}, ${effort}`] : []),
    `- Started: ${started}`,
  ];
  const blocks = [`# Session ${oneLine(id)}`, facts.join('\n'), ...conversation.flatMap(blocksOf)];
  return plain(`${blocks.filter(Boolean).join('\n\n')}\n`);
}

const promptOf = ({ content }: Extract<Message, { role: 'user' }>): string =>
  content.map((part) => (part.type === 'text' ? part.text : '[image]')).join('\n\n');

function ending({ error, verification: { status, reason } }: SessionEntry & { type: 'run_end' }): string[] {
  return [
    error ? `**Stopped:** ${oneLine(error.message)}` : '',
    status === 'unchanged' ? '' : `**Status:** ${status}${reason ? `. ${oneLine(reason)}` : ''}`,
  ];
}

function toolBlocks(message: ToolMessage, args: Record<string, unknown> | undefined, brief: boolean): string[] {
  const { title, subject } = describeCall(message.name, args);
  const start = firstLine(subject, MAX_SUBJECT);
  const named = start && code(start === subject ? start : `${start}…`);
  const line = ['-', `**${oneLine(title)}**`, named, message.error && `(${message.error})`].filter(Boolean).join(' ');
  if (brief) return [line];
  const diffs = (message.details?.diffs ?? []).map(diffBlock);
  return [line, start === subject ? '' : fenced(subject), ...(diffs.length > 0 ? diffs : [fenced(textIn(message))])];
}

function diffBlock({ path, action, hunks, omitted, remark }: FileDiff): string {
  const body = hunks.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines]);
  const rest = omitted > 0 ? `… ${omitted} more lines` : [];
  return fenced([`${action} ${path}`, remark ?? [], body, rest].flat().join('\n'), 'diff');
}

const quoted = (text: string): string => text.trim().replace(/^/gm, '> ').replace(/^> $/gm, '>');

/** A reply that was cut short inside a code block would swallow the rest of the document. */
function withClosedFences(text: string): string {
  let open: string | undefined;
  for (const [, fence = '', rest = ''] of text.matchAll(/^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)$/gm)) {
    if (!open) open = fence;
    else if (fence.startsWith(open) && !rest.trim()) open = undefined;
  }
  return open ? `${text}\n${open}` : text;
}
