import { callback, choice, count, fields, flag, is, number, text, words } from '../../base/validate.ts';

export const MAX_DIMENSION = 16_384;
const MAX_HITS = 100;

const between = (least: number, most: number) =>
  number(
    `a whole number from ${least} to ${most}`,
    (value) => Number.isInteger(value) && value >= least && value <= most,
  );

const shape = { dimension: between(1, MAX_DIMENSION), normalization: choice(['none', 'unit']) };
const described = { provider: words, model: words, revision: text, ...shape, embed: callback };

export const checkRetrievalOptions = fields({
  enabled: flag,
  // It may keep its own state beside these.
  embedder(value, path) {
    const known = Object.keys(described).map((key) => [key, (value as Record<string, unknown> | null)?.[key]]);
    fields(described, ['provider', 'model', 'dimension', 'embed'])(Object.fromEntries(known), path);
  },
  model: words,
  allowSourceEgress: flag,
  ...shape,
  queryPrefix: text,
  documentPrefix: text,
  batchSize: count,
  semanticReadinessTimeoutMs: between(0, 2 ** 31 - 1),
});

const query = is(
  'text of 1 to 4000 characters',
  (value) => typeof value === 'string' && value.trim() !== '' && value.length <= 4000,
);

export const checkRetrievalRequest = fields({ query, path: text, include: text, limit: between(1, MAX_HITS) }, [
  'query',
]);
