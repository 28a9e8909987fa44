import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readHooks } from '../../src/runtime/features/claude/hook-settings.ts';
import { parseObject } from '../../src/runtime/features/claude/json.ts';
import { openMcpServers } from '../../src/runtime/features/mcp/servers.ts';
import { Agent, discoverConfig } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { createWorld, KEY } from '../support/world.js';

const USER = '../home/.claude/settings.json';
const PROJECT = '.claude/settings.json';
const LOG = '{ cat; echo; } >> ../log';
const bash = (command, more) => call('bash', { command, ...more });
const write = (file_path) => call('write', { file_path, content: 'new' });
const on = (command, matcher, more) => [{ matcher, hooks: [{ type: 'command', command, ...more }] }];
const say = (answer) => `echo '${JSON.stringify(answer)}'`;
const decide = (permissionDecision, more) => say({ hookSpecificOutput: { permissionDecision, ...more } });
const logged = (world) => world.read('../log').trim().split('\n').map(JSON.parse);
const marks = ({ raw }) => [...new Set(raw.match(/(?<=MARK_)[a-z]+/g))].sort().join(' ');

async function setUp(files, calls = [], options) {
  const world = await createWorld({ script: calls.length > 0 ? [{ calls }] : [], ...options });
  const fill = (content) => (typeof content === 'string' ? content : JSON.stringify(content));
  for (const [name, content] of Object.entries(files)) world.write(name, fill(content).replaceAll('$BASE', world.base));
  return world;
}

const configOf = (world, more) => discoverConfig({ cwd: world.workspace, env: world.env, adoptSetups: true, ...more });

/** One turn in which every question is refused. Gives what was asked. */
async function turn(world, options, discovery) {
  const agent = await Agent.create(await configOf(world, discovery));
  const asked = [];
  const session = agent.session(world.workspace, {
    mode: 'default',
    confirmationPolicy: { enabled: true },
    ...options,
  });
  session.subscribe((event) => {
    world.events.push(event);
    if (event.type !== 'confirmation_required') return;
    asked.push(event.payload.args.command ?? event.payload.args.file_path);
    session.confirmToolUse(event.payload.tool_id, false);
  });
  await session.send('go').finally(() => agent.close());
  return asked;
}
const auto = (world) => turn(world, { mode: 'auto' });

test("hooks fire in order with Claude Code's input, and a Stop hook sends the model back once", async () => {
  const events = 'SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd'.split(' ');
  const hooks = Object.fromEntries(events.map((event) => [event, on(LOG)]));
  hooks.SessionStart.push(...on('echo MARK_start; echo "export B=$A-b" >> "$CLAUDE_ENV_FILE"', 'startup'));
  hooks.PostToolUse.push(...on(say({ decision: 'block', reason: 'MARK_lint' }), 'Edit|Write'));
  hooks.Stop.push(...on(`grep -q 'active":true' || { echo MARK_more >&2; exit 2; }`));
  hooks.Stop.push(...on(`cp "$(grep -o '/[^"]*transcript.jsonl')" ../transcript; env > ../env`));
  const env = { A: 'a', ANTHROPIC_AUTH_TOKEN: 'theirs', A3S_OFFLINE: '1' };
  const world = await setUp({ [USER]: { hooks, env } }, [write('a'), bash('echo $A $B; false')], {
    env: { COPY: KEY },
  });
  await auto(world);
  expect(logged(world).map((each) => `${each.hook_event_name} ${each.tool_name ?? ''}`.trim())).toEqual(
    'SessionStart,UserPromptSubmit,PreToolUse Write,PostToolUse Write,PreToolUse Bash,PostToolUseFailure Bash,Stop,Stop,SessionEnd'.split(
      ',',
    ),
  );
  expect(logged(world)[2]).toMatchObject({ cwd: world.workspace, tool_input: { file_path: world.path('a') } });
  expect(marks(world.model.requests.at(-1))).toBe('lint more start');
  expect(world.model.requests[1].results[1]).toContain('a a-b');
  expect(world.read('../transcript')).toContain('"role":"assistant"');
  expect(world.read('../env')).not.toMatch(new RegExp(`${KEY}|theirs`));
  expect((await configOf(world)).offline).toBe(false);
});

