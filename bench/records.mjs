// `npm run bench records`: the state graph, decisions, evaluations and cognitive packages, with a model that answers at once.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, bindCognitivePackage, FileSessionStore, StateGraphRuntime } from '../dist/sdk/index.js';
import { firstToken } from '../test/support/logprobs.js';
import { startModel } from '../test/support/model.js';
import { environmentFor, medianTime, repeat, scratch, timed } from './support/measure.mjs';

const RUNS = 21;
const report = (what, ms) => console.log(`${what}: ${ms.toFixed(ms < 10 ? 2 : 0)} ms`);
const add = (n) => ({ expected_graph_version: n, operations: [{ op: 'add_object', id: `o${n}`, type: 't', data: n }] });

for (const count of [300, 3000]) {
  const graph = new StateGraphRuntime();
  const total = await timed(() => repeat(count, () => graph.proposePatch(JSON.stringify(add(graph.version)))));
  report(`state graph, each of ${count} patches`, total / count);
  report(
    `state graph, restoring ${3 * count} records`,
    await timed(() => StateGraphRuntime.restore(graph.eventsJson())),
  );
}

const { home, cwd } = scratch();
const model = await startModel(({ raw }) => (raw.includes('top_logprobs') ? firstToken({ Yes: 0.9 }) : 'Done.'));
const agent = await Agent.create('', { env: environmentFor(home, model) });
const session = agent.session(cwd, { sessionStore: new FileSessionStore(join(home, 'store')) });
let n = 0;
const stored = await session.stateGraph();
report('state graph, a patch in a file store', await medianTime(RUNS, () => stored.proposePatch(add(n++))));

const request = { state: 'The site is down.', questions: { urgent: { type: 'noul', instructions: 'Is it urgent?' } } };
report('typed decision, over HTTP', await medianTime(RUNS, () => session.decideAndGate(request)));

await repeat(100, () => session.send('Go.'));
const [{ id }] = await session.runs();
const record = async () => {
  const { target, snapshot_digest: evidence_digest, options: evidence_options } = await session.readEvidence(id);
  const verdict = { evaluator_id: 'bench', auxiliary_run_id: String(n++), decision: 'pass' };
  await session.recordEvaluation({ ...verdict, target, evidence_digest, evidence_options });
};
report('evaluation, reading evidence and recording, among 100 runs', await medianTime(RUNS, record));

const folder = join(cwd, 'package');
mkdirSync(folder);
for (let file = 0; file < 1000; file++)
  writeFileSync(join(folder, `${file}.md`), `# Topic${file}\n${`Words on topic${file} and more. `.repeat(30)}\n`);
const binding = await bindCognitivePackage(folder, { packageId: 'bench/package', packageVersion: '1' });
const bound = agent.session(cwd, { cognitiveContext: { binding, folder } });
report('cognitive package of 1,000 files, first prompt', await timed(() => bound.send('Explain topic7.')));
report('cognitive package, later prompts', await medianTime(RUNS, () => bound.send(`Explain topic${n++}.`)));
await agent.close();
model.close();
