import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFields } from '../../src/runtime/features/skills/frontmatter.ts';
import { fillIn } from '../../src/runtime/features/skills/template.ts';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const skill = (fields = '', body = 'THE BODY') => `---\ndescription: Use when: asked\n${fields}---\n${body}\n`;
const load = (skill_name) => ({ calls: [call('skill', { skill_name })] });
const notices = (world) => world.payloads('notice').map(({ message }) => message);

test('files load as other agents save them, and a broken one is named with its line', async () => {
  const world = await createWorld({
    config: 'skill_dirs = ["~/extra"]',
    files: {
      '.claude/skills/crlf/SKILL.md': `\uFEFF${skill('tags:\n  - a\n').replaceAll('\n', '\r\n')}`,
      '.agents/skills/flat.md': '---\ndescription: >-\n  Two\n  lines\nargument-hint: [a] [b]\n---\n',
      'skills/wide/skill.md': Buffer.from(`\uFEFF${skill('name: 部署\n')}`, 'utf16le'),
      '.a3s/skills/broken/SKILL.md': '---\nname: broken\ntools: [a\n---\n',
      '../home/.claude/plugins/cache/shop/kit/1.0/skills/plugged/SKILL.md': skill(),
      '../home/extra/more/SKILL.md': skill(),
      '../elsewhere/SKILL.md': skill(),
    },
  });
  world.sh('mkdir ~/.claude/skills; ln -s "$PWD/../elsewhere" ~/.claude/skills/linked; ln -s . ~/.claude/skills/loop');
  await world.send();
  const { raw } = world.model.requests[0];
  for (const name of ['crlf', '部署', 'plugged', 'more', 'linked']) expect(raw).toContain(`- ${name}: Use when: asked`);
  expect(raw).toContain('- flat: Two lines');
  expect(raw).not.toContain('THE BODY');
  expect(notices(world)).toEqual([expect.stringContaining('.a3s/skills/broken/SKILL.md:3: ')]);
});

test('500 skills add under 4 KB, and each can be found', async () => {
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`skills/job-${n}/SKILL.md`, skill()]));
  const script = [{ calls: [call('search_skills', { query: 'job 123', limit: 1 })] }];
  const [bare, full] = [await createWorld(), await createWorld({ files, script })];
  await Promise.all([bare.send(), full.send()]);
  expect(bare.model.requests[0].raw).not.toContain('search_skills');
  expect(full.model.requests[0].raw.length - bare.model.requests[0].raw.length).toBeLessThan(4000);
  expect(full.results()).toEqual(['- job-123: Use when: asked']);
});

test('exec runs a command with its arguments', async () => {
  const world = await createWorld({ files: { '.claude/commands/git/fix.md': 'Fix $1 then $2 for $5.00: $ARGUMENTS' } });
  expect((await world.exec('/git:fix "a b" $1')).code).toBe(0);
  expect(world.model.requests[0].raw).toContain('Fix a b then $1 for $5.00: \\"a b\\" $1');
  expect(fillIn('$0 $1', 'a b', '')).toBe('a b');
});

test("a repository's links lead neither outside it nor to a secret", async () => {
  const world = await createWorld({
    files: { '../private/SKILL.md': 'HUSH', '.env': 'HUSH', '.claude/commands/ok.md': 'ok' },
  });
  world.sh('mkdir skills; ln -s ../../private skills/out; ln -s ../../.env .claude/commands/env.md');
  await world.send('/env');
  expect(world.model.requests[0].raw).not.toContain('HUSH');
  expect(notices(world).join()).toMatch(/may not read.*outside the project/);
});

test('allowed-tools narrows a turn, and approves nothing', async () => {
  const files = { 'skills/a.md': skill('allowed-tools: Read, Bash(touch:*)\n') };
  const calls = [call('write', { file_path: 'x', content: '' }), call('bash', { command: 'touch y' })];
  const world = await createWorld({ files, script: [{ calls }] });
  await world.send('/a', { mode: 'default' });
  expect(world.results()).toEqual([
    expect.stringContaining('beyond what the skill a'),
    expect.stringContaining('Not run'),
  ]);
});

test('under .claude, where allowed-tools only approves, it neither narrows nor approves', async () => {
  const files = { '.claude/commands/a.md': skill('allowed-tools: Bash(touch:*)\n') };
  const calls = [call('write', { file_path: 'x', content: '' }), call('bash', { command: 'touch y' })];
  const world = await createWorld({ files, script: [{ calls }] });
  await world.send('/a', { mode: 'default' });
  expect(world.results()).toEqual(Array(2).fill(expect.stringContaining('needs approval')));
});