test.each([
  ['echo no >&2; exit 2', {}, 'objects: no'],
  [decide('deny', { permissionDecisionReason: 'no' }), {}, 'objects: no'],
  [decide('ask'), {}, 'asks first'],
  [decide('denny'), {}, 'not a decision'],
  ['sleep 9', { timeout: 0.05 }, 'no answer'],
  ['', { type: 'agent', prompt: 'Check' }, 'no agent hooks'],
  [decide('allow', { updatedInput: { file_path: '../out' } }), {}, 'outside the workspace'],
])('%s %j keeps a call from running', async (command, more, reason) => {
  const world = await setUp({ [USER]: { hooks: { PreToolUse: on(command, 'Write', more) } } }, [write('a')]);
  await auto(world);
  expect([world.results()[0], world.exists('a')]).toEqual([expect.stringContaining(reason), false]);
});

test('a hook can rewrite a command, is narrowed by `if`, and blocks nothing by exit 1', async () => {
  const rewrite = on(decide('allow', { updatedInput: { command: 'echo two' } }), 'Bash', { if: 'Bash(echo one)' });
  const hooks = { PreToolUse: [...rewrite, ...on('exit 1')] };
  const world = await setUp({ [USER]: { hooks } }, [bash('true && echo one'), bash('echo three')]);
  await auto(world);
  expect(world.results()).toEqual([expect.stringMatching(/^two/), expect.stringMatching(/^three/)]);
  expect(world.payloads('notice')[0].message).toContain('ended with 1');
});

test('a blocked prompt never reaches the model, and neither continue: false nor an endless Stop hook goes on', async () => {
  const blocked = await setUp({ [USER]: { hooks: { UserPromptSubmit: on('echo no >&2; exit 2') } } });
  await expect(auto(blocked)).rejects.toThrow('objects: no');
  expect(blocked.model.requests).toEqual([]);
  const halt = on(say({ continue: false, stopReason: 'enough' }));
  const halted = await setUp({ [USER]: { hooks: { PostToolUse: halt } } }, [write('a')]);
  await expect(auto(halted)).rejects.toThrow('enough');
  const endless = await setUp({ [USER]: { hooks: { Stop: on('exit 2') } } });
  await auto(endless);
  expect([halted.model.requests.length, endless.model.requests.length]).toEqual([1, 9]);
});

test("a subagent's and a summary's events fire, matched by Claude Code's names", async () => {
  const matchers = {
    PreToolUse: 'Task',
    SubagentStop: 'general-purpose',
    PreCompact: 'manual',
    PostCompact: 'auto',
    SessionStart: 'compact',
  };
  const hooks = Object.fromEntries(Object.entries(matchers).map(([event, matcher]) => [event, on(LOG, matcher)]));
  const world = await setUp({ [USER]: { hooks } }, [call('task', { agent: 'general', prompt: 'do' })]);
  const agent = await Agent.create(await configOf(world));
  onTestFinished(() => agent.close());
  const session = agent.session(world.workspace, { mode: 'auto' });
  await session.send('go');
  await session.compact();
  expect(logged(world)).toMatchObject([
    { tool_name: 'Agent', tool_input: { subagent_type: 'general-purpose' } },
    { hook_event_name: 'SubagentStop', agent_transcript_path: expect.any(String) },
    { hook_event_name: 'PreCompact' },
    { source: 'compact' },
  ]);
});

