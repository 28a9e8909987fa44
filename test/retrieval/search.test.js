import { appendFileSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Agent, discoverConfig } from '../../src/runtime/index.ts';
import { openBridge } from '../support/bridge.js';
import { DIMENSION, startEmbedder, vectorOf } from '../support/embedder.js';
import { call } from '../support/model.js';
import { createWorld, KEY, ROOT, until } from '../support/world.js';

const FILES = {
  'src/garage.js': 'export function parkCar(car) {\n  return car;\n}\n',
  'src/clinic.js': 'import { parkCar } from "./garage.js";\n// doctor doctor\nparkCar(parkCar(1));\n',
  'docs/tea.md': 'Green tea leaves\n',
};
const own = (embed = (texts) => texts.map(vectorOf)) => ({ provider: 'own', model: 'm', dimension: DIMENSION, embed });
const pathsOf = ({ hits }) => hits.map(({ chunk }) => chunk.path);

async function searchWorld({ files = FILES, settings = '', config = '', script } = {}) {
  const embedder = await startEmbedder();
  onTestFinished(embedder.close);
  const world = await createWorld({
    files,
    script,
    config: `providers "e" { base_url = "${embedder.url}" api_key = "embedding-key-123" }
workspace_retrieval { enabled = true model = "e/small" semantic_readiness_timeout_ms = 60000 ${settings} }
${config}`,
  });
  const sent = (word) => embedder.texts.filter((text) => text.includes(word)).length;
  return Object.assign(world, { embedder, sent });
}

test('finds a file that shares no word with the query, through a provider', async () => {
  const world = await searchWorld({ settings: 'query_prefix = "query: " document_prefix = "passage: "' });
  const session = await world.session();
  const found = await session.semanticSearch({ query: 'automobile', limit: 1 });
  const text = FILES['src/garage.js'];
  const place = { path: 'src/garage.js', startLine: 1, endLine: 3, startByte: 0, endByte: text.length };
  expect(found).toEqual({
    hits: [{ chunk: { id: expect.any(String), ...place, text, digestVerified: true }, score: expect.any(Number) }],
    truncated: true,
    status: { phase: 'ready', indexedFiles: 3, indexedChunks: 3, coverageBps: 10_000, failedFiles: 0 },
  });
  expect(world.embedder.requests[0]).toEqual({
    url: '/v1/embeddings',
    model: 'small',
    authorization: 'Bearer embedding-key-123',
  });
  expect(world.embedder.texts).toEqual(expect.arrayContaining(['query: automobile', `passage: ${text}`]));
  await session.close();
  expect(await session.workspaceRetrievalStatus()).toMatchObject({ phase: 'closed' });
});

test('hybrid search sums reciprocal ranks, and puts a definition above its uses', async () => {
  const session = await (await searchWorld()).session();
  const { hits } = await session.hybridSearch({ query: 'parkCar' });
  expect(hits[0]).toMatchObject({ chunk: { path: 'src/garage.js' }, exactIdentifier: true });
  expect(hits[0].channels.map(({ channel }) => channel)).toEqual(['literal', 'bm25', 'symbol', 'vector']);
  expect(hits[1]).toMatchObject({ chunk: { path: 'src/clinic.js' }, exactIdentifier: false });
  for (const { fusedScore, channels } of hits)
    expect(fusedScore).toBeCloseTo(
      channels.reduce((sum, { rank }) => sum + 1 / (60 + rank), 0),
      10,
    );
  expect(pathsOf(await session.hybridSearch({ query: 'car', path: 'docs' }))).toEqual(['docs/tea.md']);
  expect(pathsOf(await session.hybridSearch({ query: 'car', include: 'cl*.js' }))).toEqual(['src/clinic.js']);
});

test('follows edits, new files, deletions and ignore rules', async () => {
  const world = await searchWorld();
  const session = await world.session();
  await session.hybridSearch({ query: 'physician' });
  world.write('src/garage.js', 'doctor\n');
  world.write('new/deep/ward.txt', 'a doctor here\n');
  rmSync(world.path('src/clinic.js'));
  expect(pathsOf(await session.semanticSearch({ query: 'physician' }))).toEqual([
    'src/garage.js',
    'new/deep/ward.txt',
    'docs/tea.md',
  ]);
  world.write('.gitignore', 'new/\n');
  expect(pathsOf(await session.hybridSearch({ query: 'doctor' }))).toEqual(['src/garage.js', 'docs/tea.md']);
  expect(world.sent('Green tea')).toBe(1);
});

test('drops a hit whose file changes during the search', async () => {
  const world = await searchWorld();
  world.embedder.answer = ([text]) => void (text === 'automobile' && world.write('src/garage.js', 'gone'));
  expect(pathsOf(await (await world.session()).semanticSearch({ query: 'automobile' })).sort()).toEqual([
    'docs/tea.md',
    'src/clinic.js',
  ]);
});