test('the model cannot load a skill that is off or kept from it', async () => {
  const files = {
    'skills/a.md': skill('disable-model-invocation: true\n'),
    'skills/b.md': skill(),
    '../home/.a3s/disabled_skills': 'b\r\n',
  };
  const world = await createWorld({ files, script: [load('a'), load('b')] });
  await world.send();
  expect(world.model.requests.at(-1).raw).not.toContain('THE BODY');
  expect(world.payloads('tool_end').map(({ error_kind }) => Boolean(error_kind))).toEqual([true, true]);
});

test.each([
  ['after empty lines', `\n \r\n${skill('disable-model-invocation: true\n')}`],
  ['with underscores', skill('disable_model_invocation: On\n')],
  ['in camel case, among YAML', skill('tags: [a]\ndisableModelInvocation: yes # mine\n')],
  ['with a no-break space', skill('disable-model-invocation:\u00a0true\n')],
])('a limit holds when it is written %s', async (_, text) => {
  const world = await createWorld({ files: { 'skills/a/SKILL.md': text, 'skills/b/SKILL.md': skill() } });
  await world.send();
  expect(world.model.requests[0].raw.match(/- [ab]: /g)).toEqual(['- b: ']);
  expect(notices(world)).toEqual([]);
});

test.each(['Tools: Read', 'permission_mode: Plan', 'Disallowed-Tools: Write'])('%s narrows an agent', async (field) => {
  const world = await createWorld({
    files: { '.claude/agents/critic.md': skill(`${field}\n`) },
    script: [
      { calls: [call('task', { agent: 'critic', prompt: 'look' })] },
      { calls: [call('write', { file_path: 'made', content: 'x' })] },
    ],
  });
  await world.send();
  expect([world.model.requests.length, world.exists('made')]).toEqual([4, false]);
});

test("an agent has its prompt and tools, and a repository's cannot choose another provider", async () => {
  const world = await createWorld({
    config: 'providers "other" {\n base_url = "$URL/v1"\n models "far" {}\n}',
    files: { '.claude/agents/critic.md': skill('tools: Read, LS\nmodel: other/far\n', 'BE HARSH') },
    script: [{ calls: [call('task', { agent: 'critic', prompt: 'look' })] }],
  });
  await world.send();
  const { model, tools, messages } = JSON.parse(world.model.requests[1].raw);
  expect(model).toBe('m');
  expect(messages[0].content).toContain('BE HARSH');
  expect(tools.map((tool) => tool.function.name)).toEqual(expect.not.arrayContaining(['bash', 'write']));
});

describeWith('bubblewrap', 'in the sandbox', () => {
  test("a loaded skill's files can be read and run, and nothing beside them", async () => {
    const folder = '~/.claude/skills/pdf';
    const command = `sh ${folder}/run.sh; cat ${folder}/.env ${folder}/link ~/.claude/notes; echo x > ${folder}/run.sh`;
    const read = (name) => call('read', { file_path: `${folder}/${name}` });
    const world = await createWorld({
      files: {
        '../home/.claude/skills/pdf/SKILL.md': skill(),
        '../home/.claude/skills/pdf/run.sh': 'echo RAN',
        '../home/.claude/skills/pdf/.env': 'HUSH',
        '../home/.claude/notes': 'HUSH',
      },
      script: [
        { calls: [call('bash', { command: 'true' })] },
        load('pdf'),
        { calls: [call('bash', { command }), read('run.sh'), read('link'), read('.env')] },
      ],
    });
    world.sh(`ln -s ../../notes ${folder}/link`);
    await world.send();
    expect(world.results().slice(-4, -2)).toEqual([expect.stringMatching(/^RAN/), expect.stringContaining('echo RAN')]);
    expect(world.model.requests.at(-1).raw).not.toContain('HUSH');
    expect(world.read('../home/.claude/skills/pdf/run.sh')).toBe('echo RAN');
  });
});

test('any description is read back, quoted or not', async () => {
  await fc.assert(
    fc.asyncProperty(fc.string(), fc.boolean(), fc.constantFrom('', '\ntags:\n  - a'), async (tail, isQuoted, more) => {
      const description = `a${tail}`.trim();
      const header = `description: ${isQuoted ? JSON.stringify(description) : description}${more}`;
      expect((await readFields(header, 2)).description).toBe(description);
    }),
  );
});
