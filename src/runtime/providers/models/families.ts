import type { Quirk } from './quirks.ts';

/** What holds for a line of models, wherever it is served. The catalogue knows more of those that it lists. */
export interface Family {
  /** The tokens that its recent models take at least. */
  context?: number;
  output?: number;
  /** It takes an effort or thinking setting. */
  reasoning?: boolean;
  /** It picks its own thinking budget from the effort. */
  adaptive?: boolean;
  /** Whose rules its tools' schemas must follow. */
  schema?: 'anthropic' | 'openai' | 'gemini' | 'moonshot';
  /** Nothing is cached unless the request marks it. */
  cacheMarks?: boolean;
  /** It was trained on `apply_patch`. */
  patches?: boolean;
  quirks?: Quirk[];
}

const claude: Family = { context: 200_000, schema: 'anthropic', cacheMarks: true };
const gpt: Family = { schema: 'openai', patches: true };
const gemini: Family = { context: 1_048_576, schema: 'gemini' };

/** The first match counts. */
const FAMILIES: [RegExp, Family][] = [
  [/claude-3/, { ...claude, output: 8192 }],
  [/claude-\w+-4(-[015])?$/, { ...claude, output: 32_000, reasoning: true }],
  [/claude-/, { ...claude, output: 128_000, reasoning: true, adaptive: true }],
  [/^gpt-oss/, { context: 131_072, reasoning: true }],
  [/^(gpt-([5-9]|\d\d(?!-turbo))|codex)/, { ...gpt, context: 272_000, reasoning: true }],
  [/^o\d/, { ...gpt, context: 200_000, reasoning: true }],
  [/^gpt-/, gpt],
  [/^gemini-2-5/, { ...gemini, reasoning: true }],
  [/^gemini-[12]\b/, gemini],
  [/^gemini-/, { ...gemini, reasoning: true, quirks: ['missing_signature'] }],
  [/^grok-(4-[3-9]|[5-9])\b/, { context: 256_000, reasoning: true }],
  [/^deepseek-(v[4-9]|flash|pro)/, { context: 1_000_000, reasoning: true }],
  [/^glm-[5-9]/, { context: 200_000, reasoning: true }],
  [/^kimi-k[3-9]/, { context: 1_048_576, reasoning: true, schema: 'moonshot' }],
  [/^(kimi|moonshot)-/, { schema: 'moonshot' }],
  [/^(mi[sx]|minis|magis|devs|codes|pix)tral/, { quirks: ['long_ids', 'user_after_tool'] }],
];

/** A model's id without what a cloud or a router adds: `us.anthropic.claude-x-1.5-20260101-v1:0` is `claude-x-1-5`. */
export const plainName = (id: string): string =>
  id
    .toLowerCase()
    .replace(/^.*\//, '')
    .replace(/^([a-z-]+\.)+(?=[a-z])/, '')
    .replace(/-v\d+:\d+$|[:@].*$|(?<=claude.*)-v\d$/, '')
    .replace(/-\d{8}$/, '')
    .replaceAll('.', '-');

/** The config's `family` names the model behind an id that says nothing, such as a deployment's. */
export function familyOf({ id, family }: { id: string; family?: string }): Family {
  const named = (name = '') => FAMILIES.find(([pattern]) => pattern.test(plainName(name)))?.[1];
  return named(id) ?? named(family) ?? {};
}