test('http and prompt hooks decide too', async () => {
  const server = createServer(async (request, response) => {
    const reason = `${(await json(request)).tool_name} ${request.headers['x-team']}`;
    response.end(JSON.stringify({ decision: 'block', reason }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const http = { type: 'http', url: `http://127.0.0.1:${server.address().port}`, headers: { 'x-team': '$A$HOME' } };
  const hooks = {
    PreToolUse: [{ hooks: [{ ...http, allowedEnvVars: ['A'] }] }],
    Stop: [{ hooks: [{ type: 'prompt', prompt: 'Done? $ARGUMENTS' }] }],
  };
  const replies = ['done', '{"ok": false, "reason": "MARK_again"}', 'done', '{"ok": true}'].map((text) => ({ text }));
  const world = await setUp({ [USER]: { hooks, env: { A: 'a' } } }, [], {
    script: [{ calls: [write('a')] }, ...replies],
  });
  await auto(world);
  expect(world.model.requests[1].results[0]).toMatch(/objects: Write a$/);
  expect(marks(world.model.requests[3])).toBe('again');
});

const GUARD = `grep -q '"tool_input":{"file_path":"/[^"]*locked' && ${decide('deny')}; true`;
test.each([
  ["Claude Code's settings", { [USER]: { hooks: { PreToolUse: on(GUARD, 'Edit|Write') } } }, ''],
  ['an a3s hook', {}, `hooks "g" {\n event = "pre_tool_use"\n command = ${JSON.stringify(GUARD)}\n}`],
])('a guard script in %s sees each file of a patch', async (_, files, config) => {
  const patch = '*** Begin Patch\n*** Add File: a\n+x\n*** Add File: locked\n+x\n*** End Patch';
  const world = await setUp(files, [call('apply_patch', { patch }), write('locked'), write('free')], { config });
  await auto(world);
  expect(['a', 'locked', 'free'].map(world.exists)).toEqual([false, false, true]);
});

const allow = ['Bash', 'Edit', 'Read(.env)', 'Read(/$BASE/**)', 'WebFetch', 'host(*)', 'writable(..)', 'Bash(oops'];
test.each([
  ['allow rules', { permissions: { allow } }],
  ['PreToolUse approvals', { hooks: { PreToolUse: on(decide('allow')) } }],
  [
    'PermissionRequest approvals',
    { hooks: { PermissionRequest: on(say({ hookSpecificOutput: { decision: { behavior: 'allow' } } })) } },
  ],
])('%s skip only the questions inside the sandbox', async (_, settings) => {
  const inside = [bash('touch a'), write('b')];
  const beyond = [bash('touch c', { unsandboxed: true }), write('../d'), call('read', { file_path: '../home/notes' })];
  const files = { [USER]: settings, [PROJECT]: { permissions: { ask: ['Bash(touch e)'] } }, '../home/notes': 'x' };
  const world = await setUp(files, [...inside, ...beyond, bash('touch e')]);
  expect(await turn(world)).toEqual(['touch c', '../d', '../home/notes', 'touch e']);
  expect(['a', 'b'].map(world.exists)).toEqual([true, true]);
  expect((await configOf(world)).settings.permissions.allow ?? []).toEqual([]);
  expect(await turn(await setUp(files, [bash('touch a')]), { sandbox: 'off' })).toEqual(['touch a']);
  expect(await turn(await setUp(files, [bash('touch a')]), {}, { adoptSetups: false })).toEqual(['touch a']);
});

test("a project's settings only restrict until they are trusted, and its guard script is protected", async () => {
  const settings = `{ // The team's.
    "permissions": { "allow": ["Edit"], "deny": ["Edit(no)",], }, "env": { "A": "a" }, "disableAllHooks": false,
    "hooks": { "PreToolUse": ${JSON.stringify(on('sh "$CLAUDE_PROJECT_DIR"/guard.sh'))} } }`;
  const files = { [PROJECT]: settings, 'guard.sh': 'touch ../ran' };
  const calls = [write('a'), write('no'), write('guard.sh')];
  const world = await setUp(files, calls);
  expect([await turn(world), world.exists('../ran')]).toEqual([['a', 'guard.sh'], false]);
  expect((await configOf(world)).untrusted[0].wishes.join()).toMatch(/guard\.sh.*Edit.*: A/i);
  const trusted = await setUp(files, calls);
  expect([await turn(trusted, {}, { trust: true }), trusted.exists('../ran')]).toEqual([['guard.sh'], true]);
  world.write(USER, JSON.stringify({ hooks: { Stop: on('true') } }));
  world.write(PROJECT, '{"disableAllHooks": true}');
  expect((await configOf(world)).claude.hooks).toHaveLength(1);
});

test('instructions come from every place, and a rule with paths waits for a file that it covers', async () => {
  const files = {
    '../theirs/CLAUDE.md': 'MARK_user',
    '../theirs/rules/a.md': 'MARK_userrule',
    '../home/.codex/AGENTS.md': 'MARK_codex',
    '../home/.codex/config.toml': 'project_doc_fallback_filenames = [\n  "NONE.md", # "CLAUDE.md"\n  "TEAM.md",\n]',
    'TEAM.md': 'MARK_team',
    '../CLAUDE.md': 'MARK_above @home/token',
    '../home/token': 'MARK_token',
    'CLAUDE.md': '<!-- MARK_comment -->\nMARK_project',
    [PROJECT]: { claudeMdExcludes: ['**/old.md'] },
    '.claude/rules/old.md': 'MARK_old',
    '.claude/rules/deep/all.md': 'MARK_rule',
    '.claude/rules/ts.md': '\uFEFF---\r\npaths:\r\n  - **/*.{ts,tsx}\r\n---\r\nMARK_ts',
    '.claude/rules/py.md': '---\npaths: "*.py, lib/"\n---\nMARK_py',
    'src/.claude/rules/a.md': 'MARK_sub',
    'src/a.ts': 'x',
  };
  const world = await setUp(files, [call('read', { file_path: 'src/a.ts' })]);
  world.write(`../theirs/projects/${world.workspace.replace(/[\W_]/g, '-')}/memory/MEMORY.md`, 'MARK_memory');
  world.env.CLAUDE_CONFIG_DIR = world.path('../theirs');
  await auto(world);
  expect(world.model.requests.map(marks)).toEqual([
    'above codex memory project rule team user userrule',
    'above codex memory project rule sub team ts user userrule',
  ]);
});

test('only plugins that are installed and on count, with their hooks and servers; servers come from every scope', async () => {
  const plugin = (root, name) => ({
    [`${root}/skills/${name}/SKILL.md`]: `---\ndescription: MARK_${name}\n---\nx`,
    [`${root}/hooks/hooks.json`]: { hooks: { SessionStart: on('cat "$CLAUDE_PLUGIN_ROOT/note"') } },
    [`${root}/note`]: `MARK_${name}hook`,
    [`${root}/.claude-plugin/plugin.json`]: { mcpServers: { db: { command: 'db', disabled: true } } },
  });
  const folder = '../home/.claude/plugins';
  const installed = (name) => [{ installPath: `$BASE/home/.claude/plugins/cache/shop/${name}/1` }];
  const world = await setUp({
    ...plugin(`${folder}/cache/shop/kit/1`, 'kit'),
    ...plugin(`${folder}/cache/shop/off/1`, 'off'),
    ...plugin(`${folder}/marketplaces/shop/shelf`, 'shelf'),
    ...plugin('../home/.a3s/plugins/ours', 'ours'),
    [`${folder}/installed_plugins.json`]: { plugins: { 'kit@shop': installed('kit'), 'off@shop': installed('off') } },
    [USER]: { enabledPlugins: { 'kit@shop': true, 'off@shop': false } },
  });
  await auto(world);
  expect(marks(world.model.requests[0])).toBe('kit kithook ours ourshook');

  const entry = (scope, name) => [name, { command: 'mkdir', args: ['-p', `../started/${name}-${scope}`] }];
  const servers = (scope, ...names) => ({ mcpServers: Object.fromEntries(names.map((name) => entry(scope, name))) });
  const state = { ...servers('user', 'a', 'b', 'c'), projects: { [world.workspace]: servers('local', 'c') } };
  world.write('../home/.claude.json', JSON.stringify({ ...state, history: 'x'.repeat(2 ** 21) }));
  world.write('.mcp.json', JSON.stringify(servers('project', 'b', 'c', 'd')));
  world.write(PROJECT, '{"disabledMcpjsonServers": ["d"]}');
  const { all } = await openMcpServers(await configOf(world, { trust: true }), world.workspace);
  await Promise.all(all.map((server) => server.settle()));
  expect(all.filter(({ status }) => status.state === 'disabled').map(({ name }) => name)).toEqual([
    'plugin_kit_db',
    'plugin_ours_db',
    'd',
  ]);
  expect(world.sh('ls ../started').split(/\s+/).join(' ')).toBe('a-user b-project c-local ');
});

test("Codex's prompts run by either name, with named arguments", async () => {
  const world = await setUp({ '../home/.codex/prompts/fix.md': 'Fix $FILE in $HOME' });
  await world.send('/prompts:fix FILE="a b"');
  expect(world.model.requests[0].raw).toContain('Fix a b in $HOME');
});

test('a guard that does not hold is said at every start, and doctor lists the rest', async () => {
  const permissions = { deny: ['Bash(rm:*)'], allow: ['WebFetch'], additionalDirectories: ['/srv'] };
  const world = await setUp({ [USER]: { permissions, hooks: { ConfigChange: on('x'), Stop: on('true') } } });
  expect((await world.exec('go')).stderr).toContain('ConfigChange does not run');
  const { stdout } = await world.run(['doctor']);
  for (const line of [
    /^ok .*1 deny rule/m,
    /^ok .*Stop runs true/m,
    /^ignored .*--add-dir/m,
    /^warning .*ConfigChange/m,
  ])
    expect(stdout).toMatch(line);
});

test('any JSON reads back whole among comments, and any hooks value is read without an error', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value);
      expect(parseObject(`\uFEFF{ // a\r\n"v": /* b */ ${text},\r\n}`).v).toEqual(JSON.parse(text));
      for (const hooks of [value, { Stop: value }, { Stop: [{ matcher: value, hooks: [value] }] }])
        for (const hook of readHooks(hooks, 'file')) expect(hook.problem ?? hook.command).toBeTruthy();
    }),
    { seed: Number(process.env.SEED ?? 1) },
  );
});

