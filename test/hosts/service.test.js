import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Conversation } from '../../src/hosts/service/conversation.ts';
import { tokenBucket } from '../../src/hosts/service/token-bucket.ts';
import { Checkouts } from '../../src/runtime/features/service/index.ts';
import { MemorySessionStore } from '../../src/runtime/index.ts';
import { obedient, script } from '../support/bridge.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { addressOf, clientOf, MANIFEST } from '../support/service.js';
import { createWorld, ROOT, scratchFolder, until } from '../support/world.js';

const write = (file_path, content) => call('write', { file_path, content });
const reasonOf = ({ status, error }) => `${status} ${error?.code.replace('a3s.code.agent_protocol.', '')}`;
const worldWith = (manifest = MANIFEST, options = {}) =>
  createWorld({ script: obedient, files: { '.a3s/asset.acl': manifest, 'a.txt': 'old\n' }, ...options });

async function serve(world, ...flags) {
  const { child, finished } = world.start(['code', 'harness', '--port', '0', ...flags]);
  const url = await addressOf(child);
  const token = world.env.A3S_SERVICE_TOKEN ?? world.read(join(world.home, '.a3s/state/service/token')).trim();
  const probe = async (path) => (await fetch(url + path)).status;
  return { ...clientOf(url, token), child, finished, probe, token };
}

test('sessions work apart, give patches that apply, and come back after eviction', async () => {
  const world = await worldWith();
  world.initGit();
  const service = await serve(world, '--max-runs', '2');
  const first = script(write('new/é.txt', 'one\n'));
  const receipts = await Promise.all([
    service.start('a', '1', first),
    service.start('a', '1', first),
    service.start('b/..', '1', script(write('b.txt', 'other\n'))),
  ]);
  expect(receipts.map(({ replayed }) => replayed).sort()).toEqual([false, false, true]);
  expect(reasonOf(await service.start('a', '1', 'else'))).toBe('409 RUN_IDENTITY_CONFLICT');
  expect([await service.ended('a', '1'), await service.ended('b/..', '1')]).toEqual(['completed', 'completed']);

  const { events } = await service.page('a', '1');
  const rest = await service.page('a', '1', { after_event_sequence: 1, limit: 2 });
  expect(rest).toMatchObject({ events: events.slice(1, 3), has_more: true, next_after_event_sequence: 3 });
  expect(events.at(-1).event.type).toBe('agent_end');
  const changes = await service.changes('a', '1');
  expect(changes.base_tree).toBe(world.sh('git rev-parse HEAD^{tree}').trim());
  expect((await service.changes('b/..', '1')).patch).toContain('+other');

  await service.start('c', '1');
  await service.ended('c', '1');
  await service.changes('c', '1');
  await service.start('a', '2', script(call('read', { file_path: 'new/é.txt' }), write('two.txt', 'two\n')));
  await service.ended('a', '2');
  expect(world.results().at(-2)).toMatch(/\bone\b/);
  expect(await service.changes('a', '2')).toMatchObject({ base_tree: changes.result_tree });
  expect(await service.changes('a', '1')).toEqual(changes);

  service.child.kill('SIGINT');
  expect((await service.finished).code).toBe(0);
  expect(world.sh('git status --short; git branch --list "a3s/*"')).toBe('');
  expect(readdirSync(join(world.home, '.a3s/state/service'))).toEqual(['token']);
  world.write('../patch', changes.patch);
  expect(world.sh('git apply --index ../patch && git write-tree').trim()).toBe(changes.result_tree);
});

