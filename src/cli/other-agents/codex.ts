import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../runtime/base/errors.ts';
import { locateHome } from '../../runtime/base/home.ts';
import { swallow } from '../../runtime/base/logger.ts';
import { quote } from '../../runtime/base/process/programs.ts';
import { objectOf } from '../../runtime/base/validate.ts';
import type { Part } from '../../runtime/index.ts';
import { textIn } from '../../runtime/protocol/index.ts';
import {
  asText,
  type Call,
  partsOf,
  type Row,
  readRows,
  type Step,
  type TranscriptFormat,
  userParts,
} from './transcript.ts';

const INJECTED =
  /^\s*(# AGENTS\.md instructions|<\/?image\b|<(environment_context|user_instructions|turn_aborted|skill|subagent_notification)>)/;
const SHELL_TOOLS = ['exec_command', 'shell_command', 'shell'];

export const codex: TranscriptFormat = {
  agent: 'Codex',

  /** All projects' sessions are filed by date, so the first row of each has to be read. */
  async locate(workspace, env) {
    const folder = join(locateHome(env).codex, 'sessions');
    const names = attempt(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
    const found = [];
    for (const path of names.filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name))) {
      const { id, cwd, source } = (await headerOf(path).catch(swallow('read a session of Codex'))) ?? {};
      if (asText(id) && cwd === workspace && !objectOf(source).subagent) found.push({ sessionId: asText(id), path });
    }
    return found;
  },

  promptIn,

  async read(rows) {
    const steps: Step[] = [];
    const calls = new Map<unknown, Call>();
    for await (const row of rows) {
      const { timestamp: at } = row;
      const item = objectOf(row.payload);
      const content = promptIn(row);
      if (content) steps.push({ kind: 'prompt', at, content });
      // A summary that OpenAI's server made is encrypted, and has no text. All that it stood for is kept instead.
      else if (row.type === 'compacted') steps.push({ kind: 'summary', at, text: asText(item.message), keep: 0 });
      else if (item.type === 'thread_rolled_back') rollBack(steps, Number(item.num_turns));
      else if (row.type !== 'response_item' || objectOf(row.metadata).compaction_output) continue;
      else if (item.role === 'assistant')
        steps.push({ kind: 'reply', at, text: textIn({ content: partsOf(item.content) }), calls: [] });
      else if (item.type === 'function_call' || item.type === 'custom_tool_call') {
        const call = callOf(item);
        const last = steps.at(-1);
        calls.set(item.call_id, call);
        if (last?.kind === 'reply' && !last.calls[0]?.result) last.calls.push(call);
        else steps.push({ kind: 'reply', at, text: '', calls: [call] });
      } else if ('output' in item) {
        const call = calls.get(item.call_id);
        if (call) call.result = resultOf(partsOf(item.output));
      }
    }
    return steps;
  },
};

async function headerOf(path: string): Promise<Row> {
  for await (const row of readRows(path)) return objectOf(row.payload);
  return {};
}

function promptIn(row: Row): Part[] | undefined {
  const { role, content } = objectOf(row.payload);
  return row.type === 'response_item' && role === 'user' ? userParts(content, INJECTED) : undefined;
}

function rollBack(steps: Step[], turns: number): void {
  for (let left = turns; left > 0 && steps.length > 0; ) if (steps.pop()?.kind === 'prompt') left--;
}

/** Commands and patches take the form of a3s's tools, as a model copies the calls that it sees. */
function callOf(item: Row): Call {
  const name = asText(item.name);
  if (item.type === 'custom_tool_call')
    return { name, args: { [name === 'apply_patch' ? 'patch' : 'input']: asText(item.input) } };
  const args = objectOf(attempt(() => JSON.parse(asText(item.arguments))));
  if (!SHELL_TOOLS.includes(name)) return { name, args };
  const given = args.cmd ?? args.command;
  const command = Array.isArray(given) ? given.map(asText).map(quote).join(' ') : asText(given);
  return { name: 'bash', args: { command, workdir: args.workdir } };
}

const resultOf = (content: Part[]): Call['result'] => ({
  content,
  isError: /^(Process exited with code|Exit code:) [1-9]/m.test(textIn({ content }).split('\nOutput:', 1)[0] ?? ''),
});
