import { expect, test } from 'vitest';
import { attemptsWorld, solve } from '../support/attempts.js';
import { call } from '../support/model.js';
import { until } from '../support/world.js';

const modelConfig = 'cost { input = 1000 output = 1000 }';
const listed = async (world) => JSON.parse((await world.run(['--json', 'worktree', 'list'])).stdout).data.worktrees;

test('exec says the cost, and applies the best verified attempt', async () => {
  const world = await attemptsWorld([[solve('echo 3')], [solve('echo 4'), 'Fixed.']], { modelConfig });
  const { code, stdout, stderr } = await world.run(['exec', '--attempts', '2', 'fix it']);
  expect([code, stdout, world.read('double.sh')]).toEqual([0, 'Fixed.\n', 'echo 4\n']);
  expect(stderr).toMatch(
    /^2 attempts will cost about \$\d.*Attempt 2, applied: verified.*Attempt 1, kept as \S+ failed/s,
  );
});

test('if none is verified, nothing is applied, all are kept, and it exits with 1', async () => {
  const world = await attemptsWorld([[solve('echo 3')], [solve('echo 5')]]);
  const { code, stdout } = await world.exec('--json', '--attempts', '2', 'fix it');
  expect([code, world.sh('git status --short')]).toEqual([1, '']);
  expect(JSON.parse(stdout).error.details.attempts).toHaveLength(2);
  expect(await listed(world)).toMatchObject([{ pending: ['double.sh'] }, { pending: ['double.sh'] }]);
});

test('--max-cost bounds all of them together', async () => {
  const endless = Array.from({ length: 20 }, (_, n) => ({ calls: [call('bash', { command: `echo ${n} > n` })] }));
  const world = await attemptsWorld([endless, endless, endless], { modelConfig });
  const { code, stdout } = await world.exec('--json', '--attempts', '3', '--max-cost', '10', 'go');
  const { attempts, cost } = JSON.parse(stdout).error.details;
  const perCall = cost / world.model.requests.length;
  expect([code, attempts[0].error]).toEqual([1, expect.stringContaining('--max-cost')]);
  expect(cost).toBeGreaterThanOrEqual(10);
  expect(cost).toBeLessThan(10 + 3.5 * perCall);
});

test("a crash loses no finished attempt, even one that holds another's tests", async () => {
  const hangs = { 'test/slow.sh': 'grep -q author double.sh || { touch hanging; sleep 60; }' };
  const world = await attemptsWorld([[solve('echo 4')], [solve('echo 4 # author', hangs)]]);
  const { child, finished } = world.start(['exec', '--attempts', '2', 'fix it']);
  await until(() => world.sh('ls ~/.a3s-worktrees/*/*/hanging 2>&- || true'));
  child.kill('SIGKILL');
  await finished;
  const first = (await listed(world)).find(({ name }) => name.endsWith('-1'));
  expect(first).toMatchObject({ pending: ['double.sh'], note: 'an attempt by test/m, verified' });
  expect((await world.run(['worktree', 'apply', first.name])).code).toBe(0);
  expect(world.sh('git status --short')).toBe(' M double.sh\n');
});
