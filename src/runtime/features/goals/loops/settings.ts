import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { A3sError } from '../../../base/errors.ts';
import type { LoopFolder } from './folder.ts';

const DEFAULT_TOKENS = 120_000;
const DEFAULT_ITERATIONS = 3;

const tokens = z.optional(z.int().check(z.gte(0)));
const iterations = z.optional(z.int().check(z.gte(1)));
const version = z.optional(z.literal(1));
const glob = z.string().check(
  z.trim(),
  z.refine((text) => /^(?!!)(?!\.?\/*$).+$/.test(text), 'expected a glob that does not start with "!"'),
);

const LOOP = z.strictObject({
  version,
  id: z.optional(z.string()),
  pattern: z._default(z.string(), 'custom'),
  goal: z.string().check(z.trim(), z.minLength(1)),
  level: z._default(z.pipe(z.string().check(z.toUpperCase()), z.enum(['L1', 'L2', 'L3'])), 'L1'),
  cadence: z.optional(z.string()),
  os_runtime: z.optional(z.boolean()),
  worktree: z._default(z.boolean(), false),
  maker_agent: z._default(z.string(), 'implementer'),
  checker_agent: z._default(z.string(), 'verifier'),
  budget_tokens_per_day: tokens,
  max_iterations_per_run: iterations,
  denylist: z._default(z.array(glob), []),
  connectors: z._default(z.array(z.string()), []),
});

const BUDGET = z.strictObject({
  version,
  tokens_per_day: tokens,
  max_iterations_per_run: iterations,
  kill_switch: z._default(z.boolean(), false),
  completion_gate: z.optional(z.string()),
});

export type LoopSettings = z.infer<typeof LOOP> & { tokensPerDay: number; maxIterations: number; isKilled: boolean };

export const readBudget = (folder: LoopFolder) => readToml(folder, 'budget.toml', BUDGET);

/** Where both files set a limit, the lower holds. */
export async function readSettings(folder: LoopFolder): Promise<LoopSettings> {
  const loop = await readToml(folder, 'loop.toml', LOOP);
  const budget = await readBudget(folder);
  const lower = (a?: number, b?: number) => (a === undefined || b === undefined ? (a ?? b) : Math.min(a, b));
  return {
    ...loop,
    denylist: loop.denylist.map((each) => each.replaceAll('\\', '/').replace(/^\.?\/+/, '')),
    tokensPerDay: lower(loop.budget_tokens_per_day, budget.tokens_per_day) ?? DEFAULT_TOKENS,
    maxIterations: lower(loop.max_iterations_per_run, budget.max_iterations_per_run) ?? DEFAULT_ITERATIONS,
    isKilled: budget.kill_switch,
  };
}

async function readToml<T>(folder: LoopFolder, name: string, schema: z.ZodMiniType<T>): Promise<T> {
  const { default: toml } = await import('@iarna/toml');
  const text = (await folder.read(name)) ?? '';
  const invalid = (where: string, problem: string) =>
    new A3sError('CONFIG_INVALID', `${folder.locate(name)}${where}: ${problem}`, 'Correct the file, and try again.');
  let data: unknown;
  try {
    data = toml.parse(text);
  } catch (error) {
    const { line = 0, col = 0, message } = error as Error & { line?: number; col?: number };
    throw invalid(`:${line + 1}:${col + 1}`, message.split(/ at row \d|\n/, 1)[0] as string);
  }
  const parsed = z.safeParse(schema, data, { error: en().localeError });
  if (parsed.success) return parsed.data;
  throw invalid('', parsed.error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
}