test('it needs its token, refuses what is past a limit, and drains on SIGTERM', async () => {
  const world = await worldWith();
  const service = await serve(world, '--max-runs', '2');
  expect(service.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(statSync(join(world.home, '.a3s/state/service/token')).mode & 0o777).toBe(0o600);
  let release;
  world.model.script = () => new Promise((resolve) => (release = resolve));
  await service.start('cancelled', '1');
  await until(() => world.model.requests.length === 1);
  await service.start('held', '1');
  await until(() => world.model.requests.length === 2);

  const identity = { agent_release_identity: `sha256:${'c'.repeat(64)}`, session_id: 'held', run_id: '1' };
  const refused = await Promise.all([
    service.post('commands', {}, {}),
    service.post('commands', {}, { authorization: `Bearer ${service.token}x` }),
    service.post('commands', '{'),
    service.post('commands', ' '.repeat(600_000)),
    service.start('held', '2', 'é'.repeat(33_000)),
    service.post('changes', { identity }),
    service.page('none', '1'),
    service.page('held', 'none'),
    service.start('held', '2'),
    service.changes('held', '1'),
    service.start('third', '1'),
  ]);
  expect(refused.map(reasonOf).join(', ')).toBe(
    '401 unauthorized, 401 unauthorized, 400 invalid_field, 413 too_large, 400 invalid_field, 409 identity_mismatch, ' +
      '404 SESSION_NOT_FOUND, 404 RUN_NOT_FOUND, 409 SESSION_BUSY, 409 run_not_finished, 429 too_many_runs',
  );

  expect(await service.probe('/ready')).toBe(200);
  service.child.kill('SIGTERM');
  await until(async () => (await service.probe('/ready')) === 503);
  expect([await service.probe('/live'), reasonOf(await service.start('late', '1'))]).toEqual([200, '503 draining']);
  expect(await service.command('cancel', 'cancelled', '1')).toMatchObject({ state: 'cancelled', replayed: false });
  world.model.script = [];
  release({ calls: [write('late.txt', 'finished\n')] });
  expect(await service.ended('held', '1')).toBe('completed');
  expect((await service.changes('held', '1')).patch).toContain('+finished');
  service.child.kill('SIGTERM');
  expect((await service.finished).code).toBe(0);
  expect(world.exists('late.txt')).toBe(false);
});

test('with external data, a run that a shutdown cancelled is recovered with its files', async () => {
  const env = { A3S_SERVICE_TOKEN: 'a-token-of-the-users-own' };
  const world = await worldWith(MANIFEST.replace('"none"', '"external"'), { env });
  const first = await serve(world);
  await first.start('s', '1', script(write('kept.txt', 'survives\n'), { hang: true }));
  await until(() => world.model.requests.length === 2);
  first.child.kill('SIGTERM');
  first.child.kill('SIGINT');
  expect(await first.finished).toMatchObject({ code: 1, stderr: expect.stringContaining('cancelled 1 run.') });

  world.model.script = (_, n) => (n === 2 ? { calls: [call('read', { file_path: 'kept.txt' })] } : 'Done.');
  const second = await serve(world);
  expect((await second.page('s', '1')).state).toBe('cancelled');
  expect(await second.command('recover', 's', '2', { checkpoint_run_id: '1' })).toMatchObject({ status: 200 });
  expect(await second.ended('s', '2')).toBe('completed');
  expect(world.results().at(-1)).toContain('survives');

  world.model.script = (_, n) => (n === 4 ? { calls: [write('NOTES.md', 'A project.\n')] } : 'Done.');
  const example = await world.run([join(ROOT, 'examples/service.mjs'), second.url], { command: [process.execPath] });
  expect(example.stdout).toMatch(/agent_end\ncompleted\ndiff --git a\/NOTES\.md.*\+A project\./s);
});

test('a start that is repeated after the store failed counts as running, and gets its patch', async () => {
  const world = await worldWith();
  const [{ workspace }, agent, sessionStore] = [world, await world.agent(), new MemorySessionStore()];
  const checkouts = await Checkouts.open(workspace, agent.config, scratchFolder());
  const options = { mode: 'auto', sessionStore, projectKey: '' };
  const conversation = await Conversation.open({ agent, workspace, options, checkouts }, 's', false);
  onTestFinished(() => conversation.close());
  const start = () => conversation.start('1', (session) => session.spawnRunWithId('1', script(write('b.txt', 'new'))));
  const outage = vi.spyOn(sessionStore, 'append').mockRejectedValue(new Error('down'));
  await expect(start()).rejects.toMatchObject({ code: 'PERSISTENCE_FAILED' });
  outage.mockRestore();

  expect([(await start()).replayed, conversation.isRunning]).toEqual([false, true]);
  await until(() => !conversation.isRunning);
  expect([(await start()).replayed, conversation.isRunning]).toEqual([true, false]);
  expect(Buffer.from((await conversation.changes('1')).patch, 'base64').toString()).toContain('+new');
});

test('a read-only release changes nothing, hides its secrets, and keeps to its rate', async () => {
  const slot = 'secret "db" { target = "environment", destination = "DB" }\n}';
  const world = await worldWith(MANIFEST.replace('"ephemeral"', '"read_only"').replace(/}\s*$/, slot));
  const missing = await world.run(['code', 'harness', '--port', '0']);
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining('The secret db is missing') });
  world.env.DB = 'plain-looking-value';
  const service = await serve(world, '--mode', 'auto');
  await service.start('s', '1', script(write('b.txt', world.env.DB)));
  await service.ended('s', '1');
  expect(JSON.stringify(await service.page('s', '1'))).not.toContain(world.env.DB);
  expect([world.exists('b.txt'), reasonOf(await service.changes('s', '1'))]).toEqual([
    false,
    '410 changes_unavailable',
  ]);

  const slow = await serve(world, '--rate', '1');
  await until(async () => reasonOf(await slow.post('commands', {})) === '429 rate_limited');
});

describeWith('bubblewrap', 'commands', () => {
  test('cannot read the token, and the patch has their changes but no secret file', async () => {
    const world = await worldWith();
    world.initGit();
    world.write('.env', 'PASSWORD=s3cr3tpassw0rd\n');
    const service = await serve(world);
    const command = `printf '\\0\\1' > b.bin; chmod +x b.bin; rm a.txt; cat ~/.a3s/state/service/token > t.txt`;
    await service.start('s', '1', script(call('bash', { command })));
    await service.ended('s', '1');
    const { patch, base_tree } = await service.changes('s', '1');
    expect(base_tree).toBe(world.sh('git rev-parse HEAD^{tree}').trim());
    world.write('../patch', patch);
    world.sh('git apply ../patch && test -x b.bin');
    expect([world.read('b.bin'), world.exists('a.txt'), world.read('t.txt')]).toEqual(['\0\x01', false, '']);
  });
});

test('an incompatible release is refused before anything listens', async () => {
  const world = await worldWith(MANIFEST.replace('agent.v1', 'agent.v2'));
  const { code, stdout } = await world.run(['code', 'harness', '--port', '0', '--json']);
  expect([code, JSON.parse(stdout).error.code]).toEqual([1, 'a3s.code.agent_release.incompatible_protocol']);
});

test("the token bucket refills at its rate, up to a second's worth", () => {
  let now = 0;
  const admits = tokenBucket(4, () => now);
  const admittedAt = (ms) => {
    now = ms;
    return Array.from({ length: 10 }, admits).filter(Boolean).length;
  };
  expect([0, 500, 60_000].map(admittedAt)).toEqual([4, 2, 4]);
});
