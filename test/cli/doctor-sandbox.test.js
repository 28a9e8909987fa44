import { chmodSync, readdirSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect, test } from 'vitest';
import { bubblewrapSuggestion } from '../../src/runtime/sandbox/unavailable.ts';
import { createWorld } from '../support/world.js';

async function sandboxFinding(world) {
  const { checks } = JSON.parse((await world.run(['doctor', '--json'])).stdout).data;
  return checks.find(({ name }) => name === 'sandbox');
}

test('the doctor does real work in the sandbox, and none in the workspace', async () => {
  const world = await createWorld();
  const { status, message } = await sandboxFinding(world);
  expect(message).toMatch(/temporary file, a here-document, a read-only command, a Unix socket, .* a pty, .* git$/);
  expect(status).toBe('ok');
  expect(readdirSync(world.workspace).filter((name) => name !== '.a3s')).toEqual([]);
});

test('it says what failed and why, and what it could not try', async () => {
  const world = await createWorld();
  const programs = { mktemp: 'echo "mktemp: Operation not permitted" >&2; exit 1', script: 'exit 127' };
  for (const [name, text] of Object.entries(programs)) {
    world.write(`../bin/${name}`, `#!/bin/sh\n${text}`);
    chmodSync(world.path(`../bin/${name}`), 0o755);
  }
  world.env.PATH = `${world.path('../bin')}${delimiter}${world.env.PATH}`;
  const { status, message } = await sandboxFinding(world);
  expect(message).toMatch(/a here-document.*\na temporary file fails: mktemp: Operation not permitted/);
  expect(message).toContain('a pty was not tried');
  expect(status).toBe('warning');
  expect(world.exists('.git')).toBe(false);
});

test('the advice for a bubblewrap without user namespaces follows the setting that is in its way', () => {
  const advice = (settings, complaint = 'setting up uid map: Permission denied') =>
    bubblewrapSuggestion(complaint, '/opt/my tools/bwrap', (name) => settings[name]);
  expect(advice({ 'kernel.apparmor_restrict_unprivileged_userns': '1' })).toMatch(
    /"\/opt\/my tools\/bwrap" flags=\(unconfined\) \{ userns, \}' \| sudo tee (\S+)\n +sudo apparmor_parser -r \1$/,
  );
  expect(advice({ 'user.max_user_namespaces': '0' })).toContain('sudo sysctl -w user.max_user_namespaces=');
  expect(advice({})).toContain('container');
  expect(advice({}, 'No space left on device')).toBe('');
});
