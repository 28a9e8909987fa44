// Asks a git server about a workspace in a bucket: node remote-git.mjs BASE_URL REPO_ID, with the token in GIT_TOKEN.
import { Agent } from 'a3s-code';

const [baseUrl = '', repoId = ''] = process.argv.slice(2);
const agent = await Agent.create();
const session = agent.session(`s3://code/${repoId}`, {
  // Only the file tools use these keys.
  workspaceBackend: {
    bucket: 'code',
    prefix: repoId,
    endpoint: process.env.S3_ENDPOINT,
    accessKeyId: process.env.S3_ACCESS_KEY_ID ?? 'none',
    secretAccessKey: process.env.S3_SECRET_ACCESS_KEY ?? 'none',
  },
  remoteGit: { baseUrl, repoId, bearerToken: process.env.GIT_TOKEN },
});

console.log((await session.git('status')).output);
console.log((await session.git({ command: 'log', limit: 3 })).output);
await agent.close();
