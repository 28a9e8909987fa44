// `npm run bench knowledge`: search over 10,000 notes, 10,000 memories and 1,000 sessions, and what recall adds before
// a request.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, FileSessionStore } from '../dist/sdk/index.js';
import { startModel } from '../test/support/model.js';
import { median, repeat, scratch, timed } from './support/measure.mjs';
import { word } from './support/words.mjs';

const words = (count) => Array.from({ length: count }, word).join(' ');
const ms = (time) => `${time.toFixed(0)} ms`;

const { home: base, cwd: workspace } = scratch();
const items = join(base, '.a3s/memory/items');
const sources = join(workspace, '.a3s/kb/sources');
for (const folder of [sources, items]) mkdirSync(folder, { recursive: true });
let arrived;
const model = await startModel(() => {
  arrived = performance.now();
  return 'ok';
});
const config = `default_model = "local/m"\nproviders "local" { base_url = "${model.url}" }`;
const agent = await Agent.create(config, { env: { HOME: base, PATH: process.env.PATH } });
const sessionStore = new FileSessionStore(join(base, 'sessions'));

async function promptToRequest(label) {
  const session = agent.session(workspace);
  await session.warmUp();
  await (await session.extension('knowledge')).memoryRecent();
  const times = [];
  for (let n = 0; n < 15; n++) {
    const started = performance.now();
    await session.send(words(20));
    times.push(arrived - started);
  }
  console.log(`prompt to request, ${label}: median ${ms(median(times))}`);
  await session.close();
}

async function measure(label, part) {
  const session = agent.session(workspace, { sessionStore });
  const searched = await (await session.extension('knowledge'))[part]();
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const first = await timed(() => searched.search('w1x', 30));
  delay.disable();
  const times = await repeat(15, () => timed(() => searched.search(words(3), 30)));
  const stalls = `stalls p99 ${ms(delay.percentile(99) / 1e6)}, longest ${ms(delay.max / 1e6)}`;
  console.log(
    `${label}: indexed in ${ms(first)} (${stalls}); search median ${ms(median(times))}, worst ${ms(Math.max(...times))}`,
  );
  await session.close();
}

try {
  await promptToRequest('no memories');
  for (let n = 0; n < 10_000; n++) {
    writeFileSync(join(sources, `${n}.md`), words(80));
    writeFileSync(join(items, `${n}.json`), JSON.stringify({ content: words(20) }));
  }
  const said = (role, text) => ({ type: 'message', at: 0, message: { role, content: [{ type: 'text', text }] } });
  for (let n = 0; n < 1000; n++) {
    const turn = () => [said('user', words(20)), said('tool', 'x'.repeat(8000)), said('assistant', words(80))];
    const entries = [{ type: 'session', format: 1, workspace }, ...Array.from({ length: 10 }, turn).flat()];
    await sessionStore.append({ projectKey: '', sessionId: `s${n}` }, entries);
  }
  // Until a folder has been still for two seconds, memory looks at every file in it.
  await sleep(2000);
  await measure('10,000 notes', 'notes');
  await measure('10,000 memories', 'memories');
  await measure('1,000 sessions', 'sessions');
  await promptToRequest('10,000 memories');
} finally {
  await agent.close();
  model.close();
}
