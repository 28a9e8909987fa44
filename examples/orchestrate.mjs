// Reviews each file that is named, and has a second subagent confirm what the first finds.
import { Agent } from 'a3s-code';

const agent = await Agent.create();
const session = agent.session('.', { mode: 'plan' });
const files = process.argv.length > 2 ? process.argv.slice(2) : ['README.md', 'package.json'];

const results = await session.pipeline(files, [
  ({ item }) => ({ agent: 'review', prompt: `Name the worst mistake in ${item}, or answer only "None".` }),
  ({ item, previous }) =>
    previous?.output === 'None' ? null : { agent: 'explore', prompt: `Is this true of ${item}? ${previous?.output}` },
]);
for (const [n, result] of results.entries()) console.log(`${files[n]}: ${result?.output}`);
await agent.close();
