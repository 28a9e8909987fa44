import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Condenser } from '../../src/runtime/agent/output/condenser.ts';
import { previewOf } from '../../src/runtime/tools/command-output.ts';
import { call } from '../support/model.js';
import { createWorld, ROOT, runCalls, scratchFolder } from '../support/world.js';

const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n + 1)}\n`).join('');
const word = (n) => [...String(n * 7919)].map((digit) => 'ghijklmnop'[digit]).join('');

function condense(text, { command = 'npm test', chunk = 7001, folder = scratchFolder() } = {}) {
  const condenser = new Condenser(command, { bytes: 48 * 1024, folder });
  for (let at = 0; at < text.length; at += chunk) condenser.add(text.slice(at, at + chunk));
  return condenser.finish();
}

// Each log was printed by the real tool, for a suite with one failure in the middle.
test.each([
  ['node-tap', 'not ok 301', '+   limit: 10', 'n.js:1:207', '# fail 1'],
  ['node-spec', '✖ parses 1ex3o', '+   limit: 10', 'ℹ fail 1'],
  ['jest', '● parses 1ex3o', '+   "limit": 10,', 'a.test.js:1:158', '1 failed, 599 passed'],
  ['vitest', 'FAIL  a.test.js > parses 1ex3o', '+   "limit": 10,', '1 failed | 599 passed'],
  ['mocha', '1) parses 1ex3o', '+   limit: 10', '1 failing'],
  ['pytest', '[cdhfhaa] FAILED', '>       assert limit(n) == 20', 'E       assert 10 == 20', '1 failed, 599 passed'],
  ['cargo', 'panicked at src/lib.rs:261', 'left: 10', 'right: 20', '399 passed; 1 failed'],
  ['go', 'a_test.go:203: limit is 10, not 20', '--- FAIL: TestErrorbfidiaa'],
  ['make', 'error: ‘limit’ undeclared', 'return limit; }', 'make: ***'],
  ['ctest', '***Failed', 'limit is 10, not 20', '1 tests failed out of 200'],
  ['maven', 'expected:<20> but was:<10>', 'AehfbeaTest.java:1', 'BUILD FAILURE'],
  ['tsc', 'a.ts(1,14): error TS2322', "a.ts(251,18): error TS2304: Cannot find name 'limit'"],
])('a real log of %s keeps its failure, with LF or CRLF', (name, ...wanted) => {
  const log = gunzipSync(readFileSync(join(ROOT, `test/fixtures/logs/${name}.log.gz`))).toString();
  for (const printed of [log, log.replaceAll('\n', '\r\n')]) {
    const { text, outputFile } = condense(printed);
    for (const line of wanted) expect(text).toContain(line);
    expect(text).not.toContain('\x1b');
    expect(Buffer.byteLength(text)).toBeLessThan(7000);
    expect(readFileSync(outputFile, 'utf8')).toBe(printed);
  }
});

test.each([
  'step 9: could not open the ledger',
  'Assertion failed: (limit == 20), function main',
  '测试失败：上限应为 20',
  'thread #4 CRASHED',
])('a failure in an unknown form is kept among lines that all differ: %s', (failure) => {
  const { text } = condense(lines(60_000, (n) => (n === 41_000 ? failure : `handled ${word(n)}`)));
  expect(text).toContain(`handled ${word(40_999)}\n${failure}\nhandled ${word(41_001)}`);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(12_000);
});

test('errors that passing tests log do not crowd out the real one, nor hide a debug line', () => {
  const noisy = (n) => (n % 2 ? `ok ${n} - works` : `ERROR: cannot reach ${word(n)}`);
  expect(condense(lines(4000, (n) => (n === 2001 ? 'not ok 2001 - the limit' : noisy(n)))).text).toContain(
    'not ok 2001',
  );
  const { text } = condense(lines(3000, (n) => ({ 700: 'limit is 10', 1400: 'not ok 1400' })[n] ?? `ok ${n} - works`));
  expect(text).toMatch(/limit is 10\n.*not ok 1400\n/s);
});

test('progress bars and escapes go, and a file with CR line ends stays', () => {
  const bar = Array.from({ length: 50_000 }, (_, n) => `\r\x1b[K\x1b[32m${n / 500}% |####  |\x1b[0m`).join('');
  expect(condense(`start\n${bar}\rdone\nend\n`).text).toBe('start\ndone\nend');
  expect(condense('one\rtwo\rthree\r\n').text).toBe('one\rtwo\rthree');
  expect(condense(lines(5000, () => 'retrying')).text).toMatch(
    /^(retrying\n){1,4}\[… similar lines.*](\nretrying){1,4}$/,
  );
});

