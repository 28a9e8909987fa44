import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { listen } from '../support/listen.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, until } from '../support/world.js';

const bash = (command, more) => ({ calls: [call('bash', { command, ...more })] });
const write = (file_path, content) => ({ calls: [call('write', { file_path, content })] });
const [fix, spoil] = [write('limit.txt', '20'), write('limit.txt', '30')];
const CHECK = 'test:\n\t@sh run.sh\n';
const RUN =
  'sleep 0.02; date +%N > report\ngrep -q 20 limit.txt && echo ok 1 && exit\necho "not ok 1 - limit is $(cat limit.txt)"; exit 1\n';
const PROJECT = { 'limit.txt': '10', Makefile: CHECK, 'run.sh': RUN, 'sub/x': '' };
const TESTS = "test('adds', () => {\n  assert(add(1, 1) === 2);\n});\n";
const NPM = { 'package.json': '{"scripts":{"test":"node a.js"}}', 'a.js': '', 'test/a.test.js': TESTS };

async function outcome(script, { files = PROJECT, config, ...options } = {}) {
  const world = await createWorld({ script, files, config });
  const { verification } = await world.send('go', options);
  const hostRuns = world.payloads('check_start').map(({ command }) => command);
  return { world, hostRuns, requests: world.model.requests.length, ...verification };
}

describeWith('bubblewrap', "a check's own exit status", () => {
  test.each([
    'make test 2>&1 | tail -1',
    'make -s test; echo $?',
    'make test || true',
    'make test > out.log 2>&1; cat out.log',
    'make test |& tee out.log | grep ok',
    'cd sub && make -C .. test',
    '(cd sub; cd "$(dirname "$PWD")" && CI=1 timeout 60 make test) | cat',
    'if make test; then echo yes; fi',
    'out=$(make test 2>&1); echo "$out"',
    `sh -c 'make test | cat' | cat`,
    'set -eo pipefail\ntime make test | cat',
    'make test | head -20',
  ])('%j counts, passing or failing', async (command) => {
    expect(await outcome([fix, bash(command)])).toMatchObject({
      status: 'verified',
      hostRuns: [],
      changed_files: ['limit.txt'],
    });
    expect(await outcome([spoil, bash(command)])).toMatchObject({ status: 'failed', hostRuns: [], requests: 3 });
  });

  test('a change before it in the same command counts, and so does workdir', async () => {
    const expected = { status: 'verified', hostRuns: [], changed_files: ['limit.txt'] };
    expect(await outcome([bash('sed -i s/10/20/ limit.txt && make test')])).toMatchObject(expected);
    const files = { ...PROJECT, 'run.sh': 'sleep 0.1' };
    expect(await outcome([bash('echo 2 > limit.txt; make test && mkdir /tmp/x')], { files })).toMatchObject(expected);
    expect(await outcome([fix, bash('make -C .. test', { workdir: 'sub' })])).toMatchObject(expected);
  });

  test.each([
    'echo 20 > limit.txt; make test; echo 30 > limit.txt',
    'cp limit.txt /tmp/old; echo 20 > limit.txt; make test; cp /tmp/old limit.txt',
    'echo make test; echo ok 1',
    'true || make test',
    'make() { :; }; make test',
    'make -n test',
    'MAKEFLAGS=-i make test',
    'exit 0; make test',
  ])('%j proves nothing', async (command) => {
    expect(await outcome([spoil, bash(command)])).toMatchObject({ status: 'failed', hostRuns: ['make test'] });
  });

  test('a repair that ends in a piped npm test takes no further request and no further run', async () => {
    const files = {
      'package.json': '{"scripts":{"test":"node test.js"}}',
      'limit.js': 'exports.limit = 10;',
      'test.js': "process.exitCode = require('./limit.js').limit - 20;",
    };
    const script = ['npm test', 'sed -i s/10/20/ limit.js', 'npm test 2>&1 | tail -5'].map((each) => bash(each));
    expect(await outcome(script, { files })).toMatchObject({ status: 'verified', hostRuns: [], requests: 4 });
  });

  test('a check that lost its reader did not fail', async () => {
    const files = { ...PROJECT, Makefile: 'test:\n\t@seq 100000\n' };
    expect(await outcome([fix, bash('make test | head -1')], { files })).toMatchObject({
      status: 'verified',
      hostRuns: ['make test'],
    });
  });

  test('the model hears of a failure that its pipe hid', async () => {
    const { world } = await outcome([spoil, bash('make test >/dev/null 2>&1 | cat')]);
    expect(world.results().at(-1)).toContain('[`make test` exited with 2.]');
  });

  test('the model hears that a check which printed nothing passed', async () => {
    const { world } = await outcome([fix, bash('make test >/dev/null | tail')]);
    expect(world.results().at(-1)).toContain('[`make test` exited with 0.]');
  });
});