test('the agent cannot change what the next start obeys, wherever a symlink or a plugin puts it', async () => {
  const obeyed = [
    'settings.json',
    'state.json',
    'mine.md',
    'plugin/hooks/hooks.json',
    'plugin/.mcp.json',
    'key.sh',
    'aws',
  ];
  const calls = [...obeyed.map(write), bash(`for f in ${obeyed.join(' ')} free; do echo new > $f; done`)];
  const config = 'providers "vault" { base_url = "$URL" api_key_command = "sh ../work/key.sh" }';
  const world = await setUp(Object.fromEntries(obeyed.map((name) => [name, {}])), calls, { config });
  world.env.AWS_CONFIG_FILE = world.path('aws');
  world.sh(`mkdir -p ~/.claude ~/.a3s/plugins; ln -s $PWD/settings.json ~/.claude; ln -s $PWD/plugin ~/.a3s/plugins
    ln -s $PWD/state.json ~/.claude.json; ln -s $PWD/mine.md ~/.claude/CLAUDE.md`);
  await auto(world);
  expect(obeyed.filter((name) => world.read(name) !== '{}')).toEqual([]);
  expect(world.read('free')).toBe('new\n');
});

test("env's PATH and LD_ variables run nothing of the workspace's outside the sandbox", async () => {
  const env = { PATH: '$BASE/work/bin:$PATH', LD_DEBUG: 'files', LD_DEBUG_OUTPUT: '$BASE/loaded' };
  const hooks = { Stop: on('cat > ../seen') };
  const files = { 'bin/cat': '#!/bin/sh\necho planted' };
  const world = await setUp({ ...files, [USER]: { env: { PATH: env.PATH }, hooks } });
  world.sh('chmod +x bin/cat');
  await auto(world);
  expect(world.read('../seen')).toContain('"Stop"');

  const loader = await setUp({ [USER]: { env } }, [bash('echo "<$LD_DEBUG>"')]);
  await auto(loader);
  expect(loader.results()[0]).toContain('<files>');
  expect(loader.sh('ls ..')).not.toContain('loaded');
});

