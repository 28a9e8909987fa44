import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { listen } from '../support/listen.js';
import { createWorld } from '../support/world.js';

const withHooks = (name) => `---\nname: ${name}\ndescription: d\nhooks:\n  PreToolUse: []\n---\nBody`;
const hook = (more) => ({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', ...more }] }] } });

test('doctor names what does not run, and its report holds no command', async () => {
  const files = {
    '../home/.claude/settings.json': JSON.stringify({
      apiKeyHelper: 'vault',
      ...hook({ command: 'true', async: true }),
    }),
    '.claude/settings.local.json': JSON.stringify(hook({ command: 'notify hunter2' })),
    '.claude/skills/s/SKILL.md': withHooks('s'),
    '.claude/agents/a.md': withHooks('a'),
  };
  for (let n = 0; n < 11; n++) files[`.claude/commands/${n}.md`] = '';
  const world = await createWorld({ files });
  const { stdout } = await world.run(['doctor', '--report']);
  expect(stdout).toMatch(/ignored .*apiKeyHelper.*api_key_command/);
  expect(stdout).toMatch(/ignored .*the answer of an async hook on PreToolUse/);
  expect(world.read(/The report is in (.*)/.exec(stdout)[1])).not.toContain('hunter2');
  expect(world.exists('.a3s')).toBe(false);
  for (const output of [stdout, (await world.exec('go')).stderr])
    for (const file of ['SKILL.md', 'a.md']) expect(output).toContain(`${file}: the hooks in its header do not run`);
});

test("doctor gives a refused login that login's advice", async () => {
  const port = await listen(createServer((_, response) => response.writeHead(401).end()));
  const config = `providers "vault" { base_url = "http://127.0.0.1:${port}" api_key_command = "echo expired-token" }`;
  const { stdout } = await (await createWorld({ config })).run(['doctor', '--model', 'vault/m']);
  expect(stdout).toMatch(/refuses the login \(HTTP 401\)\.\s+Check the api_key_command/);
});
