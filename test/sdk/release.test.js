import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AgentReleaseManifest } from '../../src/runtime/features/release/manifest.ts';
import { openBridge } from '../support/bridge.js';
import { MANIFEST } from '../support/service.js';
import { createWorld } from '../support/world.js';

const SETTINGS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };
const IDENTITY = AgentReleaseManifest.parse(MANIFEST).identity();
const CANARY = 'hunter2canary';
const adding = (text) => MANIFEST.replace(/}\s*$/, () => `${text}\n}`);
const secret = (name, target, destination) =>
  `secret "${name}" { target = "${target}", destination = "${destination}" }`;
function failureOf(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
}

test('a manifest is read, and its identity is fixed', () => {
  const { release } = AgentReleaseManifest.parse(adding(secret('key', 'file', '/run/secrets/a/key.pem')));
  expect(release).toMatchObject({
    health: { port: 8080, readinessPath: '/ready', shutdownGraceSeconds: 60 },
    storage: { workspace: 'ephemeral', persistentData: 'none' },
    secrets: [{ name: 'key', target: 'file', destination: '/run/secrets/a/key.pem' }],
  });
  expect(IDENTITY).toMatchInlineSnapshot(`"sha256:c048010416fda2e791280242540d84b21575e5678c1732944be6774ddd8387cf"`);
  expect(AgentReleaseManifest.parse(MANIFEST.replace('8080', '8081')).identity()).not.toBe(IDENTITY);
});

test.each([
  ['schema', /unknown key/, adding(`${CANARY} = 1`)],
  ['schema', /unknown key in secret/, adding(secret('k', 'environment', 'K').replace('}', `value = "${CANARY}" }`))],
  ['schema', /:16:\d+: .*literal/, MANIFEST.replace('8080', `env("${CANARY}")`)],
  ['schema', /port twice/, MANIFEST.replace('8080', '8080, port = 1')],
  ['schema', /agent_release twice/, MANIFEST + MANIFEST],
  ['schema', /two capability/, adding('capability "runtime.service" { level = 1 }')],
  ['schema', /needs a block capability/, MANIFEST.replace(/capability.*/g, '')],
  ['schema', /not valid ACL/, adding(CANARY)],
  ['schema', /not valid ACL/, `a = ${'['.repeat(5000)}`],
  ['schema', /256 items/, adding(Array.from({ length: 257 }, (_, n) => `capability "c${n}" { level = 1 }`).join('\n'))],
  ['schema', /64 KiB/, `${MANIFEST}#${'é'.repeat(33_000)}`],
  ['invalid_field', /port/, MANIFEST.replace('8080', '65536')],
  ['invalid_field', /liveness_path/, MANIFEST.replace('/live', '/ready')],
  ['invalid_field', /command/, MANIFEST.replace('/usr/bin/a3s', CANARY)],
  ['invalid_field', /uri/, MANIFEST.replace('https://', `https://me:${CANARY}@`)],
  ['invalid_field', /run\/secrets/, adding(secret('k', 'file', `/run/secrets/../${CANARY}`))],
  ['invalid_field', /no other/, adding(secret('a', 'environment', 'K') + secret('b', 'environment', 'K'))],
  ['invalid_field', /secrets\.external/, adding(secret('a', 'environment', 'K')).replace('secrets.external', 'x')],
])('%s: %s', (code, message, source) => {
  const error = failureOf(() => AgentReleaseManifest.parse(source));
  expect(error).toMatchObject({ code: `a3s.code.agent_release.${code}`, message: expect.stringMatching(message) });
  expect(error.explanation).not.toContain(CANARY);
});

test('comments, spacing and the order of blocks leave the identity alone', () => {
  const blocks = MANIFEST.match(/^ {2}\w(?:.*[}"]$|[^}]*\})/gm);
  const gap = fc.constantFrom('\n', '\r\n', '\n\n\t', ' # a "note" }\n', ' // 说明\r\n');
  const layout = fc.tuple(fc.shuffledSubarray(blocks, { minLength: blocks.length }), gap, gap);
  const check = ([order, between, within]) => {
    const source = `\ufeffagent_release {${order.join(between).replaceAll('\n', within)}}`;
    expect(AgentReleaseManifest.parse(source).identity()).toBe(IDENTITY);
  };
  fc.assert(fc.property(layout, check), SETTINGS);
});

test('any edit gives a manifest or a coded error that does not quote it', () => {
  const piece = fc.oneof(fc.constantFrom(CANARY, ...'{}[]()"=#\n '), fc.string({ unit: 'binary', maxLength: 3 }));
  const check = (at, removed, pieces) => {
    const source = MANIFEST.slice(0, at) + pieces.join('') + MANIFEST.slice(at + removed);
    const error = failureOf(() => AgentReleaseManifest.parse(source).identity());
    if (!error) return;
    expect(error.code).toMatch(/^a3s\.code\.agent_release\.(schema|invalid_field)$/);
    expect(error.explanation).toMatch(/^asset\.acl:\d+:\d+: /);
    expect(error.explanation).not.toContain(CANARY);
  };
  const edit = [fc.nat(MANIFEST.length), fc.nat(30), fc.array(piece, { maxLength: 4 })];
  fc.assert(fc.property(...edit, check), { ...SETTINGS, numRuns: 5 * SETTINGS.numRuns });
});

test('a file may be UTF-16, and the bridge checks compatibility', async () => {
  const world = await createWorld({ files: { 'asset.acl': Buffer.from(`\ufeff${MANIFEST}`, 'utf16le') } });
  expect((await AgentReleaseManifest.fromFile(world.path('asset.acl'))).identity()).toBe(IDENTITY);

  const bridge = openBridge(world);
  const capabilities = ['runtime.service', 'secrets.external'].map((name) => ({ name, level: 2 }));
  const check = (runtime, source = MANIFEST) =>
    bridge.call('check_release', { source, runtime: { protocol: 'a3s.code.agent.v1', capabilities, ...runtime } });
  expect(await check()).toMatchObject({ identity: IDENTITY, release: { health: { readiness_path: '/ready' } } });
  await expect(check({ protocol: 'a3s.code.agent.v2' })).rejects.toMatchObject({
    code: 'a3s.code.agent_release.incompatible_protocol',
  });
  for (const refused of [
    () => check({ capabilities: [] }),
    () => check({}, MANIFEST.replace('level = 1', 'level = 3')),
  ])
    await expect(refused()).rejects.toMatchObject({ code: 'a3s.code.agent_release.unsupported_capability' });
});
