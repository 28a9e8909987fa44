import type { ToolCall, ToolCallContent, ToolCallLocation, ToolKind } from '@agentclientprotocol/sdk';
import { cut } from '../../runtime/base/strings.ts';
import type { FileDiff } from '../../runtime/index.ts';
import { toolInfo } from '../../runtime/sdk/tool-info.ts';
import { describeCall } from '../../text/calls.ts';
import { fenced } from '../../text/markdown.ts';
import { oneLine } from '../../text/sanitize.ts';
import type { Editor } from './editor.ts';

/** A call of a3s's, in the protocol's terms. */

const MAX_TITLE = 200;

export interface Call {
  id: string;
  name: string;
  args?: Record<string, unknown>;
  diffs?: FileDiff[];
  /** The subagent that makes it. */
  agent?: string;
}

export function toolCallOf({ id, name, args, diffs, agent }: Call, editor: Editor): ToolCall {
  const { title, subject } = describeCall(name, args);
  const { kind: own = 'other' } = toolInfo(name);
  const kind: ToolKind = own === 'shell' ? 'execute' : own === 'plan' ? 'other' : own;
  const full = oneLine(`${agent ? `${agent}: ` : ''}${title} ${subject}`.trim());
  return {
    toolCallId: id,
    name,
    title: full.length > MAX_TITLE ? `${cut(full, MAX_TITLE)}…` : full,
    kind: diffs?.length && diffs.every(({ action }) => action === 'delete') && kind === 'edit' ? 'delete' : kind,
    locations: locationsOf(args, diffs).map(({ path, line }) => ({ path: editor.pathOf(path), line })),
    rawInput: args,
  };
}

/** Editors draw text as Markdown, so it goes in a fence. */
export const textContent = (text: string): ToolCallContent[] =>
  text.trim() ? [{ type: 'content', content: { type: 'text', text: fenced(text) } }] : [];

/** One excerpt for each hunk: a session keeps no whole files, and a change in a large one stays small. */
export function diffContent(diffs: FileDiff[], editor: Editor): ToolCallContent[] {
  return diffs.flatMap(({ path, action, hunks, omitted, remark }) => [
    ...hunks.map(({ lines }) => ({
      type: 'diff' as const,
      path: editor.pathOf(path),
      oldText: action === 'create' ? null : sideOf(lines, '-'),
      newText: sideOf(lines, '+'),
    })),
    ...textContent(
      [
        ...(hunks.length === 0 || action === 'delete' ? [`${action} ${path}`] : []),
        ...(remark ? [`${path}: ${remark}`] : []),
        ...(omitted > 0 ? [`${path}: ${omitted} more lines of the diff are not shown`] : []),
      ].join('\n'),
    ),
  ]);
}

/** A line that starts with a backslash says that the one before it has no line ending. */
function sideOf(lines: string[], mark: '+' | '-'): string {
  return lines
    .map((line, n) =>
      line[0] === mark || line[0] === ' ' ? line.slice(1) + (lines[n + 1]?.[0] === '\\' ? '' : '\n') : '',
    )
    .join('');
}

function locationsOf(args: Call['args'] = {}, diffs: FileDiff[] = []): ToolCallLocation[] {
  if (diffs.length > 0) return diffs.map(({ path, hunks: [first] }) => ({ path, line: first && firstChange(first) }));
  const { file_path, path = file_path, offset } = args;
  if (typeof path !== 'string' || path.startsWith('~')) return [];
  return [{ path, line: Number.isInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined }];
}

const firstChange = ({ newStart, lines }: FileDiff['hunks'][number]): number =>
  newStart + lines.findIndex((line) => line[0] !== ' ');