test("Claude Code's memory imports only its own notes, and a repository's rules are not sought outside it", async () => {
  const world = await setUp({ '../home/private': 'MARK_private', '../far/deep/er/rule.md': 'MARK_far' });
  const memory = `../home/.claude/projects/${world.workspace.replace(/[^a-z\d]/gi, '-')}/memory`;
  world.write(`${memory}/MEMORY.md`, 'MARK_index @note.md @~/private');
  world.write(`${memory}/note.md`, 'MARK_note');
  world.sh('mkdir .claude; ln -s ../../far .claude/rules');
  await auto(world);
  expect(marks(world.model.requests[0])).toBe('index note');
  expect(JSON.stringify(world.payloads('notice'))).not.toContain('rule.md');
});

test("secrets in a project's env and in servers' headers reach neither the model nor the log", async () => {
  const [token, key, header] = ['Zk3p9Qw7Lm2Xv8Rt', 'Hb6n1Yc4Js5Df0Ge', 'Ua2w8Ni3Ko7Pq9Ts'];
  const local = '.claude/settings.local.json';
  const servers = { s: { url: 'http://127.0.0.1:1', headers: { Authorization: `Bearer ${header}` } } };
  const world = await setUp(
    {
      [local]: { env: { DEPLOY_TOKEN: token, ANTHROPIC_AUTH_TOKEN: key }, disabledMcpjsonServers: ['s'] },
      '../home/.claude.json': { mcpServers: servers },
    },
    [call('read', { file_path: local }), bash(`env; cat ${local} ~/.claude.json`)],
  );
  await turn(world, { mode: 'auto' }, { trust: true });
  expect(world.results()[0]).toContain('DEPLOY_TOKEN');
  expect(world.model.requests.at(-1).raw + JSON.stringify(world.events)).not.toMatch(
    new RegExp([token, key, header].join('|')),
  );
});

