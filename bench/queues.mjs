// `npm run bench queues`: what a lane adds to a round, and how long a queue takes to open after a restart.

import { Agent, MemorySessionStore } from '../dist/sdk/index.js';
import { scratch, timed } from './support/measure.mjs';

const { home, cwd } = scratch();
const agent = await Agent.create('', { env: { HOME: home }, modelClient: { complete: () => ({ text: 'Done.' }) } });
const tools = [{ name: 'echo', description: 'Echo', readOnly: true, execute: ({ n }) => n }];
const external = { laneHandlers: { execute: { mode: 'external' } } };

async function measure(name, rounds, queueConfig) {
  let n = 0;
  const complete = () => (++n > rounds ? { text: 'Done.' } : { toolCalls: [{ name: 'echo', args: { n } }] });
  const sessionStore = new MemorySessionStore();
  const options = { sessionStore, tools, queueConfig, modelClient: { complete }, maxToolRounds: rounds + 1 };
  const session = agent.session(cwd, options);
  session.subscribe(({ type, payload }) => {
    if (type === 'external_task_pending') session.completeExternalTask(payload.task_id, { success: true, result: n });
  });
  const round = (await timed(() => session.send('go'))) / rounds;
  await session.close();
  const reopen = await timed(async () => (await agent.resumeSession(session.id, options)).pendingExternalTasks());
  if (name) console.log(`${name.padEnd(32)}${round.toFixed(2)} ms a round, ${reopen.toFixed(0)} ms to resume`);
}

await measure('', 100, external);
await measure('no queue, 100 calls', 100);
await measure('internal lane, 100 calls', 100, {});
await measure('external lane, 100 calls', 100, external);
await measure('no queue, 1,000 calls', 1000);
await measure('external lane, 1,000 calls', 1000, external);
await agent.close();
