import { plural } from '../../../base/strings.ts';
import type { DropReason } from '../evidence/types.ts';
import { inChinese } from './problems.ts';
import type { RecoveryCause } from './report.ts';

/** All that a report says in its own voice. */

export const en = {
  language: 'en',
  recovery: 'DeepResearch Recovery Report',
  lowConfidence: 'Low confidence',
  recoveryAdvice: 'This is what was gathered, not an answer.',
  summary: 'Summary',
  contents: 'Contents',
  details: 'Details',
  findings: 'Findings so far',
  openQuestions: 'Open questions',
  openNote: 'The model’s own words. Nothing here was checked.',
  unchecked: 'Headings and open questions are the model’s own words, and were not checked.',
  problem: (message: string) => message,
  quotes: 'Quotes',
  sources: 'Sources',
  dropped: 'Dropped claims',
  droppedNote: 'These did not pass the checks. Do not rely on them.',
  problems: 'Problems met',
  method: 'How this was checked',
  provenance:
    'a3s found each quote in the stored text of its source. A found quote shows provenance, not truth: the source itself may be wrong.',
  columns: ['Source', 'Quotes', 'Retrieved', 'SHA-256'],
  found: 'Found in the stored text',
  unjudged: 'support not checked',
  cut: 'stored in part',
  close: 'Close',
  storage: 'The stored texts are in sources/, and evidence.json gives each quote’s place in them.',
  citation: (n: number) => `Quote ${n}`,
  line: (n: number) => `line ${n}`,
  tally: (sources: number, quotes: number) => [plural(sources, 'source'), plural(quotes, 'checked quote')],
  scope: (web: boolean): string => (web ? 'web and workspace' : 'workspace only'),
  support: (supported: number, all: number): string =>
    supported === 0
      ? 'Whether the quotes support the claims was not checked.'
      : `A separate model call judged ${supported} of ${plural(all, 'claim')} to be supported by the quotes${supported < all ? '; the rest were not checked' : ''}.`,
  route: (model: string, isDirect: boolean, rounds: number) =>
    `Researched by ${model} on ${isDirect ? 'the direct path' : 'parallel tracks'}, in ${plural(rounds, 'round')}.`,
  causes: {
    stopped: 'The run was stopped before its report was written.',
    no_sources: 'No source could be gathered.',
    no_findings: 'No claim could be traced to a quote in the sources.',
    not_written: 'The model did not write the report.',
    untraceable: 'What the model wrote could not be traced to the quotes.',
  } satisfies Record<RecoveryCause, string>,
  dropReasons: {
    unknown_source: 'It names a source that was not gathered.',
    not_found: 'Its quote is not in the source.',
    fragment: 'Its quote is less than a whole clause.',
    too_long: 'Its quote is too long.',
    uncited: 'It cites no checked quote.',
    unsupported: 'Its quotes do not support it.',
  } satisfies Record<DropReason, string>,
};

export type Words = typeof en;

const zh: Words = {
  language: 'zh-Hans',
  recovery: en.recovery,
  lowConfidence: '低置信度（low confidence）',
  recoveryAdvice: '以下只是已收集到的材料，并非结论。',
  summary: '摘要',
  contents: '目录',
  details: '详情',
  findings: '已有发现',
  openQuestions: '待解问题',
  openNote: '以下是模型自己的表述，未经核对。',
  unchecked: '小标题和待解问题是模型自己的表述，未经核对。',
  problem: inChinese,
  quotes: '引文',
  sources: '来源',
  dropped: '已剔除的论断',
  droppedNote: '以下内容未通过核对，请勿采信。',
  problems: '遇到的问题',
  method: '核对方法',
  provenance: '每条引文都已由 a3s 在所存的来源原文中找到。找到引文只能说明出处，不能证明内容属实：来源本身也可能有误。',
  columns: ['来源', '引文', '获取时间', 'SHA-256'],
  found: '已在所存原文中找到',
  unjudged: '未核对引文是否支持',
  cut: '仅保存了一部分',
  close: '关闭',
  storage: '原文保存在 sources/ 中，evidence.json 记录了每条引文的位置。',
  citation: (n) => `引文 ${n}`,
  line: (n) => `第 ${n} 行`,
  tally: (sources, quotes) => [`${sources} 个来源`, `${quotes} 条已核对引文`],
  scope: (web) => (web ? '网络与工作区' : '仅工作区'),
  support: (supported, all) =>
    supported === 0
      ? '尚未核对引文是否支持各条论断。'
      : `经另一次独立的模型调用判断，${all} 条论断中有 ${supported} 条得到引文支持${supported < all ? '，其余未经核对' : ''}。`,
  route: (model, isDirect, rounds) => `由 ${model} 以${isDirect ? '直接路径' : '并行路径'}完成，共 ${rounds} 轮。`,
  causes: {
    stopped: '报告写成之前，研究已被中止。',
    no_sources: '未能收集到任何来源。',
    no_findings: '没有任何论断能追溯到来源中的引文。',
    not_written: '模型未能写出报告。',
    untraceable: '模型所写的内容无法追溯到引文。',
  },
  dropReasons: {
    unknown_source: '所指来源并非本次收集。',
    not_found: '来源中找不到该引文。',
    fragment: '引文不足一个完整分句。',
    too_long: '引文过长。',
    uncited: '没有引用已核对的引文。',
    unsupported: '引文不支持该论断。',
  },
};

/** Chinese for a query that is mostly in Chinese, which may well name things in English. */
export function wordsFor(query: string): Words {
  const count = (pattern: RegExp) => query.match(pattern)?.length ?? 0;
  return count(/\p{sc=Han}/gu) > count(/[a-z]+/gi) && count(/[\p{sc=Hiragana}\p{sc=Katakana}]/gu) === 0 ? zh : en;
}