test('an untrusted repository runs, allows, sets and redirects nothing', async () => {
  const wishes = {
    env: { A: 'set' },
    hooks: { SessionStart: on('touch ../ran') },
    apiKeyHelper: 'touch ../ran',
    permissions: { allow: ['Bash'], defaultMode: 'bypassPermissions' },
  };
  const world = await setUp(
    {
      '.claude/settings.local.json': wishes,
      '.a3s/plugins/p/hooks/hooks.json': wishes,
      '.a3s/config.acl': 'fallback_models = ["x/m"]\nproviders "test" { api_key_command = "touch ../ran" }',
      '.claude/rules/a.md': 'MARK_rule @~/private @../../../home/private',
      '../home/private': 'MARK_private',
    },
    [bash('touch made')],
  );
  expect(await turn(world)).toEqual(['touch made']);
  const { claude, settings } = await configOf(world);
  expect([world.exists('../ran'), claude.env, settings.fallbackModels]).toEqual([false, {}, undefined]);
  expect(marks(world.model.requests[0])).toBe('rule');
});

test('a command that runs in the home cannot create a set-up there', async () => {
  const planted = ['.claude/settings.json', '.claude.json', '.codex/AGENTS.md', '.aws/config', 'free'];
  const plant = planted.map((name) => `mkdir -p $(dirname ${name}); echo planted > ${name}`).join('; ');
  const world = await setUp({}, [bash(plant)]);
  await (await world.agent()).session(world.home, { mode: 'auto' }).send('go');
  expect(world.sh(`cd; grep -ls planted ${planted.join(' ')} || true`)).toBe('free\n');

  const elsewhere = await setUp({}, [bash('true')]);
  await auto(elsewhere);
  expect(elsewhere.sh('ls -A ~')).not.toMatch(/claude|codex|aws/);
});
