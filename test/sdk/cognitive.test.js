import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bindCognitivePackage, citeDocument, MemorySessionStore } from '../../src/runtime/index.ts';
import { runExample } from '../support/examples.js';
import { createWorld } from '../support/world.js';

const IDENTITY = { packageId: 'acme/handbook', packageVersion: '1.0.0' };
const REFUNDS = '# Money\n\n## Refunds\nA refund takes nine days.\n```sh\n# refund now\n```\n\n## Invoices\nMonthly.\n';
const files = {
  'okf/handbook/money.md': REFUNDS,
  'okf/handbook/wiki/退货.md': `# 退货\n${'退货需要九天。'.repeat(900)}`,
};
const folder = 'okf/handbook';
const passage = { content: 'Nine days.', documentPath: 'money.md', heading: 'Refunds' };

async function bound() {
  const world = await createWorld({ files });
  const bind = () => bindCognitivePackage(world.path(folder), IDENTITY);
  return { world, bind, binding: await bind(), sent: () => world.model.requests.at(-1).raw };
}

test('a prompt comes with the cited sections that bear on it, and without personal memory', async () => {
  const { world, binding, sent } = await bound();
  const plain = await world.session();
  await plain.rememberSuccess('How long does a refund take?', [], 'A refund takes one hour.');
  await plain.send('How long does a refund take?');
  expect([sent().includes('one hour'), plain.currentCognitivePackageBinding()]).toEqual([true, null]);

  const session = await world.session({ cognitiveContext: { binding, folder } });
  await session.send('How long does a refund take?');
  expect(sent()).toContain(
    'money.md § Refunds\\n> ## Refunds\\n> A refund takes nine days.\\n> ```sh\\n> # refund now',
  );
  expect(sent()).not.toMatch(/one hour|Monthly/);
  expect([session.currentCognitivePackageBinding(), world.payloads('cognitive_context_bound')]).toEqual([
    binding,
    [
      {
        binding: {
          package_id: 'acme/handbook',
          package_version: '1.0.0',
          lifecycle_generation: 1,
          generation_digest: binding.generationDigest,
        },
      },
    ],
  ]);
  await session.send('退货需要多久？');
  expect(sent()).toContain('退货需要九天');
});

test.each(['```make``` builds it.', '```\n```sh\n```'])('a passage after %j has its own heading', async (code) => {
  const { world, bind, sent } = await bound();
  world.write(`${folder}/build.md`, `# Building\n${code}\n# Shipping\nParcels leave on Fridays.\n`);
  await world.send('When do parcels leave?', { cognitiveContext: { binding: await bind(), folder } });
  expect(sent()).toContain('build.md § Shipping');
});

test('the digest follows the text, and not line ends, encoding, hidden files or symlinks', async () => {
  const { world, bind, binding } = await bound();
  world.write(`${folder}/money.md`, Buffer.from(`\ufeff${REFUNDS.replaceAll('\n', '\r\n')}`, 'utf16le'));
  world.write(`${folder}/.git/notes.md`, 'x');
  symlinkSync(world.configPath, world.path(`${folder}/link.md`));
  expect(await bind()).toEqual(binding);
  world.write(`${folder}/money.md`, REFUNDS.replace('nine', 'ten'));
  await expect(world.send('Refund?', { cognitiveContext: { binding, folder } })).rejects.toThrow('not the version');
  expect(world.model.requests).toEqual([]);
  await expect(bindCognitivePackage(world.path('none'), IDENTITY)).rejects.toThrow('cannot be read as a package');
});

test('a session resumes only with the binding that it began with', async () => {
  const { world, binding } = await bound();
  const sessionStore = new MemorySessionStore();
  const agent = await world.agent();
  for (const [sessionId, cognitiveContext] of [['bound', { binding, folder }], ['plain']]) {
    const session = agent.session(world.workspace, { sessionId, sessionStore, cognitiveContext });
    await session.save();
    await session.close();
  }
  const resume = (id, given) =>
    agent.resumeSession(id, { sessionStore, cognitiveContext: given && { binding: given, folder } });
  for (const other of [undefined, { ...binding, lifecycleGeneration: 2 }])
    await expect(resume('bound', other)).rejects.toThrow('is bound to acme/handbook 1.0.0, generation 1');
  await expect(resume('plain', binding)).rejects.toThrow('began without');
  expect((await resume('bound', binding)).currentCognitivePackageBinding()).toEqual(binding);
});

test("a provider of the host's is asked with at most 4 KiB of the prompt", async () => {
  const { world, binding, sent } = await bound();
  const queries = [];
  const retrieve = async (request) => queries.push(request.query) && [await citeDocument(request.binding, passage)];
  await world.send('字'.repeat(2000), { cognitiveContext: { binding, provider: { retrieve } } });
  expect([queries, sent()]).toEqual([['字'.repeat(1365)], expect.stringContaining('> Nine days.')]);
});

test.each([
  ['an error', () => Promise.reject(new Error('offline')), 'offline'],
  ['nothing', () => undefined, 'documents must be a list'],
  [
    'another generation',
    async (binding) => [await citeDocument({ ...binding, lifecycleGeneration: 2 }, passage)],
    'wrong lifecycleGeneration',
  ],
  [
    'changed text',
    async (binding) => [{ ...(await citeDocument(binding, passage)), content: 'Ten.' }],
    'wrong citationDigest',
  ],
  ['too many', async (binding) => Array(5).fill(await citeDocument(binding, passage)), '5 documents'],
  [
    'too much',
    async (binding) => [await citeDocument(binding, { ...passage, content: '字'.repeat(600) })],
    'larger than 1536',
  ],
  [
    'a path that leaves',
    async (binding) => [await citeDocument(binding, { ...passage, documentPath: '../a.md' })],
    'within the package',
  ],
])('a provider that gives %s fails the turn before the model is called', async (_, give, message) => {
  const { world, binding } = await bound();
  const sending = world.send('Refund?', { cognitiveContext: { binding, provider: { retrieve: () => give(binding) } } });
  await expect(sending).rejects.toMatchObject({ code: 'CALLBACK_FAILED', message: expect.stringContaining(message) });
  expect(world.model.requests).toEqual([]);
});

test('a provider that fails for a steer fails the turn, and the steer is answered', async () => {
  const { world, binding } = await bound();
  let steering;
  const retrieve = ({ query }) => {
    if (query === 'Later.') throw new Error('offline');
    steering = session.steer('Later.');
    return [];
  };
  const session = await world.session({ cognitiveContext: { binding, provider: { retrieve } } });
  await expect(session.send('First.')).rejects.toThrow('offline');
  expect(await steering).toMatchObject({ state: 'rejected' });
});

test('a bad binding is refused when the session is made', async () => {
  const { world, binding } = await bound();
  const limits = { ...binding.limits, maxResults: 5 };
  await expect(world.session({ cognitiveContext: { binding } })).rejects.toThrow('either a folder or a provider');
  await expect(world.session({ cognitiveContext: { binding: { ...binding, limits }, folder } })).rejects.toThrow(
    '1 to 4',
  );
});

test('the example runs', async () => {
  const script = ({ raw }) => /> (Type [^\\"]*)/.exec(raw)[1];
  const world = await createWorld({ script, files: { 'docs/undo.md': '# Undo\nType /undo.' } });
  expect(await runExample(world, 'cognitive.mjs')).toBe('Type /undo.\n');
});
