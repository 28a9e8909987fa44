// `npm run bench remote-git`: a call's time through the SDK, with a server on this machine that runs git on a3s's repository.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { Agent } from '../dist/sdk/index.js';
import { root } from '../scripts/setup.mjs';
import { GIT_TOKEN, gitService } from '../test/support/git-server.js';
import { medianTime, scratch } from './support/measure.mjs';

const env = { HOME: scratch().home, PATH: process.env.PATH };
const server = createServer(gitService(root, env));
await once(server.listen(0, '127.0.0.1'), 'listening');
const baseUrl = `http://127.0.0.1:${server.address().port}`;
const agent = await Agent.create('', { env, modelClient: { complete: () => ({ text: 'Done.' }) } });
const session = agent.session('s3://code', {
  workspaceBackend: { bucket: 'code', endpoint: baseUrl, accessKeyId: 'none', secretAccessKey: 'none' },
  remoteGit: { baseUrl, repoId: 'team/app', bearerToken: GIT_TOKEN },
});

for (const request of [{ command: 'status' }, { command: 'log', limit: 200 }, { command: 'diff', target: 'HEAD~5' }]) {
  const time = await medianTime(11, async () => {
    const { error, output } = await session.git(request);
    if (error) throw new Error(output);
  });
  console.log(`${Object.values(request).join(' ').padEnd(32)}${time.toFixed(1)} ms`);
}
await agent.close();
server.close();
