import { expect, test } from 'vitest';
import { attemptsWorld, solve } from '../support/attempts.js';
import { held } from '../support/chat.js';
import { call } from '../support/model.js';
import { KEYS } from '../support/terminal.js';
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

test('the chat shows them side by side, and lets the user read each and pick', async () => {
  const slow = held(solve('echo $(($1 * 2))'));
  const world = await attemptsWorld([[solve('echo 4')], [slow.reply, 'Doubled.']], { modelConfig });
  const terminal = world.terminal();
  const press = async (wanted, key) => {
    await terminal.sees(wanted);
    terminal.type(key);
  };
  await terminal.enter('/attempts 2 fix it');
  await press(/2 attempts will cost about \$/, KEYS.enter);
  await terminal.sees(/verified +thinking\n *1 file \+1 -1 +0 files \+0 -0\n *\$\d/);
  slow.release();
  await press('Read an attempt', '1');
  await press(/Apply attempt-\w+-1\?/, '2');
  await press('Read an attempt', '2');
  await terminal.sees(/Doubled\..*echo \$\(\(\$1 \* 2\)\).*Apply attempt-\w+-2\?/s);
  expect(world.read('double.sh')).toBe('echo 0\n');
  terminal.type(KEYS.enter);
  await press('Keep the 1 attempt', '2');
  await terminal.sees('Removed 1 attempt');
  expect([world.read('double.sh'), await listed(world)]).toEqual(['echo $(($1 * 2))\n', []]);
});
