// `npm run bench bridge`: what the bridge adds: the same calls and streams from Node in its own process, from Python,
// Go and Rust.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { installedCargo, offlineCargoEnv } from '../scripts/rust-toolchain.mjs';
import { root } from '../scripts/setup.mjs';
import { TEST_CACHE } from '../scripts/test-cache.mjs';
import { chunk, events, startModel } from '../test/support/model.js';
import { A3S, environmentFor, quantile, scratch } from './support/measure.mjs';

const DELTAS = 20_000;
const PLAN = [
  { name: 'call', times: 5000, size: 10 },
  { name: '10 KB each way', times: 1000, size: 10_000 },
  { name: '100 KB each way', times: 200, size: 100_000 },
  { name: '1 MB each way', times: 30, size: 1_000_000 },
  { name: '16 MB each way', times: 2, size: 16_000_000 },
  { name: 'session and short run', times: 50, prompt: 'short' },
  { name: `stream of ${DELTAS} events`, times: 3, prompt: 'flood' },
];

/** The same steps with no bridge. */
async function inNode() {
  const agent = await (await import('../dist/sdk/index.js')).Agent.create();
  const samples = {};
  for (const { name, times, size = 0, prompt } of PLAN) {
    const text = 'x'.repeat(size);
    samples[name] = [];
    while (samples[name].length < times) {
      const start = performance.now();
      if (prompt) {
        const session = agent.session('.');
        for await (const _ of await session.stream(prompt));
        await session.close();
      } else agent.redact(text);
      samples[name].push(performance.now() - start);
    }
  }
  console.log(JSON.stringify(samples));
}

async function compare() {
  const { home, cwd } = scratch();
  const flood = events(...Array(DELTAS).fill(chunk({ content: 'word ' })), chunk({}, 'stop'), '[DONE]');
  const model = await startModel(({ steps }) => (steps.at(-1).text.endsWith('flood') ? flood : 'Done.'));
  const env = {
    ...environmentFor(home, model),
    A3S_CODE_BRIDGE: A3S,
    PYTHONPATH: join(root, 'sdk/python'),
    PYTHONDONTWRITEBYTECODE: '1',
  };
  const run = promisify(execFile);
  // `npm test` installs Go here.
  const tested = join(TEST_CACHE, 'go123');
  const [go, cache] = existsSync(tested) ? [join(tested, 'bin/go'), { GOCACHE: join(tested, 'build-cache') }] : ['go'];
  const python = ['python3', join(root, 'sdk/python/tests/bench.py'), JSON.stringify(PLAN)];
  const cargoEnv = offlineCargoEnv(installedCargo() ?? join(TEST_CACHE, 'rust/bin/cargo'));
  const clients = {
    'Node, no bridge': [process.execPath, join(root, 'bench/bridge.mjs'), 'node'],
    Python: python,
    'Python, async': [...python, 'async'],
    Go: [join(home, 'bench'), JSON.stringify(PLAN)],
    Rust: [join(cargoEnv.CARGO_TARGET_DIR, 'release/examples/bench'), JSON.stringify(PLAN)],
  };
  try {
    const building = { cwd: join(root, 'sdk/go'), env: { ...process.env, ...cache, CGO_ENABLED: '0' } };
    await run(go, ['build', '-buildvcs=false', '-o', clients.Go[0], './internal/bench'], building);
    const crate = { cwd: join(root, 'sdk/rust'), env: { ...process.env, ...cargoEnv } };
    await run('cargo', ['build', '--locked', '--release', '--example=bench'], crate);
    const table = {};
    for (const [client, [program, ...args]] of Object.entries(clients)) {
      const samples = JSON.parse((await run(program, args, { cwd, env })).stdout);
      const note = (row, name, share) => {
        table[row] = { ...table[row], [client]: Number(quantile(samples[name], share).toFixed(3)) };
      };
      note('call, 99th percentile', 'call', 0.99);
      for (const { name } of PLAN) note(name, name, 0.5);
    }
    console.log('Milliseconds, the median unless it says otherwise');
    console.table(table);
  } finally {
    model.close();
  }
}

await (process.argv[2] === 'node' ? inNode() : compare());
