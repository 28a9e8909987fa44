// The fixtures were written by Claude Code and Codex against a scripted model. Their own prose and unread fields are removed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { claude } from '../../src/cli/other-agents/claude.ts';
import { codex } from '../../src/cli/other-agents/codex.ts';
import { entriesOf } from '../../src/cli/other-agents/entries.ts';
import { readSession } from '../../src/runtime/index.ts';
import { createWorld, KEY, ROOT, WIRES } from '../support/world.js';

const IDS = { claude: 'bc74d5f4-43b1-4f5b-ae2d-7972f25218d2', codex: '01a2d706-959a-7e31-92b2-80f1d7103e9b' };
const AGENTS = Object.keys(IDS);
const fixture = (agent) => readFileSync(join(ROOT, `test/fixtures/${agent}-session.jsonl`), 'utf8');
const rowsOf = (agent) =>
  fixture(agent)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const beforeSummary = (text) => text.slice(0, text.search(/compact_boundary|compaction_output/));

function save(world, agent, edit = (text) => text, cwd = world.workspace) {
  const path =
    agent === 'claude'
      ? join(world.home, '.claude/projects', world.workspace.replace(/[^a-zA-Z\d]/g, '-'), `${IDS.claude}.jsonl`)
      : join(world.home, `.codex/sessions/2027/01/02/rollout-${IDS.codex}.jsonl`);
  world.write(path, edit(fixture(agent).replaceAll('/project', cwd)));
  return path;
}

const sentText = (world) =>
  world.model.requests
    .at(-1)
    .steps.map(({ text }) => text)
    .join('\n');

test.each(AGENTS.flatMap((agent) => WIRES.map((api) => [agent, api])))(
  'a session of %s, cut off in mid-line, goes on in a copy over %s',
  async (agent, api) => {
    const world = await createWorld({ api });
    const path = save(world, agent, (text) => beforeSummary(text).replaceAll('Thanks.', `Thanks. ${KEY}\u2028`));
    const original = world.read(path);
    expect((await world.exec('--resume', IDS[agent].slice(0, 8), 'Next')).code).toBe(0);
    expect(sentText(world)).toMatch(
      /Which port.*I will look.*the port is 8123.*No such file.*Port 8123.*日本語.*はい.*Next/s,
    );
    expect(sentText(world)).not.toContain('REMOVED');
    expect(world.read(path)).toBe(original);
    expect(world.read(world.sessionFiles()[0])).not.toContain(KEY);
  },
);

test.each(AGENTS)("%s's summary stands for what it replaced, and the copy resumes as any session", async (agent) => {
  const world = await createWorld();
  save(world, agent, (text) => `\ufeff${text.replaceAll('\n', '\r\n\r\n')}`);
  await world.exec('--resume', IDS[agent], 'Next');
  const { stderr } = await world.exec('--continue', 'Again');
  expect(stderr).not.toContain('warning');
  expect(sentText(world)).toMatch(/SUMMARY.*And the host.*localhost.*Next.*Again/s);
  expect(sentText(world)).not.toMatch(/I will look|REMOVED|\/compact|Title/);
});

test("only this folder's are listed; they can be shown, but not deleted or taken for the last", async () => {
  const world = await createWorld();
  const list = async () => JSON.parse((await world.run(['code', 'session', 'list', '--json'])).stdout).data;
  for (const agent of AGENTS) save(world, agent, undefined, world.workspace.replace(/\/work$/, '-work'));
  expect(await list()).toEqual({ sessions: [] });
  for (const agent of AGENTS) save(world, agent);
  expect((await list()).otherSessions.sort((a, b) => a.agent.localeCompare(b.agent))).toMatchObject([
    { id: IDS.claude, agent: 'Claude Code', prompt: 'Which port do we use?', turns: 3 },
    { id: IDS.codex, agent: 'Codex', prompt: 'Which port do we use?', turns: 3 },
  ]);
  expect((await world.run(['code', 'session', 'show', IDS.codex])).stdout).toMatch(
    /`\n- Started: 2027-01-02T15:31.*cat notes\.txt/s,
  );
  expect((await world.run(['code', 'session', 'delete', IDS.claude, '-y'])).stderr).toContain("is Claude Code's");
  expect((await world.exec('--continue', 'go')).stderr).toContain('a3s --resume');
  expect(world.sessionFiles()).toEqual([]);
});

test('/resume offers them, and draws the conversation', async () => {
  const world = await createWorld({ script: ['Still here.'] });
  save(world, 'claude', beforeSummary);
  const terminal = world.terminal(['--resume']);
  await terminal.sees('[Claude Code] Which port');
  terminal.type('\r');
  await terminal.sees('Port 8123.');
  await terminal.idle();
  await terminal.enter('Next');
  await terminal.sees('Still here.');
});

test('rewound turns are left behind', async () => {
  const prompts = async (format, rows) =>
    (await format.read(Readable.from(rows)))
      .filter(({ kind }) => kind === 'prompt')
      .map(({ content }) => content[0].text);
  const rows = rowsOf('claude');
  const second = rows.find(({ message }) => /^Thanks/.test(message?.content));
  const command =
    '<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>it</command-args>';
  const instead = { ...second, uuid: 'new', message: { content: command } };
  expect(await prompts(claude, [...rows, instead])).toEqual(['Which port do we use?', '/fix it']);
  const rollback = { type: 'event_msg', payload: { type: 'thread_rolled_back', num_turns: 2 } };
  expect(await prompts(codex, [...rowsOf('codex'), rollback])).toEqual(['Which port do we use?']);
});

test.each(Object.entries({ claude, codex }))('whatever a field of %s holds, the copy opens', async (agent, format) => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean(), fc.jsonValue({ maxDepth: 2 })), { maxLength: 40 });
  const opens = fc.asyncProperty(damage, async (changes) => {
    const rows = rowsOf(agent);
    for (const [n, field, isInner, value] of changes) {
      const row = rows[n % rows.length];
      const inner = row.message ?? row.payload;
      const target = isInner && inner?.constructor === Object ? inner : row;
      target[Object.keys(target)[field % Object.keys(target).length]] = value;
    }
    const entries = entriesOf(await format.read(Readable.from(rows)), agent, '/project');
    const store = { append() {}, load: async () => entries };
    expect((await readSession(store, { projectKey: '', sessionId: 'copy' })).workspace).toBe('/project');
  });
  await fc.assert(opens, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) });
});