test.each([
  ['CRLF and a BOM', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`), 'utf8'],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r')), 'utf8'],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le'), 'utf16le'],
])('gives the lines and bytes of a file saved with %s', async (_, save, encoding) => {
  const bytes = save(`${'茶 tea 🍵\n'.repeat(300)}${'doctor é\n'.repeat(200)}`);
  const session = await (await searchWorld({ files: { 'a.txt': bytes } })).session();
  const { hits } = await session.semanticSearch({ query: 'physician' });
  expect(hits[0].chunk.startLine).toBeGreaterThan(300);
  for (const { chunk } of hits) {
    expect(bytes.toString(encoding, chunk.startByte, chunk.endByte).replace(/\r\n?/g, '\n')).toBe(chunk.text);
    expect(chunk.text.split('\n').length - 1).toBe(chunk.endLine - chunk.startLine + 1);
  }
});

test('secret, denied, hidden, ignored and generated files are neither embedded nor returned', async () => {
  const token = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${'MIIEowIBAAKCAQEAleak0123456789abcdefghijklmnopqrstuvwxyzABCDEFGH\n'.repeat(30)}-----END RSA PRIVATE KEY-----\n`;
  const left =
    '.env prod.env id_rsa .hidden/a.js .a3s/a.md private/a.js asked/a.js nogrep/a.js out/a.js node_modules/a/a.js dist/a.js yarn.lock a.min.js';
  const world = await searchWorld({
    config: 'permissions { deny = ["read(private/**)", "grep(nogrep/**)"] ask = ["read(asked/**)"] }',
    files: {
      ...Object.fromEntries(left.split(' ').map((name) => [name, 'leak'])),
      '.gitignore': 'out/\n.env\n',
      'api/.env': 'DB_PASSWORD=correct-horse-leak-9\n',
      'settings.json': '{ "password": "hunter2-Leak-77x" }',
      'made.go': '// Code generated by x. DO NOT EDIT.\nleak',
      'binary.dat': 'leak\0',
      'huge.txt': 'leak\n'.repeat(300_000),
      'key.js': `const key = \`${key}\`;`,
      'a/app.js': `connect("correct-horse-leak-9");\nuse("${token}", "${KEY}");\nkept();\n`,
    },
  });
  world.write('../outside/a.txt', 'leak');
  symlinkSync('../outside/a.txt', world.path('link.txt'));
  symlinkSync('../outside', world.path('linked'));
  const found = await (await world.session()).hybridSearch({ query: `connect ${token}`, limit: 100 });
  expect(found.hits).toMatchObject([
    { chunk: { path: 'a/app.js', endLine: 3, text: expect.stringContaining('kept') } },
  ]);
  expect(JSON.stringify([found, world.embedder.texts])).not.toMatch(new RegExp(`leak|${token}|${KEY}`, 'i'));
});

describe('the cache', () => {
  const search = async (world) => {
    const session = await world.session();
    const found = await session.semanticSearch({ query: 'automobile', limit: 1 });
    await session.close();
    return pathsOf(found);
  };

  test('serves a later session and a renamed file, and heals when it is damaged', async () => {
    const world = await searchWorld();
    await search(world);
    renameSync(world.path('src/garage.js'), world.path('moved.js'));
    const folder = join(world.home, '.cache/a3s/embeddings');
    const file = join(folder, readdirSync(folder)[0]);
    appendFileSync(file, 'torn');
    world.write('more.txt', 'more');
    for (const _ of [1, 2]) expect(await search(world)).toEqual(['moved.js']);
    expect([world.sent('return car'), world.sent('more')]).toEqual([1, 1]);
    writeFileSync(file, readFileSync(file).fill(7, 400));
    expect(await search(world)).toEqual(['moved.js']);
    expect(world.sent('return car')).toBe(2);
  });

  test('is dropped when another model answers under the same name', async () => {
    const world = await searchWorld();
    await search(world);
    world.embedder.vectorOf = (text) => vectorOf(text).reverse();
    expect(await search(world)).toEqual(['src/garage.js']);
    expect(world.sent('return car')).toBe(2);
  });
});

describe('an embedder that fails', () => {
  test.each([
    ['0 vectors where 1 were due', () => []],
    ['2 dimensions, not 256', (texts) => texts.map(() => [1, 2])],
    ['not finite', (texts) => texts.map((text) => vectorOf(text).fill(Number.NaN, 9))],
    ['all-zero', (texts) => texts.map((text) => vectorOf(text).fill(0))],
    ['no list of vectors', () => null],
    ['out of memory', () => Promise.reject(new Error('out of memory'))],
    ['not of unit length', undefined, 'unit'],
  ])('with "%s" leaves search by words', async (problem, embed, normalization) => {
    const world = await createWorld({ files: FILES });
    const session = await world.session({ workspaceRetrieval: { embedder: { ...own(embed), normalization } } });
    expect(await session.semanticSearch({ query: 'tea' })).toMatchObject({ hits: [], fallback: 'degraded' });
    expect(await session.hybridSearch({ query: 'tea' })).toMatchObject({
      hits: [{ chunk: { path: 'docs/tea.md' } }],
      status: { phase: 'degraded', error: expect.stringContaining(problem) },
    });
    expect(world.payloads('notice')).toMatchObject([{ message: expect.stringContaining(problem) }]);
  });

  test('is tried again by the next search, and waited for when it is busy', async () => {
    const world = await searchWorld();
    const answers = [{ status: 401 }, { status: 429, headers: { 'retry-after': '0' } }];
    world.embedder.answer = () => answers.shift();
    const session = await world.session();
    expect((await session.hybridSearch({ query: 'tea' })).status.error).toMatch(/HTTP 401.*api_key of provider "e"/);
    expect((await session.hybridSearch({ query: 'tea' })).status.phase).toBe('ready');
  });

  test('on one text indexes the others, and cuts one that is too long', async () => {
    const world = await searchWorld({ files: { ...FILES, 'long.txt': 'doctor '.repeat(100) } });
    world.embedder.answer = (texts) => {
      if (texts.some((text) => text.includes('Green'))) return { status: 400, body: { error: 'not allowed' } };
      if (texts.some((text) => text.length > 300)) return { status: 500, body: { error: 'input is too large' } };
    };
    expect(await (await world.session()).semanticSearch({ query: 'physician', limit: 1 })).toMatchObject({
      hits: [{ chunk: { path: 'long.txt' } }],
      status: {
        phase: 'degraded',
        indexedFiles: 3,
        failedFiles: 1,
        coverageBps: 7500,
        error: expect.stringMatching(/^docs\/tea.md: .*not allowed/),
      },
    });
  });
});

test('searches what is ready while the index is built, and stops building when closed', async () => {
  const world = await createWorld({ files: FILES });
  let stuck;
  const embed = (texts, signal) => {
    if (!texts[0].includes('export')) return texts.map(vectorOf);
    stuck = signal;
    return new Promise(() => {});
  };
  const session = await world.session({
    workspaceRetrieval: { embedder: own(embed), batchSize: 1, semanticReadinessTimeoutMs: 0 },
  });
  expect(await session.workspaceRetrievalStatus()).toMatchObject({ phase: 'building', coverageBps: 0 });
  await until(() => stuck);
  expect(session.taskSchedulerStats().activeByPriority.maintenance).toBe(1);
  const found = await session.semanticSearch({ query: 'physician' });
  expect([pathsOf(found), found.fallback]).toEqual([['src/clinic.js', 'docs/tea.md'], 'building']);
  await session.close();
  expect(stuck.aborted).toBe(true);
});

describe('the model', () => {
  test("gets the search tool, with the old modes too, even from the scheduler's only place", async () => {
    const calls = [
      { query: 'automobile', limit: 1 },
      { mode: 'glob', query: '*.md' },
      { query: 'car', sort: 'path' },
    ];
    const script = [{ calls: calls.map((args) => call('search', args)) }];
    const world = await searchWorld({ script, config: 'task_scheduler { max_active = 1 }' });
    await world.send();
    expect(world.results()).toEqual([
      `src/garage.js:1-3\n${FILES['src/garage.js'].trim()}`,
      'docs/tea.md',
      expect.stringContaining('The hybrid mode takes no sort'),
    ]);
    expect(world.model.requests[0].raw.match(/"name":"search"/g)).toHaveLength(1);
  });

  test('is shown nothing that its run may not read', async () => {
    const world = await searchWorld({ script: [{ calls: [call('search', { query: 'automobile' })] }] });
    await (await world.session()).send('go', { restriction: { source: 'a test', deny: ['read(src/**)'] } });
    expect(world.results()).toEqual(['docs/tea.md:1-1\nGreen tea leaves']);
  });

  test('is offered nothing while it is off', async () => {
    const world = await searchWorld();
    const session = await world.session({ workspaceRetrieval: { enabled: false } });
    await session.send('go');
    expect(world.model.requests[0].raw).not.toContain('"name":"search"');
    expect(await session.workspaceRetrievalStatus()).toMatchObject({ phase: 'disabled' });
    await expect(session.hybridSearch({ query: 'a' })).rejects.toThrow('Semantic search is off');
    expect(world.embedder.requests).toEqual([]);
  });
});

describe('the config', () => {
  async function phaseUnder(world, block, trust) {
    world.write('.a3s/config.acl', `workspace_retrieval { ${block} }`);
    const config = await discoverConfig({ cwd: world.workspace, env: world.env, trust });
    const agent = await Agent.create(config);
    onTestFinished(() => agent.close());
    return [(await agent.session(world.workspace).workspaceRetrievalStatus()).phase, ...(config.warnings ?? [])];
  }

  test('of a project turns it off untrusted, and never on', async () => {
    expect(await phaseUnder(await searchWorld(), 'enabled = false', false)).toEqual(['disabled']);
    const asked = await phaseUnder(await createWorld(), 'enabled = true model = "test/m"', true);
    expect(asked).toEqual(['disabled', expect.stringContaining('a project can only turn it off')]);
  });

  test('must allow source to leave the machine', async () => {
    const { providerEmbedder } = await import('../../src/runtime/features/retrieval/provider-embedder.ts');
    const world = await createWorld({ config: 'providers "far" { base_url = "https://embeddings.invalid" }' });
    const { config } = await world.agent();
    expect(() => providerEmbedder(config, { model: 'far/m' }, 's')).toThrow('source code to embeddings.invalid');
    expect(providerEmbedder(config, { model: 'far/m', allowSourceEgress: true }, 's')).toBeTypeOf('function');
  });
});

test('bad input is refused by name', async () => {
  const world = await searchWorld();
  const session = await world.session();
  for (const [request, message] of [
    [{ query: ' ' }, 'request.query must be'],
    [{ query: 'a', limit: 101 }, 'from 1 to 100'],
    [{ query: 'a', path: '..' }, 'outside it'],
    [{ query: 'a', path: 'nowhere' }, 'nowhere'],
    [undefined, 'request must be'],
  ])
    await expect(session.hybridSearch(request)).rejects.toThrow(message);
  const embedder = { ...own(), dimension: 0 };
  await expect(world.session({ workspaceRetrieval: { embedder } })).rejects.toThrow('embedder.dimension must be');
});

test('notes and memories are found by meaning, but for denied ones, and a forgotten one leaves no vector', async () => {
  const files = { '.a3s/kb/a.md': 'deploy on Mondays', '.a3s/kb/b.md': 'green tea', '.a3s/kb/c.md': 'deploy leak' };
  const script = [{ calls: [call('search_knowledge', { query: 'ship' })] }];
  const world = await searchWorld({ files, script, config: 'permissions { deny = ["read(.a3s/kb/c.md)"] }' });
  const session = await world.session();
  const memories = await (await session.extension('knowledge')).memories();
  const { id } = memories.save({ content: 'Never deploy late' });
  await session.send('go');
  expect(world.results()[0]).toMatch(/Never deploy late.*a\.md:1/s);
  expect([world.results()[0].includes('tea'), world.sent('leak')]).toEqual([false, 0]);

  const folder = join(world.home, '.cache/a3s/embeddings');
  const bytes = () => readdirSync(folder).reduce((sum, name) => sum + readFileSync(join(folder, name)).length, 0);
  const before = bytes();
  await memories.forget(id);
  expect(await session.recallSimilar('ship')).toEqual([]);
  expect(bytes()).toBeLessThan(before);
});

test("works through the bridge, with the client's embedder", async () => {
  const bridge = openBridge(await createWorld({ files: FILES }));
  const session = await bridge.session({
    workspace_retrieval: { embedder: own({ handler_id: 'e' }), semantic_readiness_timeout_ms: 60_000 },
  });
  const id = bridge.send('session_semantic_search', { ...session, request: { query: 'automobile', limit: 1 } });
  for (const answered = new Set(); ; ) {
    const frame = await bridge.frame((each) => (each.callback ? !answered.has(each) : each.id === id));
    if (!frame.callback) break;
    answered.add(frame);
    const { callback_id, payload } = frame.callback;
    bridge.send('callback_response', { callback_id, result: payload.map(vectorOf) });
  }
  expect((await bridge.response(id)).result).toMatchObject({
    hits: [{ chunk: { path: 'src/garage.js', start_line: 1 } }],
  });
  expect(await bridge.call('session_workspace_retrieval_status', session)).toMatchObject({ coverage_bps: 10_000 });
});

test('the example runs on the built package', async () => {
  const world = await searchWorld();
  const args = [join(ROOT, 'examples/semantic-search.mjs'), 'e/small', 'physician'];
  const { stdout, ...rest } = await world.start(args, { command: [process.execPath] }).finished;
  expect([stdout.split('\n')[0], rest]).toEqual(['src/clinic.js:1-3 (vector)', { code: 0, stderr: '' }]);
});
