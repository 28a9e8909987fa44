// `npm run bench sdk-tools`: what direct calls, hooks and the projection policy cost, through the built SDK.

import { cpSync } from 'node:fs';
import { Agent, CONTEXT_EFFICIENT, MemorySessionStore } from '../dist/sdk/index.js';
import { median, medianTime, scratch } from './support/measure.mjs';

const ROUNDS = 100;
const { home, cwd: workspace } = scratch();
cpSync(new URL('../src', import.meta.url), workspace, { recursive: true });
const agent = await Agent.create('', {
  env: { HOME: home, PATH: process.env.PATH },
  modelClient: { complete: () => ({ text: 'Done.' }) },
});
const show = (name, figure) => console.log(`${name.padEnd(52)}${figure}`);
const ms = (time) => `${time.toFixed(2)} ms`;
const time = async (name, work, count = 21) => show(name, ms(await medianTime(count, work)));

/** The time from one request of the model to its next, with a command between them, and what that adds to the log. */
async function shellRound(name, options, prepare) {
  const [sessionStore, asked] = [new MemorySessionStore(), []];
  const complete = () => {
    const n = asked.push(performance.now());
    return n > ROUNDS ? { text: 'Done.' } : { toolCalls: [{ name: 'bash', args: { command: `echo ${n}` } }] };
  };
  const session = agent.session(workspace, { mode: 'auto', sessionStore, modelClient: { complete }, ...options });
  prepare?.(session);
  await session.send('go');
  const stored = JSON.stringify(await sessionStore.load({ projectKey: '', sessionId: session.id })).length;
  const rounds = asked.slice(1).map((at, n) => at - asked[n]);
  if (name) show(name, `${ms(median(rounds))}, ${Math.round(stored / ROUNDS)} bytes stored`);
  await session.close();
}

await shellRound();
await shellRound('shell round');
await shellRound('  with the efficient policy', { toolResultTransformPolicy: CONTEXT_EFFICIENT });
await shellRound('  with every event read as JSON', {}, (session) => session.subscribe(JSON.stringify));
await shellRound('  with a gating hook and a budget guard', {}, (session) => {
  session.registerHook('all', 'pre_tool_use', null, null, () => {});
  session.setBudgetGuard({ checkBeforeLlm() {}, recordAfterLlm() {}, checkBeforeTool() {} });
});
await shellRound('  with evidence events', { evidenceEvents: true });
await shellRound('  with a trajectory', { trajectoryPath: `${home}/trajectory.jsonl` });
await shellRound('  approved by canUseTool', {
  mode: 'default',
  permissionPolicy: { ask: ['bash'] },
  canUseTool: () => ({ behavior: 'allow' }),
});

const session = agent.session(workspace, { toolResultTransformPolicy: CONTEXT_EFFICIENT });
await time('readFile', () => session.readFile('runtime/sdk/agent.ts'));
await time('bash, true', () => session.bash('true'));
await time('bash, 1.3 MB of output under the efficient policy', () => session.bash('seq 200000'), 5);
await time("bm25 over a3s's own source", () => session.tool('search', { mode: 'bm25', query: 'retry backoff' }), 5);
const steps = Array.from({ length: 100 }, (_, n) => ({ agent: 'explore', prompt: `Part ${n}` }));
await time('parallel, 100 steps', () => session.parallel(steps), 5);
await time('parallelResumable, 100 steps', () => session.parallelResumable(steps, 'bench'), 5);
await time(
  'pipeline, 50 items in 2 stages',
  () =>
    session.pipeline(
      steps.slice(50),
      Array(2).fill(({ item }) => item),
    ),
  5,
);
await agent.close();
