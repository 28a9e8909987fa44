// What the Seatbelt profile says, read as the system reads it: the last rule that matches holds. It does not run the profile.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { maskedCopyPath } from '../../src/runtime/permissions/secrets/masked-copies.ts';
import { unopenedSecret } from '../../src/runtime/sandbox/hints/masked-secrets.ts';
import { seatbeltArguments } from '../../src/runtime/sandbox/mounts/seatbelt.ts';
import { createWorld } from '../support/world.js';

function parse(profile) {
  const open = [[]];
  for (const token of profile.match(/#?"[^"]*"|[()]|[^\s()]+/g)) {
    if (token === '(') open.push([]);
    else if (token === ')') open.at(-2).push(open.pop());
    else open.at(-1).push(token.replace(/^#?"(.*)"$/, '$1'));
  }
  expect(open).toHaveLength(1);
  return open[0];
}

const masked = (path, content = 'A=a3s-masked') => ({ path, content: Buffer.from(content), masks: ['a3s-masked'] });
const PLAN = {
  root: '/h/w',
  home: '/h',
  mounts: [
    { kind: 'hidden', path: '/h' },
    ...['/h/w', '/private/tmp', '/x") (allow default'].map((path) => ({ kind: 'write', path })),
    { kind: 'hidden', path: '/h/w/.a3s/tui' },
  ],
  writable: ['/h/w', '/private/tmp'],
  pinned: ['/h/w/.git'],
  readOnly: ['/h/w/.git/config'],
  maskedCopies: [masked('/h/w/.env'), masked('/h/w/api/.npmrc')],
  unversioned: ['/h/w/.env'],
  locked: ['/h/w/key'],
};

/** Gives a function that answers `allow`, `deny`, or the errno that a refusal names. */
function sandbox(options, plan) {
  const usual = { canWrite: true, network: false, session: '/s', temporary: '/s/tmp', channels: '/s/c' };
  const [, profile, ...rest] = seatbeltArguments({ ...PLAN, ...plan }, { ...usual, ...options });
  const variables = Object.fromEntries(rest.map((each) => each.replace(/^-D/, '').split('=')));
  const matches = ([filter, first, ...others], subject, extension) => {
    const value = first[0] === 'param' ? variables[first[1]] : first;
    if (filter === 'require-all') return [first, ...others].every((each) => matches(each, subject, extension));
    if (filter === 'extension') return value === extension;
    if (filter === 'subpath') return `${subject}/`.startsWith(`${value}/`);
    if (filter.endsWith('regex')) return new RegExp(value).test(subject);
    if (first === 'unix-socket') return matches(others[0], subject);
    if (first === 'ip') return !subject.startsWith('/') && (others[0] !== 'localhost:*' || subject === 'localhost');
    return value === subject;
  };
  const decide = (operation, subject, extension) => {
    for (const [action, ...parts] of parse(profile).toReversed()) {
      const names = parts.filter((part) => typeof part === 'string');
      const filters = parts.filter((part) => Array.isArray(part) && part[0] !== 'with');
      const applies = names.some((name) => [operation, 'default', operation.replace(/-\w+$/, '*')].includes(name));
      if (applies && (filters.length === 0 || filters.some((filter) => matches(filter, subject, extension))))
        return parts.find((part) => part[0] === 'with')?.[2] ?? action;
    }
  };
  return Object.assign(decide, { variables });
}

const USER = '/private/var/folders/ab/cdef';
test.each([
  ['file-write-create', '/h/w/a', 'allow'],
  ['file-write-create', '/etc/a', 'deny'],
  ['file-read-data', '/h/notes', 'deny'],
  ['file-write-data', '/h/w/.git/config', 'deny'],
  ['file-read-data', '/h/w/key', 'deny'],
  ['file-read-data', '/h/w/.env', 'ENOENT'],
  ['file-read-metadata', '/h/w/.env', 'ENOENT'],
  ['file-write-create', '/h/w/.env', 'deny'],
  ['file-read-data', maskedCopyPath('/h/w/.env', '/s'), 'allow'],
  ['file-read-data', '/h/w/api/.npmrc', 'deny'],
  ['file-read-metadata', '/h/w/api/.npmrc', 'allow'],
  ['file-write-unlink', '/h/w/api', 'deny'],
  ['file-write-unlink', '/h/w/api/other', 'allow'],
  ['file-write-create', `${USER}/T/xcrun_db`, 'deny'],
  ['file-read-data', '/dev/ttys001', 'deny'],
  ['file-write-data', '/dev/ttys001', 'deny'],
  ['network-bind', '/s/tmp/tsx-501/1.pipe', 'allow'],
  ['network-outbound', '/h/w/tmp/puma.sock', 'allow'],
  ['network-outbound', '/private/tmp/com.apple.launchd.x/Listeners', 'deny'],
  ['network-outbound', '/h/.colima/docker.sock', 'deny'],
  ['network-outbound', 'localhost', 'allow'],
  ['network-outbound', 'example.com', 'deny'],
  ['mach-lookup', 'com.apple.FSEvents', 'allow'],
  ['mach-lookup', 'com.apple.trustd.agent', 'deny'],
])('%s of %s: %s', (operation, subject, answer) => {
  expect(sandbox()(operation, subject)).toBe(answer);
});

test('a read-only command has temporary files, here-documents and its own terminals, and no more', () => {
  const decide = sandbox({ canWrite: false });
  const { DIRHELPER_USER_DIR_SUFFIX: suffix, TMPPREFIX } = decide.variables;
  for (const path of [`${USER}/T/${suffix}/tmp.a`, `${USER}/C/${suffix}/clang`, TMPPREFIX, '/private/var/tmp/sh-thd-1'])
    expect(decide('file-write-create', path), path).toBe('allow');
  expect(decide('file-write-data', '/private/var/tmp')).toBe('allow');
  expect(decide('file-write-data', '/dev/ttys002', 'com.apple.sandbox.pty')).toBe('allow');
  for (const path of ['/h/w/a', '/private/var/tmp/a']) expect(decide('file-write-create', path), path).toBe('deny');
  expect(decide('network-outbound', '/h/w/tmp/puma.sock')).toBe('deny');
});

test('certificates can be checked once a host can be reached, and a home that is writable opens no socket', () => {
  expect(sandbox({ reachesHosts: true })('mach-lookup', 'com.apple.trustd.agent')).toBe('allow');
  const atHome = sandbox({}, { root: '/h', mounts: [{ kind: 'write', path: '/h' }] });
  expect(atHome('network-outbound', '/h/.colima/docker.sock')).toBe('deny');
});

test('a secret file can be read once all of it is granted, and until then a failure says so', async () => {
  const world = await createWorld({ files: { '.env': 'A=real' } });
  const path = join(world.workspace, '.env');
  const planWith = (content) => ({ root: world.workspace, maskedCopies: [masked(path, content)], unversioned: [path] });
  const decide = sandbox({}, planWith('A=real'));
  expect([decide('file-read-data', path), decide('file-write-data', path)]).toEqual(['allow', 'deny']);

  const explain = (output, content) =>
    unopenedSecret({ command: 'make', output, failed: true, plan: planWith(content) }, '/s');
  for (const output of ['source: .env: No such file or directory', "KeyError: 'DATABASE_URL'"]) {
    expect(explain(output)).toMatchObject({
      grants: ['secrets(.env)'],
      advice: expect.stringContaining(maskedCopyPath(path, '/s')),
    });
    expect(explain(output, 'A=real')).toBeUndefined();
  }
  expect(explain('1 test failed')).toBeUndefined();
});
