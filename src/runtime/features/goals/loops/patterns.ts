import { mkdirSync } from 'node:fs';
import type { JsonMap } from '@iarna/toml';
import { A3sError } from '../../../base/errors.ts';
import { digestOf } from '../../../base/fs/bytes.ts';
import type { Home } from '../../../base/home.ts';
import { gitRoot } from '../../../workspace/git/repository.ts';
import { LoopFolder } from './folder.ts';
import { Loop } from './loop.ts';

const DEFAULT_PATTERN = 'daily-triage';

export const PATTERNS: Record<string, { tokens: number; cadence: string; changesFiles?: true; goal: string }> = {
  'daily-triage': {
    tokens: 120_000,
    cadence: '1d',
    goal: 'Report what needs attention today: recent commits, failing checks and new TODOs, the most urgent first. Change no file.',
  },
  'ci-sweeper': {
    tokens: 220_000,
    cadence: '1h',
    changesFiles: true,
    goal: "Run the project's checks. Fix the cause of each failure with the smallest change, and weaken no test.",
  },
  'pr-babysitter': {
    tokens: 200_000,
    cadence: '1h',
    goal: 'For each branch that is not merged, report conflicts, faults in its changes, and what it still needs. Change no file.',
  },
  'dependency-sweeper': {
    tokens: 160_000,
    cadence: '1w',
    changesFiles: true,
    goal: 'Find dependencies that are unused or out of date. Make the safe changes, and report the rest.',
  },
  'changelog-drafter': {
    tokens: 80_000,
    cadence: '1d',
    changesFiles: true,
    goal: 'Bring CHANGELOG.md up to date with the commits since its last entry, in words for users.',
  },
  'agent-dev': {
    tokens: 100_000,
    cadence: '1d',
    changesFiles: true,
    goal: "Compare this project's agents and skills with its code, and correct what is wrong or out of date in them.",
  },
};

const SKILLS = {
  'skills/maker.md':
    'Work toward the goal in small steps, and run the checks as you go. Fix causes: never weaken, skip or special-case a test. End with a report of what you did and found, and what is left.\n',
  'skills/verifier.md':
    'Believe nothing that you have not seen in the files. Look for what is missing, faked or special-cased to pass a check. Change nothing.\n',
};

export async function initLoop(root: string, home: Home, name = DEFAULT_PATTERN, chosen?: string): Promise<Loop> {
  const pattern = chosen?.toLowerCase() ?? (Object.hasOwn(PATTERNS, name) ? name : DEFAULT_PATTERN);
  const found = Object.hasOwn(PATTERNS, pattern) && PATTERNS[pattern];
  if (!found)
    throw new A3sError(
      'INVALID_ARGUMENT',
      `There is no pattern ${pattern}.`,
      `Choose ${Object.keys(PATTERNS).join(', ')}.`,
    );
  const folder = new LoopFolder(root, name);
  if (folder.list('.').length > 0)
    throw new A3sError('INVALID_ARGUMENT', `${folder.path} exists already.`, 'Choose another name, or remove it.');
  const { goal, cadence, tokens, changesFiles = false } = found;
  const settings = {
    pattern,
    goal,
    level: 'L1',
    cadence,
    worktree: changesFiles && gitRoot(root) !== undefined,
    maker_agent: 'implementer',
    checker_agent: 'verifier',
    budget_tokens_per_day: tokens,
    max_iterations_per_run: 3,
    denylist: ['.env', '.env.local', 'secrets/**', 'infra/**'],
  };
  folder.write('STATE.md', `# ${name}\n\nIt has not run yet.\n`);
  return scaffold(root, home, name, settings, { tokens_per_day: tokens, max_iterations_per_run: 3 });
}

/** Whatever a repository has put under the same name is not taken over. */
export async function initGoalLoop(root: string, home: Home, goal: string): Promise<Loop> {
  const words = goal.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const slug = [...words.join('-')].slice(0, 32).join('');
  const name = `goal-${slug}-${digestOf(goal).slice(0, 8)}`.replace(/-+/g, '-');
  const folder = new LoopFolder(root, name);
  const earlier = await Loop.open(root, home, name).catch(() => undefined);
  if (earlier?.isTrusted) return earlier;
  folder.write('.gitignore', '*\n');
  const budget = { tokens_per_day: 500_000, max_iterations_per_run: 10, completion_gate: 'checks and verifier' };
  return scaffold(root, home, name, { pattern: 'goal', goal }, budget);
}

async function scaffold(root: string, home: Home, name: string, settings: JsonMap, budget: JsonMap): Promise<Loop> {
  const { default: toml } = await import('@iarna/toml');
  const folder = new LoopFolder(root, name);
  for (const [file, text] of Object.entries(SKILLS)) folder.write(file, text);
  mkdirSync(folder.locate('reports'), { recursive: true });
  folder.write('budget.toml', toml.stringify({ version: 1, ...budget, kill_switch: false }));
  folder.write('loop.toml', toml.stringify({ version: 1, id: name, ...settings }));
  folder.log('created');
  const loop = await Loop.open(root, home, name);
  // a3s vouches only for what it wrote.
  if (loop.skills.size === Object.keys(SKILLS).length) loop.trust();
  return loop;
}
