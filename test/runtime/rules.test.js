import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkCommandPermission } from '../../src/runtime/permissions/commands/command-policy.ts';
import { FilePolicy } from '../../src/runtime/permissions/policy/file-policy.ts';
import { Rule } from '../../src/runtime/permissions/rules/rule.ts';

/** The real policy, with a sandbox that is taken to work. */
async function decide(command, permissions, mode = 'default') {
  const state = { mode, sandboxOff: false };
  const config = { settings: { permissions }, home: { user: '/nonexistent/home' } };
  const boundary = {
    root: '/nonexistent/work',
    isHidden: () => false,
    crossing() {},
    folderGrant() {},
    tmp: { holds: () => false },
  };
  const grants = new Set();
  const context = {
    root: boundary.root,
    state,
    config,
    grants,
    files: new FilePolicy(state, config, boundary, grants),
    network: { canAsk: () => false },
    sandboxProblem() {},
  };
  return (await checkCommandPermission('bash', { kind: 'shell', command, unsandboxed: false }, context)).decision;
}

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const around = (template) => (inner) => template.replace('X', () => inner);
const JOINS = [
  'ls && X',
  'X || ls',
  'ls; X',
  'ls\nX',
  'cat a | X',
  'echo $( X )',
  'echo "$( X )"',
  'cat <( X )',
  '( X )',
  '{ X; }',
  'if true; then X; fi',
  'for i in 1; do X; done',
  '{ ! ls; X; }',
].map(around);
const HIDINGS = [
  ...[
    'cat < "$( X )"',
    'a=$( X ) ls',
    'f() { X; }',
    '{ X; } &\nls',
    'echo $(( $( X ) + 1 ))',
    'case a in a) X;; esac',
    '[[ $( X ) ]]',
  ].map(around),
  (inner) => `bash -lc ${quote(inner)}`,
  (inner) => `eval ${quote(inner)}`,
];
const PLAIN_WRAPPERS = ['', 'timeout -s KILL 5 ', 'nice -n 3 ', 'command ', 'env CI=1 ', 'nohup '];
const ANY_WRAPPERS = [
  ...PLAIN_WRAPPERS,
  'sudo -u me ',
  'xargs -n 1 ',
  'find . -exec ',
  'env -i A=b ',
  '/usr/bin/env ',
  'A=b ',
];

const script = (commands, wrappers, shapes) =>
  fc
    .tuple(
      fc.constantFrom(...commands),
      fc.constantFrom(...wrappers),
      fc.array(fc.constantFrom(...shapes), { maxLength: 3 }),
    )
    .map(([command, wrapper, layers]) => layers.reduce((inner, layer) => layer(inner), wrapper + command));

test('a denied command is denied however it is spelled, wrapped or nested, even where all is allowed', async () => {
  const spellings = ['git push', 'git  push origin', '"git" pu\\sh', "/usr/bin/git 'push'", 'git -C . -c a=b push'];
  await fc.assert(
    fc.asyncProperty(
      script(spellings, ANY_WRAPPERS, [...JOINS, ...HIDINGS]),
      fc.constantFrom('default', 'auto'),
      async (command, mode) => {
        expect(await decide(command, { deny: ['bash(git push:*)'], allow: ['bash'] }, mode)).toBe('deny');
      },
    ),
  );
});

test('a command that no rule allows asks, whatever allowed ones surround it', async () => {
  await fc.assert(
    fc.asyncProperty(
      script(['touch x', 'npm test2', 'npm test > x', 'make -f evil'], ANY_WRAPPERS, [...JOINS, ...HIDINGS]),
      async (command) => {
        expect(await decide(command, { allow: ['bash(npm test:*)', 'bash(make)', 'bash(echo *)'] })).toBe('ask');
      },
    ),
  );
});

test('a chain of allowed and read-only parts never asks', async () => {
  await fc.assert(
    fc.asyncProperty(
      script(['npm test', 'npm test -- -t "a b" 2>&1', 'git log -3 >/dev/null'], PLAIN_WRAPPERS, JOINS),
      async (command) => {
        expect(await decide(command, { allow: ['bash(npm test:*)'], deny: ['bash(rm -rf*)'] })).toBe('allow');
      },
    ),
  );
});

test('nesting past any real use is not guessed at', async () => {
  expect(await decide(`${'$('.repeat(20_000)}rm -rf x${')'.repeat(20_000)}`, { deny: ['bash(rm -rf*)'] }, 'auto')).toBe(
    'deny',
  );
});

test.each([
  ['*.pem', 'a/b/.c.pem', true],
  ['secrets', 'a/secrets/b', true],
  ['./secrets/', 'secrets/b', true],
  ['./.env', 'a/.env', false],
  ['src/*.ts', 'src/a/b.ts', false],
  ['src/**', 'src2/a', false],
])('the path pattern %s and %s', (pattern, path, expected) => {
  expect(new Rule(`read(${pattern})`).matchesPath(path)).toBe(expected);
});
