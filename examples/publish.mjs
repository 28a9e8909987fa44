// Publishes a skill to the A3S OS that you are signed in to: `node publish.mjs NAME` lists the files, and --yes sends them.
import { Agent } from 'a3s-code';

const [name = '', yes] = process.argv.slice(2);
const agent = await Agent.create();
const session = agent.session('.');

const { files, leftOut, digest } = await session.planPublication('skill', name);
for (const { path } of files) console.log(path);
for (const { path, reason } of leftOut) console.log(`Left out ${path}: ${reason}`);
if (yes === '--yes') console.log((await session.publishAsset('skill', name, { digest })).url);
await agent.close();
