import { plural } from '../../runtime/base/strings.ts';
import type { SessionStatus } from '../../runtime/index.ts';
import { table } from '../../text/measure.ts';
import { dollars, withCommas } from '../../text/numbers.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

const BAR_CELLS = 20;

const PART_NAMES: Record<keyof SessionStatus['parts'], string> = {
  system: 'system prompt',
  tools: 'tool list',
  instructions: 'instructions',
  summary: 'summary',
  prompts: 'your prompts',
  replies: 'replies',
  results: 'tool results',
};

const percent = (part: number, whole: number, round = Math.round): string =>
  `${whole ? round((100 * part) / whole) : 0}%`;

export async function status(chat: Chat): Promise<void> {
  const { session, config } = chat;
  const { model, effort, mode, credentialSource } = session.settings;
  const { usage, cost, modelCalls, parts, usedTokens, windowTokens, isWindowGuessed, compactsAtTokens } =
    await session.status();
  const { columns } = chat.surface.screen();
  const digits = withCommas(usedTokens).length;
  const cells = Math.min(BAR_CELLS, columns - digits - 20);
  const part = ([name, tokens]: [string, number]): [string, string] => [
    `  ${PART_NAMES[name as keyof typeof parts]}`,
    `${withCommas(tokens).padStart(digits)} ${style.quiet('━'.repeat(Math.max(0, Math.ceil((cells * tokens) / usedTokens))))}`,
  ];
  const cached = `${withCommas(usage.cache_read_tokens)} read (${percent(usage.cache_read_tokens, usage.prompt_tokens)} of input)`;
  const rows: [string, string][] = [
    ['session', session.isSaved ? session.id : 'not saved until the first prompt'],
    ...(session.title ? [['title', oneLine(session.title)] as [string, string]] : []),
    ['workspace', oneLine(session.workspace + (session.branch ? ` on ${session.branch}` : ''))],
    ['model', oneLine(`${model}, effort ${effort}, credential ${credentialSource}`)],
    ['mode', mode],
    ['config', oneLine(config.files.map(({ path }) => path).join(', ')) || 'no file'],
    ['', ''],
    [
      'context',
      `${withCommas(usedTokens)} of ${withCommas(windowTokens)} tokens (${percent(usedTokens, windowTokens, Math.ceil)}); compacts at ${withCommas(compactsAtTokens)}`,
    ],
    ...(isWindowGuessed ? [['', "The window is a guess. Set the model's limit.context."] as [string, string]] : []),
    ...Object.entries(parts)
      .filter(([, tokens]) => tokens > 0)
      .map(part),
    ['', ''],
    [
      'tokens',
      `${withCommas(usage.prompt_tokens)} in, ${withCommas(usage.completion_tokens)} out, over ${plural(modelCalls, 'call')}`,
    ],
    ['cache', `${cached}, ${withCommas(usage.cache_write_tokens)} written`],
    [
      'cost',
      cost === undefined ? (modelCalls ? 'unknown: the model has no `cost` in the config' : dollars(0)) : dollars(cost),
    ],
  ];
  chat.print({ kind: 'rows', rows: table(rows, columns, style.quiet) });
}