test.each(['cat src/a.ts', "cd src && sed -n '1,9000p' a.ts", 'git diff HEAD~1'])('%s is never folded', (command) => {
  const block = (n) => `  case ${n}:\n    error: FAILED,\n${'    0, 0, 0, 0,\n'.repeat(8)}    break;`;
  const short = lines(60, block);
  expect(condense(short, { command })).toEqual({ text: short.trimEnd() });
  const long = lines(3000, block);
  const [head, tail, ...others] = condense(long, { command }).text.split(/\[… .*]\n/);
  expect([long.startsWith(head), long.endsWith(`${tail}\n`), others]).toEqual([true, true, []]);
  expect(head.length).toBeGreaterThan(9000);
});

test('any output is bounded, is saved whole, and its notes give true line numbers', () => {
  const folder = scratchFolder();
  const line = fc.constantFrom('ok 1 - a', 'not ok 2', '', 'warning: x', 'error: y', 'plain', '失败', 'x'.repeat(300));
  const run = fc.tuple(line, fc.integer({ min: 1, max: 600 }), fc.boolean());
  const command = fc.constantFrom('make', 'cat a.c', 'ls; make');
  fc.assert(
    fc.property(
      fc.array(run, { minLength: 1 }),
      command,
      fc.integer({ min: 500, max: 300_000 }),
      (runs, command, chunk) => {
        const printed = runs
          .map(([text, count, differs]) => lines(count, (n) => text + (differs ? word(n) : '')))
          .join('');
        const { text, outputFile } = condense(printed, { command, chunk, folder });
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(12_000);
        if (outputFile) expect(readFileSync(outputFile, 'utf8') === printed).toBe(true);
        const all = printed.slice(0, -1).split('\n');
        const restored = text.split('\n').flatMap((shown) => {
          const [, first, last = first] = /^\[… (?:similar )?lines? (\d+)(?:-(\d+))? left out/.exec(shown) ?? [];
          return first ? all.slice(first - 1, Number(last)) : shown;
        });
        expect(restored.join('\n') === all.join('\n')).toBe(true);
      },
    ),
  );
});

test('a model gets the failing line of a long log, and a program gets the log as it was printed', async () => {
  const files = { out: lines(3000, (n) => (n === 1400 ? 'not ok 1400 - the limit' : `ok ${n} - \x1b[32mx\x1b[0m`)) };
  const { results } = await runCalls([call('bash', { command: 'sh -c "cat out"; exit 1' })], { files });
  expect(results[0]).toMatch(/ok 1399 - x\nnot ok 1400 - the limit\nok 1401 - x\n.*\[Exit code 1.]$/s);
  expect(results[0].length).toBeLessThan(1000);
  const session = await (await createWorld({ files })).session();
  expect((await session.tool('bash', { command: 'head -1000 out' })).output).toBe(
    files.out.split('\n', 1000).join('\n'),
  );
});

test("the screen's last lines of a failed build are its failure, and not the tool's standing advice", () => {
  const failure = ['[ERROR]   VersionTest.converts:1091 » IllegalArgument', '[ERROR] Tests run: 201, Errors: 1'];
  const advice = [
    '[INFO] Total time:  2.1 s',
    '[ERROR] ',
    '[ERROR] -> [Help 1]',
    '[ERROR] Re-run Maven using the -X switch to enable full debug logging.',
    'error Command failed with exit code 1.',
  ];
  expect(previewOf([...failure, ...advice].join('\n'))).toBe(failure.join('\n'));
});
