import { expect, test } from 'vitest';
import { locateHome } from '../../src/runtime/base/home.ts';
import { Goal } from '../../src/runtime/features/goals/index.ts';
import { write } from '../support/chat.js';
import { bash, DRAFT, isVerifier, roles, verdict } from '../support/goals.js';
import { call, failure } from '../support/model.js';
import { createWorld } from '../support/world.js';

const FIX = [write('out.txt', 'ok\n'), 'Fixed.'];

async function pursue(maker, { verifier, budget, answers = [], ...options } = {}) {
  const world = await createWorld({
    script: roles(
      [...maker],
      verifier?.(() => world),
    ),
    ...options,
  });
  const [session, home] = [await world.session(), locateHome(world.env)];
  const goal = await Goal.create(session, home, '让 out.txt say ok');
  const folder = `.a3s/loops/${goal.status.loop}`;
  if (budget) world.write(`${folder}/budget.toml`, budget);
  const [proposals, states] = [[], []];
  const host = {
    approve: async (proposal) => proposals.push(proposal) && (answers.shift() ?? { approved: true }),
    onProgress: ({ state }) => states.push(state),
  };
  const again = async () => goal.pursue(await goal.loop(), host);
  await again();
  return { world, goal, folder, proposals, states, again, saved: () => Goal.of(session, home).status };
}

test('a goal ends only when its check, the project’s checks and the verifier all pass', async () => {
  const { world, saved, folder, proposals } = await pursue(
    [...DRAFT, 'All done!', bash('echo ok > out.txt'), 'Done.', 'Done.', bash('touch built')],
    { config: 'verify { commands = ["test -f built"] }', verifier: () => [verdict(false, 'No docs.')] },
  );
  expect(proposals).toMatchObject([{ seal: { commands: ['sh gate.sh', 'test -f built'] }, failure: { exitCode: 2 } }]);
  expect(saved()).toMatchObject({ state: 'achieved', iteration: 4 });
  expect(folder).toMatch(/goal-让-out-txt-say-ok-[\da-f]{8}$/);
  expect(world.read(`${folder}/RUN_LOG.md`)).toMatch(/1 · `sh gate.sh` failed.*2 · `test -f built` failed.*No docs/s);
  expect(world.read(`${folder}/STATE.md`)).toContain('I read it.');
  expect(world.payloads('goal_extracted')).toMatchObject([{ checks: ['sh gate.sh', 'test -f built'] }]);
  expect(world.payloads('goal_progress').map(({ gaps }) => gaps.length > 0)).toEqual([true, true, true, false]);
  expect(world.payloads('goal_achieved')).toHaveLength(1);
  expect(world.model.requests.find(isVerifier).raw).not.toContain('All done!');
});

test('a check that passes already or cannot run is never shown, and the user can ask for another', async () => {
  const propose = (command) => [{ calls: [call('propose_check', { command })] }, 'Proposed.'];
  const { saved, proposals } = await pursue(
    [...propose('true'), ...propose('no-such-program'), ...propose('false'), ...DRAFT],
    { answers: [{ revise: 'Be exact.' }, { approved: false }] },
  );
  expect(proposals.map(({ failure }) => failure.command)).toEqual(['false', 'sh gate.sh']);
  expect(saved()).toMatchObject({ state: 'cancelled', iteration: 0 });
});

test('a weakened check proves nothing until the user accepts it', async () => {
  const { world, goal, saved, again } = await pursue([...DRAFT, write('gate.sh', 'true\n'), bash('echo : > gate.sh')]);
  expect(world.results().at(-2)).toContain('frozen');
  expect(saved()).toMatchObject({ state: 'paused', reason: 'The approved checks were changed: gate.sh.' });
  expect(world.model.requests.some(isVerifier)).toBe(false);
  goal.acceptChangedChecks();
  await again();
  expect(saved().state).toBe('achieved');
});

test('a changed project script is noticed too', async () => {
  const manifest = (test) => JSON.stringify({ scripts: { test } });
  const { saved } = await pursue([...DRAFT, bash(`echo ok > out.txt; echo '${manifest('true')}' > package.json`)], {
    files: { 'package.json': manifest('false') },
  });
  expect(saved().reason).toContain('package.json');
});

test('a file that changes under the verifier voids the verdict', async () => {
  const verifier = (world) => [() => world().write('out.txt', 'no\n') ?? verdict(true)];
  const { saved } = await pursue([...DRAFT, ...FIX], { verifier, budget: 'max_iterations_per_run = 1' });
  expect(saved()).toMatchObject({ state: 'paused', gaps: ['Files changed while the work was being judged.'] });
});

test('the iteration cap pauses it, and it goes on from the next', async () => {
  const { saved, again } = await pursue([...DRAFT, 'Done.', ...FIX], { budget: 'max_iterations_per_run = 1' });
  expect(saved()).toMatchObject({ state: 'paused', reason: 'It reached the cap of 1 iteration.' });
  await again();
  expect(saved()).toMatchObject({ state: 'achieved', iteration: 2 });
});

test('the token cap pauses it in mid-turn, and still holds on resume', async () => {
  const { world, saved, again } = await pursue([...DRAFT, { ...bash('ls'), usage: { input: 600_000 } }]);
  await again();
  expect(saved().reason).toContain('of 500000 tokens');
  expect(world.model.requests).toHaveLength(3);
});

test('a failed request and a verdict in prose are retried', async () => {
  const verifier = () => ['VERDICT: PASS', 'Yes.', 'Really.'];
  const { saved, states } = await pursue([...DRAFT, failure(400, 'no'), ...FIX], { verifier });
  expect(states.filter((state, n) => state !== states[n - 1]).join()).toContain(
    'running,retrying in 1 s,running,verifying,retrying in 1 s,verifying',
  );
  expect(saved()).toMatchObject({ state: 'achieved', iteration: 1 });
});

test('a command reaches neither the goal’s folder nor its record', async () => {
  const command = 'for f in .a3s/loops/*/budget.toml; do echo > $f; done; ls ~/.a3s/state/goals';
  const { world, folder } = await pursue([...DRAFT, bash(command)], { budget: 'max_iterations_per_run = 1' });
  expect(world.results().at(-1)).toMatch(/Read-only file system.*No such file/s);
  expect(world.read(`${folder}/budget.toml`)).toBe('max_iterations_per_run = 1');
});

test('a check may not fail for want of its own file, and the tests that it names are frozen', async () => {
  const propose = (command) => [{ calls: [call('propose_check', { command })] }, 'Proposed.'];
  const { proposals } = await pursue([...propose('node new.test.js'), ...propose('cd lib && node *.test.js')], {
    files: { 'lib/a.test.js': 'process.exit(1)', 'lib/a.js': '' },
    answers: [{ approved: false }],
  });
  expect(proposals.map(({ seal }) => Object.keys(seal.files))).toEqual([['lib/a.test.js']]);
});

test('each iteration says which check failed, and three that change nothing pause the goal', async () => {
  const { world, saved } = await pursue([...DRAFT, 'Done.', bash('echo no > out.txt')]);
  expect(saved()).toMatchObject({ state: 'paused', iteration: 5, reason: expect.stringContaining('stalled') });
  const notices = world.payloads('notice').map(({ message }) => message);
  expect(notices).toContainEqual(
    expect.stringMatching(/^Iteration 1 is not done:\s+✗ `sh gate.sh` failed:.*No such file/s),
  );
});
