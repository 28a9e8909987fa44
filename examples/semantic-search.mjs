// Finds code by meaning: node semantic-search.mjs ollama/all-minilm "where are retries scheduled?"
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent } from 'a3s-code';

const [model, query = ''] = process.argv.slice(2);
const agent = await Agent.create();
const session = agent.session('.', { workspaceRetrieval: { model } });
while ((await session.workspaceRetrievalStatus()).phase === 'building') await sleep(200);

const { hits, status } = await session.hybridSearch({ query, limit: 5 });
if (status.error) console.error(status.error);
for (const { chunk, channels } of hits)
  console.log(`${chunk.path}:${chunk.startLine}-${chunk.endLine} (${channels.map(({ channel }) => channel)})`);
await agent.close();
