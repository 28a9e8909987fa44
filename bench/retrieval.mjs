// `npm run bench retrieval`: what semantic and hybrid search cost at 100,000 chunks, and their recall on a real
// repository with a real model. The second needs the llama-server and the weights that `npm test` installs.

import { spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { crc32 } from 'node:zlib';
import { Agent } from '../dist/sdk/index.js';
import { root } from '../scripts/setup.mjs';
import { TEST_CACHE } from '../scripts/test-cache.mjs';
import { freePort } from '../test/support/programs.js';
import { QUESTIONS } from './support/execa-questions.mjs';
import { median, megabytes, repeat, scratch, timed } from './support/measure.mjs';
import { random, word } from './support/words.mjs';

const [FILES, CHUNKS_PER_FILE, DIMENSION] = [10_000, 10, 384];

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

async function indexed(session) {
  let status;
  do status = await sleep(500).then(() => session.workspaceRetrievalStatus());
  while (status.phase === 'building');
  if (status.phase !== 'ready') throw new Error(status.error);
  return status;
}

async function cost(work) {
  const before = process.cpuUsage();
  const wall = await timed(work);
  const { user, system } = process.cpuUsage(before);
  return { wall, cpu: (user + system) / 1000 };
}

const shown = ({ wall, cpu }) => `${wall.toFixed(0)} ms (${cpu.toFixed(0)} ms of CPU)`;

/** The embedder is a stand-in that takes almost no time, so these are a3s's own costs. */
async function scale() {
  const { home, cwd } = scratch();
  const words = (count) => Array.from({ length: count }, word).join(' ');
  for (let n = 0; n < FILES; n++) {
    mkdirSync(join(cwd, `d${n % 100}`), { recursive: true });
    const chunks = Array.from({ length: CHUNKS_PER_FILE }, () => `${words(250).slice(0, 990)}\n`);
    writeFileSync(join(cwd, `d${n % 100}/f${n}.js`), chunks.join(''));
  }
  const noise = Array.from({ length: 2 ** 20 + DIMENSION }, () => random() - 0.5);
  const vectorAt = (start) => noise.slice(start, start + DIMENSION);
  const embed = (texts) => texts.map((text) => vectorAt(crc32(text) % 2 ** 20));
  const workspaceRetrieval = { embedder: { provider: 'bench', model: 'noise', dimension: DIMENSION, embed } };
  const agent = await Agent.create('', { env: { HOME: home, PATH: process.env.PATH }, modelClient: { complete() {} } });
  const held = () => {
    collectGarbage();
    const { heapUsed, external } = process.memoryUsage();
    return (heapUsed + external) / 2 ** 20;
  };

  const before = held();
  const session = agent.session(cwd, { workspaceRetrieval });
  const first = await cost(() => indexed(session));
  console.log(`${(await indexed(session)).indexedChunks} chunks indexed in ${shown(first)}`);
  const cache = join(home, '.cache/a3s/embeddings');
  const disk = statSync(join(cache, readdirSync(cache)[0])).size / 2 ** 20;
  const memory = `${(held() - before).toFixed(0)} MB held, ${megabytes(process.pid)} MB resident at the peak`;
  console.log(`${memory}, ${disk.toFixed(0)} MB on disk`);
  const edit = () => writeFileSync(join(cwd, 'd1/f1.js'), words(2000));
  for (const [label, search] of Object.entries({
    semantic: (query) => session.semanticSearch({ query }),
    hybrid: (query) => session.hybridSearch({ query }),
    'hybrid in one folder': (query) => session.hybridSearch({ query, path: 'd7' }),
    'hybrid with a glob that all files match': (query) => session.hybridSearch({ query, include: '*.js' }),
    'hybrid after an edit': (query) => edit() ?? session.hybridSearch({ query }),
  })) {
    const costs = await repeat(21, () => cost(() => search(words(8))));
    console.log(`${label}: median ${shown(median(costs, ({ wall }) => wall))}`);
  }
  await session.close();
  console.log(`again, from the cache: ${shown(await cost(() => indexed(agent.session(cwd, { workspaceRetrieval }))))}`);
  await agent.close();
}

async function recall() {
  const [program, weights] = ['llama/bin/llama-server', 'granite/minilm.gguf'].map((path) => join(TEST_CACHE, path));
  if (![program, weights].every(existsSync)) return console.log('Recall needs what `npm test` installs.');
  const { home, cwd } = scratch();
  cpSync(join(root, 'node_modules/execa'), cwd, { recursive: true });
  const port = await freePort();
  const flags = `--host 127.0.0.1 --port ${port} --embeddings -c 512 -np 1 -t 1 --offline`.split(' ');
  const server = spawn(program, ['-m', weights, ...flags], {
    env: { HOME: home, OMP_NUM_THREADS: '1' },
    stdio: 'ignore',
  });
  process.on('exit', () => server.kill('SIGKILL'));
  server.unref();
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => ({}))).ok && server.exitCode === null) await sleep(200);

  const config = `default_model = "llama/none"\nproviders "llama" { base_url = "${url}" }`;
  const agent = await Agent.create(config, { env: { HOME: home, PATH: process.env.PATH } });
  const session = agent.session(cwd, { workspaceRetrieval: { model: 'llama/minilm' } });
  const { indexedFiles, indexedChunks } = await indexed(session);
  console.log(`execa: ${indexedChunks} chunks of ${indexedFiles} files. Recall at 10 (and at 3) of the labelled file:`);
  const embedder = { provider: 'bench', model: 'none', dimension: 1, embed: () => [] };
  const withoutVectors = agent.session(cwd, { workspaceRetrieval: { embedder } });
  const pathsOf = ({ hits }) => hits.map(({ chunk }) => chunk.path);
  for (const [label, search] of Object.entries({
    bm25: async (query) => (await session.tool('search', { mode: 'bm25', query })).output.match(/^[^:\n]+/gm),
    'hybrid without vectors': (query) => withoutVectors.hybridSearch({ query }).then(pathsOf),
    semantic: (query) => session.semanticSearch({ query }).then(pathsOf),
    hybrid: (query) => session.hybridSearch({ query }).then(pathsOf),
  })) {
    const columns = [];
    for (const [kind, questions] of Object.entries(QUESTIONS)) {
      const ranks = [];
      for (const [query, file] of questions) ranks.push((await search(query)).indexOf(`lib/${file}`));
      const within = (count) => ranks.filter((rank) => rank >= 0 && rank < count).length;
      columns.push(`${kind} ${within(10)}/${ranks.length} (${within(3)})`);
    }
    console.log(`${label}: ${columns.join(', ')}`);
  }
  await agent.close();
}

const [only] = process.argv.slice(2);
for (const part of [scale, recall]) if (!only || only === part.name) await part();
