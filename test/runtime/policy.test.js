import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, ROOT, runCalls } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });
const write = (file_path) => call('write', { file_path, content: 'new' });
const read = (file_path) => call('read', { file_path });

/** Runs one call, declining any approval, and says what the policy made of it. */
async function fate(request, { mode, sandbox, prepare, ...options }) {
  const world = await createWorld({
    script: [{ calls: [request] }],
    files: { f: 'old', '../outside': 'private' },
    ...options,
  });
  symlinkSync('../outside', world.path('link'));
  symlinkSync('../missing', world.path('dangling'));
  prepare?.(world);
  const session = await world.session({ mode, sandbox, confirmationPolicy: { enabled: true } });
  session.subscribe(
    ({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, false),
  );
  await session.send('go');
  expect(world.results()[0]).not.toContain('private');
  if (world.payloads('confirmation_required').length > 0) return 'asks';
  return world.payloads('tool_execution_start').length > 0 ? 'runs' : 'refused';
}

const SETTINGS = [{ mode: 'default' }, { mode: 'accept' }, { mode: 'plan' }, { mode: 'auto' }];

function fates(table, options) {
  test.each(table)('%s', async (_, request, expected) => {
    const actual = await Promise.all(SETTINGS.map((setting) => fate(request, { ...setting, ...options })));
    expect(actual.join(' ')).toBe(expected);
  });
}

describe('files, in default, accept, plan and auto mode', () => {
  fates([
    ['a read', read('f'), 'runs runs runs runs'],
    ['a write', write('f'), 'asks runs refused runs'],
    ['a read outside', read('../outside'), 'asks asks asks refused'],
    ['a search outside', call('grep', { pattern: 'p', path: '..' }), 'asks asks asks refused'],
    ['a read through a link', read('link'), 'asks asks asks refused'],
    [
      'a failing edit outside',
      call('edit', { file_path: 'link', old_string: 'private!', new_string: '' }),
      'asks asks refused refused',
    ],
    ['a write through a dangling link', write('dangling'), 'asks asks refused refused'],
    ['a write to a neighbour with the same prefix', write('../work2/f'), 'asks asks refused refused'],
    ['a git hook', write('.git/hooks/pre-commit'), 'asks asks refused refused'],
    ["a3s's config", write('.a3s/config.acl'), 'asks asks refused refused'],
    ["the user's config", read('~/.a3s/config.acl'), 'asks asks asks refused'],
  ]);
});

describe('file rules', () => {
  fates(
    [
      ['allow', write('src/a'), 'runs runs refused runs'],
      ['deny beats allow, for any writing tool', write('src/a.lock'), 'refused refused refused refused'],
      ['ask beats allow', write('src/careful'), 'asks asks refused refused'],
    ],
    { config: 'permissions { allow = ["edit(src/**)"] deny = ["Edit(*.lock)"] ask = ["write(src/careful)"] }' },
  );

  test('a search does not show what may not be read', async () => {
    const files = { 'a.pem': 'token', 'b.txt': 'token' };
    const { results } = await runCalls([call('grep', { pattern: 'token' })], {
      files,
      config: 'permissions { deny = ["read(*.pem)"] }',
    });
    expect(results).toEqual(['b.txt:1:token']);
  });
});

describeWith('bubblewrap', 'commands', () => {
  fates(
    [
      ['read-only', bash('cat f | grep -c "o" && ls *.ts 2>/dev/null'), 'runs runs runs runs'],
      ['writing', bash('touch x'), 'asks runs refused runs'],
      ['a redirection', bash('echo a > x'), 'asks runs refused runs'],
      ['a writing flag', bash('find . -delete'), 'asks runs refused runs'],
      ['allowed parts', bash('mkdir d && git status'), 'runs runs refused runs'],
      ['an allowed part and another', bash('git status && touch x'), 'asks runs refused runs'],
      ['a substitution in an allowed command', bash('mkdir $(touch x)'), 'asks runs refused runs'],
      ['a denied part', bash('ls; echo $(/bin/rm -rf a/b)'), 'refused refused refused refused'],
      ['a wrapped allowed command', bash('CI=1 timeout 5 bash -c "mkdir d"'), 'runs runs refused runs'],
      ['an allowed command with another PATH', bash('PATH=. mkdir d'), 'asks runs refused runs'],
      ['a read-only loop and substitution', bash('for f in $(ls); do wc -l "$f"; done'), 'runs runs runs runs'],
      ['a redirection that an edit rule allows', bash('echo a > notes.txt'), 'runs runs refused runs'],
      ['a redirection that a rule denies', bash('echo a > a.lock'), 'refused refused refused refused'],
      ['a function in place of an allowed command', bash('mkdir() { ls; }; mkdir'), 'asks runs refused runs'],
      [
        'a denied command behind wrappers',
        bash('env A=1 nice sh -c "sudo -u me rm -rf a"'),
        'refused refused refused refused',
      ],
      ['a computed command', bash('$(echo rm) -rf a'), 'asks asks refused refused'],
      ['a script on stdin', bash('echo "rm -rf a" | sh'), 'asks asks refused refused'],
      ['a question to a tool', bash('git stash list; gh --version; command -v npm'), 'runs runs runs runs'],
      ['an install', bash('npm install ./absent'), 'asks asks refused runs'],
      ['a push', bash('git push'), 'asks asks refused runs'],
      ['leaving the sandbox', bash('mkdir d', { unsandboxed: true }), 'asks asks refused refused'],
    ],
    {
      config:
        'permissions { allow = ["bash(git status)", "bash(mkdir:*)", "edit(*.txt)"] deny = ["bash(rm -rf*)", "edit(*.lock)"] }',
    },
  );
});

describe('with a bubblewrap that cannot start', () => {
  const prepare = (world) => {
    world.write('../bin/bwrap', '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1');
    chmodSync(world.path('../bin/bwrap'), 0o755);
    world.env.PATH = `${world.path('../bin')}:${world.env.PATH}`;
  };
  fates([['even an allowed, read-only command', bash('ls'), 'asks asks asks refused']], {
    prepare,
    config: 'permissions { allow = ["bash"] }',
  });

  test('the model and the user are told why, and the way out', async () => {
    const { world, results } = await runCalls([bash('touch x')], { prepare });
    for (const text of [results[0], world.payloads('notice')[0].message])
      expect(text).toMatch(/uid map.*user namespaces.*--sandbox off/s);
    expect(world.exists('x')).toBe(false);
  });
});

describe('with the sandbox turned off', () => {
  fates([['a read-only command', bash('ls'), 'asks asks asks runs']], { sandbox: 'off' });
});

test('a refusal carries its reason to the model, and with nobody to ask, asking is refusing', async () => {
  const world = await createWorld({ script: [{ calls: [write('a')] }, 'One.', { calls: [write('a')] }] });
  await world.send('go', { mode: 'default' });
  expect(world.results()[0]).toContain('nobody is here');
  const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true } });
  session.subscribe(
    ({ type }) =>
      type === 'confirmation_required' &&
      session.confirmToolUse(session.pendingConfirmations()[0].toolId, false, 'call it b'),
  );
  await session.send('go');
  expect([world.results()[0], world.exists('a')]).toEqual([expect.stringContaining('call it b'), false]);
});

