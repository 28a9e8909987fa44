// Runs a customer's request in a worktree of its own, with their tickets as context, and records what was done.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent } from 'a3s-code';

const agent = await Agent.create();
const session = await agent.sessionAsync('.', {
  tenantId: 'acme',
  effectIsolation: true,
  commandEnv: { STAGE: 'test' },
  pathRules: [{ glob: '*.md', text: 'Write in short sentences.' }],
  contextProviders: [{ name: 'tickets', query: () => [{ source: 'T-7', content: 'Customers cannot find the docs.' }] }],
  trajectoryPath: join(tmpdir(), `trajectory-${process.pid}.jsonl`),
  canUseTool: (_tool, _input, { crossesBoundary }) => ({ behavior: crossesBoundary ? 'deny' : 'allow' }),
});

await session.send('Answer the open ticket in FAQ.md.');
console.log(await session.verificationSummaryText());
console.log(`The work is in ${session.workspace}`);
await agent.close();
