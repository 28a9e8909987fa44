import type { Config } from '../../../config/load.ts';
import { checksOf } from '../../verify/check.ts';
import type { Loop } from './loop.ts';

const LEVELS = { L3: 90, L2: 75, L1: 50 };

/** `level` is the highest that the score reaches, and `wanted` the one that `loop.toml` claims. */
export function auditLoop(loop: Loop, root: string, config: Config) {
  const { settings, folder } = loop;
  const criteria: [name: string, points: number, met: unknown, advice: string][] = [
    ['Trusted', 15, loop.isTrusted, 'Read its files, then trust it.'],
    ['Budget', 15, folder.has('budget.toml') && settings.tokensPerDay > 0, 'Set tokens_per_day in budget.toml.'],
    ['Deny list', 10, settings.denylist.length, 'Name what it must not touch in denylist.'],
    ['Own checker', 10, settings.maker_agent !== settings.checker_agent, 'Let maker_agent and checker_agent differ.'],
    ['Instructions', 5, loop.instructions('maker').trim(), 'Write skills/maker.md.'],
    ['Cadence', 5, settings.cadence, 'Say in cadence how often it should run.'],
    ['Project checks', 15, checksOf({ root, config }).length, 'Name some in verify.commands.'],
    ['Worktree', 10, settings.worktree, 'Set worktree = true, to keep its changes on a branch.'],
    ['Last run passed', 15, loop.lastRun.read()?.outcome === 'passed', 'Run it while you watch.'],
  ];
  const items = criteria.map(([name, points, met, advice]) => ({ name, points, advice: met ? undefined : advice }));
  const score = items.reduce((sum, { points, advice }) => sum + (advice ? 0 : points), 0);
  const level = Object.entries(LEVELS).find(([, least]) => score >= least)?.[0] ?? 'L0';
  const wanted = settings.level;
  const isReady = score >= LEVELS[wanted];
  const text = [
    `${loop.name}: ${score} of 100, ${level}${isReady ? '' : `, short of its level ${wanted}`}`,
    ...items.map(({ name, points, advice }) => (advice ? `✗ ${name} (${points}): ${advice}` : `✓ ${name} (${points})`)),
  ].join('\n');
  return { score, level, wanted, isReady, items, text };
}
