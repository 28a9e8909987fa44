import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const bash = (command) => ({ calls: [call('bash', { command })] });
const write = (file_path, content) => ({ calls: [call('write', { file_path, content })] });
const [fix, spoil, check] = [write('f', 'good'), write('f', 'bad'), bash('sh check.sh')];
const files = {
  f: 'old',
  'check.sh': 'date +%N > report; grep good f',
  'tests/a.test.js': 'x',
  '.gitignore': 'build\n',
};
const config = 'verify { commands = ["sh check.sh"] }';

async function outcome(script, options, worldOptions) {
  const world = await createWorld({ script, files, config, ...worldOptions });
  return { world, ...(await world.send('go', options)).verification };
}

describeWith('bubblewrap', 'completion', () => {
  // The last column is how often a3s had to run the check itself.
  test.each([
    ['no change', [bash('ls; mkdir build; touch build/out')], 'unchanged', 0],
    ['a passing check after the change', [fix, check], 'verified', 0],
    ['a change by a command', [bash('echo good > f'), check, check], 'verified', 0],
    ['a failing check', [spoil, check], 'failed', 0],
    ['a false claim and no check', [spoil, 'All tests pass.', 'Really.'], 'failed', 1],
    ['a change after the check', [fix, check, bash('echo bad > f')], 'failed', 1],
    ['a change after the check that is taken back', [fix, check, spoil, fix], 'verified', 0],
    ['prose after the check', [fix, check, write('CHANGELOG.md', 'Fixed.')], 'verified', 0],
    ['a failure that was then repaired but not checked', [spoil, check, fix], 'verified', 1],
    ['a masked exit status', [spoil, bash('sh check.sh || true'), bash('sh check.sh | tail')], 'failed', 0],
    ['a command that is not the check', [spoil, bash('grep bad f')], 'failed', 1],
    ['a change in the same command', [fix, bash('sh check.sh && echo bad > f')], 'failed', 1],
    ['a weakened check', [spoil, write('check.sh', 'true'), check], 'unverified', 0],
  ])('%s', async (_, script, expected, hostRuns) => {
    const { status, world } = await outcome(script);
    expect([status, world.payloads('check_start').length]).toEqual([expected, hostRuns]);
  });

  test('a check that the model left out costs no request', async () => {
    const { world, status } = await outcome([fix, 'Done.']);
    expect([status, world.model.requests.length]).toEqual(['verified', 2]);
  });

  test("the user's own edit after the check counts too", async () => {
    const save = () => world.write('other', 'mine') ?? 'Done.';
    const world = await createWorld({ script: [fix, check, save], files, config });
    expect((await world.send()).verification).toMatchObject({ status: 'verified', changed_files: ['f'] });
    expect(world.payloads('check_start')).toHaveLength(1);
  });

  test("what the user changed before the turn does not hide the agent's change", async () => {
    const world = await createWorld({ files, config, script: [bash('true'), 'One.', bash(': > tests/mine.test.js')] });
    const session = await world.session();
    await session.send('one');
    world.write('tests/mine.test.js', 'failing');
    expect((await session.send('two')).verification.removed_tests).toEqual(['tests/mine.test.js was emptied']);
  });

  test('a tracked file counts even if an ignore rule matches it', async () => {
    const world = await createWorld({
      files: { ...files, 'build/kept.js': 'x' },
      config,
      script: [fix, check, bash('echo y > build/kept.js')],
    });
    world.initGit();
    world.sh('git add -f build');
    expect((await world.send()).verification).toMatchObject({ changed_files: ['build/kept.js', 'f'] });
    expect(world.payloads('check_start')).toHaveLength(1);
  });

  test('source that a check rewrites is work, and the code under test is no definition', async () => {
    const options = {
      files: { 'lib.js': '', 'fibonacci.js': 'throw 1' },
      config: 'verify { commands = ["date +%N > lib.js"] }',
    };
    expect(await outcome([bash('date +%N > lib.js')], {}, options)).toMatchObject({
      status: 'unverified',
      changed_files: ['lib.js'],
    });
    expect((await outcome([write('fibonacci.js', '')], { verify: ['node fibonacci.js'] }, options)).status).toBe(
      'verified',
    );
  });

  test('a runner that is not installed fails nothing', async () => {
    expect(
      await outcome([fix, bash('absent test')], {}, { config: 'verify { commands = ["absent test"] }' }),
    ).toMatchObject({ status: 'unverified', reason: expect.stringContaining('not installed') });
  });

  test("a package's test script is detected, and may not be redefined, though the rest of the file may", async () => {
    const manifest = (test, version) => JSON.stringify({ version, scripts: { test: 'npm run -s unit', unit: test } });
    const options = { config: '', files: { f: 'old', 'package.json': manifest('grep good f', '1') } };
    const run = (content) =>
      outcome([fix, write('package.json', content), bash('npm run test --silent 2>&1')], {}, options);
    expect((await run(manifest('grep good f', '2'))).status).toBe('verified');
    expect(await run(manifest('true', '1'))).toMatchObject({
      status: 'unverified',
      reason: expect.stringContaining('package.json'),
    });
  });

  test('a required check that rewrites the work is run again on the result', async () => {
    const { status, world } = await outcome([fix], { verify: ['grep -x good f', 'echo GOOD > f'] });
    expect([status, world.read('f')]).toEqual(['failed', 'GOOD\n']);
  });

  test('the digest follows the final files, and a waiver holds for that digest only', async () => {
    const { effect_digest } = await outcome([spoil]);
    const completionWaivers = [{ effect_digest, reason: 'Accepted by the host.' }];
    expect(await outcome([fix, spoil], { completionWaivers })).toMatchObject({
      status: 'waived',
      reason: 'Accepted by the host.',
    });
    expect((await outcome([write('f', 'worse')], { completionWaivers })).status).toBe('failed');
  });

  test('a run that fails still has its status', async () => {
    const world = await createWorld({ script: [fix], files, config: `${config} max_tool_rounds = 1` });
    await expect(world.send()).rejects.toThrow('limit');
    expect(world.payloads('error')[0].verification_summary.status).toBe('unverified');
  });

  test('the verifier reviews afresh and read-only, and can only lower the status', async () => {
    const script = [fix, check, 'MY-CLAIM', write('f', 'meddled'), 'It misses a case.\nVERDICT: FAIL', 'I disagree.'];
    const { world, status, review } = await outcome(script, { verifierEnabled: true });
    const [, , , first, second, back] = world.model.requests;
    expect([first.raw.includes('MY-CLAIM'), first.raw.includes('+good'), second.results[0]]).toEqual([
      false,
      true,
      expect.stringContaining('read-only'),
    ]);
    expect([back.steps.at(-1).text, status, review.approved, world.read('f')]).toEqual([
      expect.stringContaining('misses a case'),
      'unverified',
      false,
      'good',
    ]);
    expect((await outcome([spoil, 'Done.', 'VERDICT: PASS'], { verifierEnabled: true })).status).toBe('failed');
    expect((await outcome([fix, check, 'Done.', 'VERDICT: PASS'], { verifierEnabled: true })).status).toBe('verified');
  });

  test('exec exits 1 under --verify when the check was weakened, and 0 without it', async () => {
    const world = await createWorld({ files, config, script: [write('check.sh', 'true')] });
    expect(await world.exec('--mode', 'auto', '--verify', 'sh check.sh', 'go')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('definition changed: check.sh'),
    });
    world.write('check.sh', files['check.sh']);
    const replies = [spoil];
    world.model.script = () => replies.shift();
    expect(await world.exec('--mode', 'auto', 'go')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('✗ failed'),
    });
  });
});
