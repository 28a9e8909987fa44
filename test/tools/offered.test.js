import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MemorySessionStore } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const toolsIn = ({ raw }) => JSON.stringify(JSON.parse(raw).tools);
const attended = { confirmationPolicy: { enabled: true } };

test.each([
  [{ mode: 'auto' }, []],
  [{ mode: 'auto', ...attended }, ['ask_user']],
  [{ mode: 'default', sandbox: 'off' }, []],
  [{ mode: 'default', ...attended }, ['unsandboxed', 'ask_user']],
])('%j is offered %j', async (options, offered) => {
  const world = await createWorld({ files: { 'a.py': '' }, config: 'lsp "python" { command = ["absent-server"] }' });
  await world.send('go', options);
  const tools = toolsIn(world.model.requests[0]);
  expect(['unsandboxed', 'ask_user', 'code_symbols'].filter((name) => tools.includes(name))).toEqual(offered);
});

test('exec is not offered ask_user', async () => {
  const world = await createWorld();
  expect((await world.exec('go')).code).toBe(0);
  expect(toolsIn(world.model.requests[0])).not.toContain('ask_user');
});

test.each([
  ['src/a.py', 'pylsp', true],
  ['src/a.py', 'gopls', false],
  ['server/go.mod', 'gopls', true],
])('with %s and %s, the code tools are offered: %s', async (file, server, isOffered) => {
  const world = await createWorld({ files: { [file]: '', [`../bin/${server}`]: '' } });
  chmodSync(world.path(`../bin/${server}`), 0o755);
  world.env.PATH = world.path('../bin');
  await world.send();
  expect(toolsIn(world.model.requests[0]).includes('code_symbols')).toBe(isOffered);
});

test('the tools stay the same across a change of mode and a resume', async () => {
  const world = await createWorld();
  const sessionStore = new MemorySessionStore();
  const session = await world.session({ mode: 'default', sessionStore, ...attended });
  await session.send('one');
  await session.setMode('auto');
  await session.send('two');
  await session.close();
  const resumed = await (await world.agent()).resumeSession(session.id, { sessionStore, mode: 'auto' });
  await resumed.send('three');
  expect(world.model.requests).toHaveLength(3);
  expect(new Set(world.model.requests.map(toolsIn)).size).toBe(1);
});

const SKILL = {
  '.a3s/skills/deploy/SKILL.md': `---\ndescription: Ship\nallowed-tools: bash\n---\n${'Tag it first. '.repeat(30)}THE RULE\n`,
};

test.each([
  ['the model', 'go', [{ calls: [call('skill', { skill_name: 'deploy' })] }]],
  ['the user', '/deploy', []],
])('a skill that %s loaded is sent once, however often the history is compacted', async (_, prompt, first) => {
  const pages = Array.from({ length: 14 }, (_, n) => ({ calls: [call('read', { file_path: 'big', offset: n + 1 })] }));
  const replies = [...first, ...pages];
  const isSummary = ({ raw }) => raw.includes('Write the summary now');
  const world = await createWorld({
    files: { ...SKILL, big: 'some words in a line\n'.repeat(400) },
    modelConfig: 'limit { context = 16000 }',
    script: (request) => (isSummary(request) ? 'A summary.' : (replies.shift() ?? 'Done.')),
  });
  const session = await world.session();
  await session.send(prompt);
  for (const next of ['again', 'once more']) {
    await session.compact();
    await session.send(next);
  }
  const requests = world.model.requests.filter((each) => !isSummary(each)).slice(first.length);
  expect(world.payloads('notice').some(({ message }) => message.startsWith('Hid about'))).toBe(true);
  expect(requests.map(({ raw }) => raw.split('THE RULE').length - 1)).toEqual(requests.map(() => 1));
  expect(requests.at(-1).raw).not.toContain('Until this turn ends');
});