describeWith('bubblewrap', 'a check that the model left out', () => {
  test('is named in the first message, and costs no request when it passes', async () => {
    const { world, ...result } = await outcome([fix]);
    expect(result).toMatchObject({ status: 'verified', hostRuns: ['make test'], requests: 2 });
    expect(world.model.requests[0].raw).toContain('Checks: `make test`.');
  });

  test('goes back once when it fails', async () => {
    const { world, ...result } = await outcome([spoil, 'Done.', write('limit.txt', '40'), 'Done now.']);
    expect(world.model.requests[2].steps.at(-1).text).toContain('not ok 1 - limit is 30');
    expect(result).toMatchObject({ status: 'failed', requests: 4, hostRuns: ['make test', 'make test'] });
  });

  test('does not go back with a failure that was there before, in this turn or the last', async () => {
    const other = write('other.txt', 'x');
    const reason = '`make test` failed in the same way before the change.';
    expect(await outcome([bash('make test 2>&1 | tail -3'), other])).toMatchObject({
      status: 'failed',
      reason,
      requests: 3,
    });
    expect((await outcome([bash('make test'), spoil])).requests).toBe(4);

    const world = await createWorld({ files: PROJECT, script: [bash('make test'), 'It fails.', other] });
    const session = await world.session();
    await session.send('look');
    expect([(await session.send('change')).verification.reason, world.model.requests.length]).toEqual([reason, 4]);
  });

  test("does not go back when the user's own save broke it", async () => {
    const save = () => world.write('run.sh', 'exit 1') ?? 'Done.';
    const world = await createWorld({ files: PROJECT, script: [fix, bash('make test'), save] });
    expect((await world.send()).verification).toMatchObject({
      status: 'failed',
      reason: '`make test` passed before someone else changed run.sh.',
      changed_files: ['limit.txt'],
    });
    expect(world.model.requests).toHaveLength(3);
  });

  test('does not go back when only the sandbox stopped it, and the status says so', async () => {
    const audit = `node -e "require('net').connect(${await listen(createServer())}, '127.0.0.1')"`;
    const reason = expect.stringMatching(/`make test` could not finish in the sandbox\..*--allow-host localhost:/);
    const files = { ...PROJECT, Makefile: `${CHECK}\t@${audit}\n` };
    expect(await outcome([fix], { files })).toMatchObject({ status: 'unverified', reason, requests: 2 });
    const own = await outcome([fix, bash('make test 2>&1 | tail -20')], { files });
    expect(own).toMatchObject({ status: 'unverified', reason, hostRuns: [] });
    expect(await outcome([fix], { files, verify: ['make test'] })).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('--allow-host'),
      requests: 2,
    });

    const both = { ...PROJECT, Makefile: `test:\n\t-@${audit}\n\t@node -e "require('assert').equal(1, 2)"\n` };
    expect(await outcome([fix], { files: both })).toMatchObject({ status: 'failed', requests: 3 });
  });

  test('is stopped at verify.timeout, which is no failure', async () => {
    const files = { ...PROJECT, 'run.sh': 'sleep 60' };
    expect(await outcome([fix], { files, config: 'verify { timeout = 0.2 }' })).toMatchObject({
      status: 'unverified',
      reason: '`make test` did not finish. It was stopped after 0.2 s; verify.timeout can allow more.',
      requests: 2,
    });
  });

  test('runs only where the model could have run it', async () => {
    expect(await outcome([fix], { deny: ['bash(make *)'] })).toMatchObject({
      hostRuns: [],
      reason: expect.stringContaining('denies'),
    });
    const config = 'permissions { allow = ["edit", "write"] }';
    const world = await createWorld({ files: PROJECT, script: [fix], config });
    expect(await world.exec('go')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('`make test` did not run. It needs approval.'),
    });
    expect(world.exists('report')).toBe(false);
  });

  test('a narrower run is shown as what it is', async () => {
    const config = 'permissions { allow = ["edit", "write", "bash(make test ONE=1)"] }';
    const world = await createWorld({ files: PROJECT, script: [fix, bash('make test ONE=1 | tail')], config });
    expect((await world.exec('go')).stderr).toContain('make test ONE=1 passed, and is only part of make test');
  });

  test('a cancel stops the run, unless a person is watching, who only skips the check', async () => {
    for (const offerChecks of [false, true]) {
      const world = await createWorld({ files: { ...PROJECT, 'run.sh': 'sleep 60' }, script: [fix, 'The answer.'] });
      const session = await world.session({ offerChecks, confirmationPolicy: { enabled: true } });
      const sent = session.send('go').catch((error) => error);
      await until(() => world.payloads('check_start').length > 0);
      await session.cancel();
      const skipped = { text: 'The answer.', verification: { reason: '`make test` did not run. You skipped it.' } };
      expect(await sent).toMatchObject(offerChecks ? skipped : { code: 'CANCELLED' });
    }
  });
});

