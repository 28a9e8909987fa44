// What must work on every platform. Its commands use only the shell's builtins and Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { allSuites, LINUX_ONLY, RUN_ON_WINDOWS, skippedOn } from '../../scripts/test-platforms.mjs';
import { call } from '../support/model.js';
import { bash, write } from '../support/undo.js';
import { A3S, createWorld } from '../support/world.js';

const SANDBOX = process.platform === 'win32' ? 'off' : 'on';

test('a headless turn edits, searches and runs commands, keeps to the rules, and can be reverted', async () => {
  const steps = [
    [call('edit', { file_path: 'my src/sum.js', old_string: 'a - b', new_string: 'a + b' }), /^Updated my src\/sum.js/],
    [write('docs/新.md', 'new\n'), /^Created docs\/新.md/],
    [call('grep', { pattern: 'sum' }), /^my src\/sum.js:1:sum = a \+ b$/],
    [call('glob', { pattern: '**/*.js' }), /^my src\/sum.js$/],
    [call('read', { file_path: '.env' }), /API_KEY=a3s-masked-/],
    [call('read', { file_path: 'private/notes' }), /denies this/],
    [call('skill', { name: 'greet' }), /Say hello/],
    [bash('echo made >made.txt; echo 你好; exit 3'), /^你好\n\[Exit code 3/],
    [bash('while :; do :; done', { timeout: 1000 }), /Timed out/],
    [bash('echo after'), /^after$/],
  ];
  const files = {
    'my src/sum.js': 'sum = a - b\r\n',
    '.env': 'API_KEY=zq8Xk29fLm30PqRs77Tt\n',
    'private/notes': 'sum',
    '.claude/settings.json': '{"permissions": {"deny": ["Read(./private/**)"]}}',
    '.claude/skills/greet/SKILL.md': '---\nname: greet\ndescription: Greets\n---\nSay hello',
  };
  const world = await createWorld({ files, script: steps.map(([each]) => ({ calls: [each] })) });
  // No pipes, which Node cannot write to under Wine.
  const a3s = async (...args) =>
    (
      await once(
        spawn(process.execPath, [A3S, ...args], { cwd: world.workspace, env: world.env, stdio: 'ignore' }),
        'exit',
      )
    )[0];

  expect(await a3s('exec', '--mode', 'auto', '--trust', '--sandbox', SANDBOX, 'go')).toBe(0);
  expect(world.results()).toEqual(steps.map(([, result]) => expect.stringMatching(result)));
  const state = () => [world.read('my src/sum.js'), world.exists('docs/新.md'), world.exists('made.txt')];
  expect(state()).toEqual(['sum = a + b\r\n', true, true]);
  expect(await a3s('revert', '--turn', '1')).toBe(0);
  expect(state()).toEqual([files['my src/sum.js'], false, false]);
});

test('the lists of suites for other platforms name real ones, and none skips this one', () => {
  const suites = allSuites();
  expect(suites).toEqual(expect.arrayContaining(RUN_ON_WINDOWS));
  const starts = Object.values(LINUX_ONLY).flat();
  expect(starts.filter((start) => !suites.some((suite) => suite.startsWith(start)))).toEqual([]);
  for (const platform of ['darwin', 'win32']) {
    const skipped = Object.values(skippedOn(platform)).flat();
    expect([skipped.includes('runtime/attribution'), skipped.includes('cli/portable')]).toEqual([true, false]);
  }
});