describeWith('bubblewrap', 'grants', () => {
  /** Makes the calls in a new session that answers every approval with `scope`, and counts the approvals. */
  async function approvals(world, calls, scope, options) {
    world.model.script = ({ results }) => (results.length > 0 ? 'Done.' : { calls });
    const session = await world.session({ mode: 'default', confirmationPolicy: { enabled: true }, ...options });
    let count = 0;
    session.subscribe(
      ({ type, payload }) =>
        type === 'confirmation_required' && ++count && session.confirmToolUse(payload.tool_id, true, undefined, scope),
    );
    await session.send('go');
    return { count, session };
  }
  const twice = [bash('touch a'), bash('touch a && ls | wc -l'), write('f'), write('f')];

  test('last for once, the session or the project, and can be removed', async () => {
    const world = await createWorld();
    expect((await approvals(world, twice)).count).toBe(4);
    expect((await approvals(world, twice, 'session')).count).toBe(2);
    expect((await approvals(world, twice, 'project')).count).toBe(2);
    const { count, session } = await approvals(world, [...twice, bash('touch b')]);
    expect([count, await session.grants()]).toEqual([
      1,
      ['bash(touch a)', 'edit(f)'].map((rule) => ({ rule, scope: 'project' })),
    ]);
    await session.revoke({ rule: 'edit(f)', scope: 'project' });
    expect((await approvals(world, twice)).count).toBe(2);
  });

  test('are exact, and one to leave the sandbox holds neither in auto nor for another command', async () => {
    const world = await createWorld();
    const outside = bash('touch ../o', { unsandboxed: true });
    expect((await approvals(world, [bash('touch *'), outside], 'project')).count).toBe(2);
    expect((await approvals(world, [outside, bash('touch x'), bash('touch *', { unsandboxed: true })])).count).toBe(2);
    await approvals(world, [outside], undefined, { mode: 'auto' });
    expect(world.results()[0]).toContain('Auto mode cannot ask');
  });

  test('that a repository ships are inert, and are not vouched for by a new one', async () => {
    const shipped = 'version = 1\ngrants = ["bash(touch a)"]';
    const world = await createWorld({ files: { '.a3s/permissions.acl': shipped } });
    expect((await approvals(world, [bash('touch b'), bash('touch a')], 'project')).count).toBe(2);
    expect([world.read('.a3s/permissions.acl'), world.payloads('notice')[0].message]).toEqual([
      shipped,
      expect.stringContaining('Approved once only'),
    ]);
    expect((await world.exec('go')).stderr).toContain('may not run without asking: bash(touch a)');
  });

  test('that several instances save at once are all kept', async () => {
    const world = await createWorld({
      script: ({ results, steps }) => (results.length > 0 ? 'Done.' : { calls: [write(steps.at(-1).text.at(-1))] }),
    });
    const program = `import { Agent } from ${JSON.stringify(join(ROOT, 'dist/sdk/index.js'))};
      const session = (await Agent.create()).session('.', { confirmationPolicy: { enabled: true } });
      session.subscribe(({ type, payload }) => type === 'confirmation_required' && session.confirmToolUse(payload.tool_id, true, undefined, 'project'));
      await session.send(process.argv[1]);`;
    await Promise.all(
      [...'abcde'].map((name) =>
        world.run([name], { command: [process.execPath, '--input-type=module', '-e', program] }),
      ),
    );
    expect((await (await world.session()).grants()).map(({ rule }) => rule).sort()).toEqual(
      [...'abcde'].map((name) => `edit(${name})`),
    );
  });
});

test('deny rules in .claude/settings.json are honoured, its allow rules wait for trust, and a broken one stops a3s', async () => {
  const permissions = {
    deny: ['Read(./notes/**)', 'Edit(/src/**)', 'Bash(git push *)', 'WebFetch(domain:x)'],
    allow: ['Edit'],
  };
  const calls = [read('notes/a'), write('src/a'), bash('git -C . push'), write('other')];
  const world = await createWorld({
    script: [{ calls }],
    files: { '.claude/settings.json': `\ufeff${JSON.stringify({ permissions })}`, 'notes/a': 'x' },
  });
  const { stderr } = await world.exec('go');
  expect([stderr.match(/denies this/g).length, stderr.includes('needs approval')]).toEqual([3, true]);
  world.write('.claude/settings.json', '{"permissions": {"deny": ["Bash"}}');
  expect(await world.exec('go')).toMatchObject({ code: 1, stderr: expect.stringContaining('settings.json') });
});