describeWith('bubblewrap', 'what is verified', () => {
  test('prose starts nothing and shows nothing, but requirements and fixtures are not prose', async () => {
    const world = await createWorld({ files: PROJECT, script: [write('README.md', 'Hello')] });
    const { stderr } = await world.exec('--mode', 'auto', 'go');
    expect([/verified|check/.test(stderr), world.exists('report'), world.model.requests.length]).toEqual([
      false,
      false,
      2,
    ]);
    expect((await outcome([write('tests/fixtures/a.md', 'x')])).hostRuns).toEqual(['make test']);
    expect((await outcome([write('requirements.txt', 'x')])).reason).toContain('No check covers requirements.txt');
  });

  test('a file in another language is not covered', async () => {
    expect(await outcome([write('tool.py', 'def ('), write('a.js', '1')], { files: NPM })).toMatchObject({
      status: 'unverified',
      reason: 'No check covers tool.py. Name one in verify.commands.',
      checks: [{ command: 'npm test', status: 'passed' }],
    });
  });

  test('a definition that is changed or deleted is named', async () => {
    const reason = "The checks' own definition changed: Makefile.";
    expect(await outcome([spoil, write('Makefile', 'test:\n\ttrue\n')])).toMatchObject({
      status: 'unverified',
      reason,
    });
    expect(await outcome([spoil, bash('rm Makefile')])).toMatchObject({ status: 'unverified', reason });
    expect((await outcome([fix, write('Makefile', `${CHECK}docs:\n\ttrue\n`)])).status).toBe('verified');
    expect((await outcome([write('Makefile', 'test:\n\ttrue\n')], { files: {} })).reason).toContain(
      'wrote its own checks',
    );
  });

  test('an added test is no warning', async () => {
    const result = await outcome([write('test/a.test.js', TESTS + TESTS.replace('adds', 'adds again'))], {
      files: NPM,
    });
    expect([result.status, result.changed_tests, result.removed_tests]).toEqual(['verified', [], undefined]);
  });

  test('removed tests fail --verify, unless the user waives that', async () => {
    const run = async (...flags) =>
      (await createWorld({ files: NPM, script: [bash('rm -r test')] })).exec(
        '--mode',
        'auto',
        '--verify',
        'true',
        ...flags,
        'go',
      );
    const removal = '"adds" in test/a.test.js was removed';
    expect(await run()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Existing tests no longer run: ${removal}`),
    });
    expect(await run('--allow-test-removal')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(`waived.*${removal}`),
    });
  });

  test('a waiver of removed tests does not excuse a failure', async () => {
    const script = [bash('rm -r test; echo "throw 1" > a.js')];
    expect((await outcome(script, { files: NPM, allowTestRemoval: true })).status).toBe('failed');
  });
});
