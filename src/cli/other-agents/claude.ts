import { basename, join } from 'node:path';
import { tryListing } from '../../runtime/base/fs/files.ts';
import { locateHome } from '../../runtime/base/home.ts';
import { swallow } from '../../runtime/base/logger.ts';
import { objectOf } from '../../runtime/base/validate.ts';
import type { Part } from '../../runtime/index.ts';
import { textIn, textPart } from '../../runtime/protocol/index.ts';
import {
  asRows,
  asText,
  type Call,
  partsOf,
  type Row,
  readRows,
  type Step,
  type TranscriptFormat,
  userParts,
} from './transcript.ts';

/** A longer folder name is cut here, and gets a hash. */
const MAX_FOLDER_NAME = 200;
const INJECTED = /^\s*(<(system-reminder|local-command-\w+|task-notification|ide_\w+)>|\[Request interrupted by user)/;

export const claude: TranscriptFormat = {
  agent: 'Claude Code',

  async locate(workspace, env) {
    const projects = join(locateHome(env).claude, 'projects');
    const wanted = workspace.normalize().replace(/[^a-zA-Z\d]/g, '-');
    const paths = (tryListing(projects) ?? [])
      .filter(({ name }) => name.slice(0, MAX_FOLDER_NAME) === wanted.slice(0, MAX_FOLDER_NAME))
      .flatMap(
        (folder) => tryListing(join(projects, folder.name))?.map(({ name }) => join(projects, folder.name, name)) ?? [],
      )
      .filter((path) => path.endsWith('.jsonl'));
    const found = [];
    // `my-app` and `my/app` share a folder.
    for (const path of paths)
      if ((await startFolder(path).catch(swallow('read a session of Claude Code'))) === workspace.normalize())
        found.push({ sessionId: basename(path, '.jsonl'), path });
    return found;
  },

  promptIn,

  async read(source) {
    const rows: Row[] = [];
    for await (const row of source) if (row.uuid && !row.isSidechain) rows.push(row);
    // Each block of a reply is a row, and the results of parallel calls are on branches of their own.
    const replies = new Map<unknown, Row[]>();
    const results = new Map<unknown, Call['result']>();
    for (const row of rows) {
      const blocks = asRows(objectOf(row.message).content);
      if (row.type === 'assistant') replies.set(replyId(row), [...(replies.get(replyId(row)) ?? []), ...blocks]);
      for (const { type, tool_use_id, content, is_error } of blocks)
        if (type === 'tool_result') results.set(tool_use_id, { content: partsOf(content), isError: is_error === true });
    }

    const steps: Step[] = [];
    const positions = new Map<unknown, number>();
    let keep = 0;
    for (const row of currentBranch(rows)) {
      const { timestamp: at, message } = row;
      const content = promptIn(row);
      const blocks = replies.get(replyId(row));
      positions.set(row.uuid, steps.length);
      if (content) steps.push({ kind: 'prompt', at, content });
      else if (row.subtype === 'compact_boundary') {
        const { headUuid } = objectOf(objectOf(row.compactMetadata).preservedSegment);
        keep = steps.length - (positions.get(headUuid) ?? steps.length);
      } else if (row.isCompactSummary)
        steps.push({ kind: 'summary', at, keep, text: textIn({ content: partsOf(objectOf(message).content) }) });
      else if (blocks && !row.isApiErrorMessage && objectOf(message).model !== '<synthetic>') {
        replies.delete(replyId(row));
        const calls = blocks
          .filter(({ type }) => type === 'tool_use')
          .map(({ id, name, input }) => ({ name: asText(name), args: objectOf(input), result: results.get(id) }));
        steps.push({ kind: 'reply', at, text: textIn({ content: partsOf(blocks) }), calls });
      }
    }
    return steps;
  },
};

const replyId = (row: Row): unknown => objectOf(row.message).id ?? row.uuid;

async function startFolder(path: string): Promise<string | undefined> {
  for await (const row of readRows(path)) if (row.cwd) return row.isSidechain ? undefined : asText(row.cwd).normalize();
  return undefined;
}

function promptIn(row: Row): Part[] | undefined {
  if (row.isSidechain || row.isMeta || row.isCompactSummary) return undefined;
  const attachment = objectOf(row.attachment);
  // What was typed during a turn.
  if (attachment.type === 'queued_command') return userParts(attachment.prompt, INJECTED);
  const parts = row.type === 'user' ? userParts(objectOf(row.message).content, INJECTED) : undefined;
  const text = textIn({ content: parts ?? [] });
  // The agent's own commands start with their name, and those that are prompts with a message.
  if (text.startsWith('<command-name>')) return undefined;
  if (!text.startsWith('<command-message>')) return parts;
  const field = (name: string) => new RegExp(`<command-${name}>(.*?)</command-${name}>`, 's').exec(text)?.[1] ?? '';
  return [textPart(`${field('name')} ${field('args')}`.trim() || text)];
}

/** Rows form a tree, in which a rewind leaves a dead branch. Where a parent is lost, the row before stands in. */
function currentBranch(rows: Row[]): Row[] {
  const parents = new Map<Row, Row | undefined>();
  const byId = new Map<unknown, Row>();
  for (const [n, row] of rows.entries()) {
    const parent = row.parentUuid ?? row.logicalParentUuid;
    if (parent) parents.set(row, byId.get(parent) ?? rows[n - 1]);
    byId.set(row.uuid, row);
  }
  const branch: Row[] = [];
  for (let row = rows.findLast(({ message }) => message); row; row = parents.get(row)) branch.push(row);
  return branch.reverse();
}
