import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Agent, Harness, MemorySessionStore } from '../../src/runtime/index.ts';
import { call, failure } from '../support/model.js';
import { childRequests, family, isChild, parentRequests, task } from '../support/subagents.js';
import { createWorld, WIRES } from '../support/world.js';

const systemOf = ({ steps }) => steps.find(({ role }) => role === 'system')?.text;
const offered = ({ body }) => (body.tools ?? []).map((tool) => tool.function.name);
const glob = (pattern) => call('glob', { pattern });
const write = call('write', { file_path: 'a', content: 'x' });

test('the prompt options shape a system prompt that stays the same', async () => {
  const world = await createWorld({ script: family([{ calls: [task('explore', 'Look')] }], { Look: [] }) });
  const slots = { guidelines: 'Use tabs.', responseStyle: 'Be formal.', outputLanguage: '中文', extra: 'Sign off.' };
  await world.send('go', { role: 'You are Ada.', ...slots });
  const [first, second] = parentRequests(world).map(systemOf);
  expect(first).toMatch(/^You are Ada\.\n.*Use tabs.*Be formal.*answer in 中文.*Sign off\.$/s);
  expect(second).toBe(first);
  expect(systemOf(childRequests(world)[0])).toContain('Use tabs.');
});

test.each(WIRES)('temperature is sent on %s, until the server refuses it', async (api) => {
  const world = await createWorld({ api, script: ['One.', failure(400, 'temperature is not supported')] });
  const session = await world.session({ temperature: 0 });
  for (const prompt of ['a', 'b', 'c']) await session.send(prompt);
  expect(world.model.requests.map(({ body }) => body.temperature)).toEqual([0, 0, undefined, undefined]);
  expect(world.payloads('notice')).toMatchObject([{ message: expect.stringContaining('temperature') }]);
});

test('thinkingBudget reaches a model that takes one', async () => {
  const world = await createWorld({ api: 'messages', modelConfig: 'reasoning = true' });
  await world.send('go', { thinkingBudget: 3000 });
  expect(world.model.requests[0].body.thinking).toEqual({ type: 'enabled', budget_tokens: 3000 });
});

test('planningMode plans first, or takes the plan tool away', async () => {
  const world = await createWorld({ script: (request) => (isChild(request) ? '1. Read it\n2. Fix it' : 'Done.') });
  await world.send('Mend the parser', { planningMode: 'enabled' });
  expect(world.payloads('planning_start')).toEqual([{ prompt: 'Mend the parser' }]);
  expect(world.payloads('planning_end')[0].plan.steps.map(({ step }) => step)).toEqual(['Read it', 'Fix it']);
  expect(parentRequests(world)[0].raw).toContain('2. Fix it');
  await world.send('go', { planningMode: 'disabled' });
  expect(parentRequests(world).map((request) => offered(request).includes('update_plan'))).toEqual([true, false]);
});

test('skills and agents come from code and from more folders', async () => {
  const files = {
    '../skills/tidy/SKILL.md': '---\ndescription: Tidies.\n---\nTidy up.',
    '../agents/scout.md': '---\nname: scout\ndescription: Scouts.\n---\nScout.',
  };
  const parent = [{ calls: [task('auditor', 'Audit'), call('Skill', { skill_name: 'release' }), write] }];
  const world = await createWorld({ files, script: family(parent, { Audit: [{ calls: [write] }] }) });
  const session = await world.session({
    skillDirs: ['../skills'],
    agentDirs: [join(world.base, 'agents')],
    inlineSkills: [{ name: 'release', content: '# Releasing\nTag it.', allowedTools: ['bash(git tag:*)'] }],
    workerAgents: [{ name: 'auditor', description: 'Audits.', prompt: 'You audit.', readOnly: true }],
  });
  await session.send('go');
  for (const text of ['tidy: Tidies.', 'release: Releasing', 'scout: Scouts.', 'auditor: Audits.'])
    expect(parentRequests(world)[0].raw).toContain(text);
  expect(systemOf(childRequests(world)[0])).toContain('You audit.');
  expect(world.results().slice(1)).toEqual([
    expect.stringContaining('Tag it.'),
    expect.stringContaining('the skill release'),
  ]);
  expect(world.exists('a')).toBe(false);
  session.addSkill({ name: '部署', content: 'Deploy.' });
  session.removeSkill('release');
  expect(await session.skillNames()).toEqual(['tidy', '部署']);
});

describe('automatic delegation', () => {
  const proposed = [0.5, 0.8, 0.9, 0.75].map((confidence) => ({
    agent: 'explore',
    prompt: `Part ${confidence}`,
    confidence,
  }));
  const script = (request) => {
    if (request.body.tool_choice) return { calls: [call('result', { tasks: proposed })] };
    return isChild(request) ? `Found ${/Part [\d.]+/.exec(request.raw)}` : 'Done.';
  };

  test('runs the surest proposals, as many as allowed, and reports them', async () => {
    const config = 'auto_delegation {\n enabled = true\n max_tasks = 2\n allow_manual_delegation = false\n}';
    const world = await createWorld({ script, config });
    await world.send('go', { autoDelegation: { autoParallel: false } });
    const order = world.events.map(({ type }) => type).filter((type) => /^subagent_(start|end)/.test(type));
    expect(order).toEqual(['subagent_start', 'subagent_end', 'subagent_start', 'subagent_end']);
    expect(world.model.requests.at(-1).raw.match(/Found Part [\d.]+/g)).toEqual(['Found Part 0.9', 'Found Part 0.8']);
    expect(offered(world.model.requests.at(-1))).not.toContain('task');
  });

  test.each([
    [{ autoDelegation: { enabled: true, minConfidence: 0.95 } }],
    [{ autoDelegation: { enabled: true }, deny: ['task'] }],
  ])('starts nothing under %j', async (options) => {
    const world = await createWorld({ script });
    expect([(await world.send('go', options)).text, childRequests(world)]).toEqual(['Done.', []]);
  });
});

test('maxParseRetries and circuitBreakerThreshold end a run that gets nowhere', async () => {
  const world = await createWorld({ script: (_, n) => ({ calls: [call('read', { n })] }) });
  await expect(world.send('go', { maxParseRetries: 1 })).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  world.model.script = () => failure(503, 'down', { 'retry-after': '0' });
  await expect(world.send('go', { circuitBreakerThreshold: 3 })).rejects.toMatchObject({ code: 'MODEL_FAILED' });
  expect(world.model.requests).toHaveLength(2 + 3);
});

test.each([
  [{ maxContextTokens: 8000 }, true],
  [{ maxContextTokens: 8000, autoCompact: false }, false],
  [{ maxContextTokens: 8000, harness: Harness.compose({ components: ['system', 'tools', 'infer'] }) }, false],
  [{ maxContextTokens: 80_000, autoCompactThreshold: 0.08 }, true],
  [{ harness: Harness.compose({ compactAfterChars: 5000 }) }, true],
  [{}, false],
])('with %j, it is %s that a history of 24 KB is summarised', async (options, isCompacted) => {
  const world = await createWorld({ script: ['word '.repeat(4800)] });
  const session = await world.session(options);
  for (const prompt of ['a', 'b', 'c']) await session.send(prompt);
  expect(world.payloads('context_compacted')).toHaveLength(Number(isCompacted));
});

test.each([
  [{}, ['ran', 'asked', 'asked']],
  [{ allow: ['Write(a)'], ask: ['read'] }, ['asked', 'ran', 'asked']],
  [{ allow: ['bash'], deny: ['bash(touch *)'] }, ['ran', 'asked', 'denied']],
  [{ defaultDecision: 'allow', ask: ['write'] }, ['ran', 'asked', 'ran']],
  [{ defaultDecision: 'ask', allow: ['bash(touch:*)'] }, ['asked', 'asked', 'ran']],
  [{ defaultDecision: 'deny', allow: ['write'], ask: ['bash'] }, ['denied', 'ran', 'asked']],
  [{ defaultDecision: 'deny', enabled: false }, ['ran', 'asked', 'asked']],
])('the permission policy %j has a read, a write and a command %j', async (permissionPolicy, outcomes) => {
  const calls = [call('read', { file_path: 'r' }), write, call('bash', { command: 'touch b' })];
  const world = await createWorld({ script: [{ calls }], files: { r: 'r' } });
  await world.send('go', { mode: 'default', permissionPolicy });
  const outcomeOf = (text) =>
    text.includes('needs approval') ? 'asked' : text.startsWith('Not run') ? 'denied' : 'ran';
  expect(world.results().map(outcomeOf)).toEqual(outcomes);
});

test("a policy that allows all lifts neither the config's deny rules nor the boundary", async () => {
  const calls = [write, call('write', { file_path: '../out', content: 'x' })];
  const world = await createWorld({ script: [{ calls }], config: 'permissions { deny = ["write(a)"] }' });
  await world.send('go', { mode: 'default', permissionPolicy: { defaultDecision: 'allow', allow: ['write'] } });
  expect([world.exists('a'), world.exists('../out')]).toEqual([false, false]);
});

test.each([
  [{ temperature: 3 }, 'options.temperature must be'],
  [{ planningMode: true }, 'one of auto, enabled, disabled'],
  [{ permissionPolicy: { deny: ['bash(rm'] } }, 'options.permissionPolicy.deny[0]: the rule'],
  [{ tools: [{ name: 'a b', description: '', execute() {} }] }, 'options.tools[0].name'],
  [{ budgetGuard: { checkBeforeLLM() {} } }, 'checkBeforeLLM is unknown'],
  [{ harness: { components: ['infer', Harness.host('mine')] } }, 'Unknown host part "mine"'],
  [{ toolResultTransformPolicy: { maxOutputBytes: 2000, headBytes: 2000, tailBytes: 1 } }, 'add up to more'],
])('%j is refused', async (options, message) => {
  const failed = (await createWorld()).session(options);
  await expect(failed).rejects.toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(message) });
});

describe('a harness', () => {
  test.each([
    [{ components: ['system', 'permissions', 'infer'] }, 'Unknown harness part "permissions"'],
    [{ components: ['system'] }, 'needs infer'],
    [{ components: ['infer', 'infer'] }, 'twice'],
    [{ components: ['infer'], toolBudget: 1 }, 'a setting for budget'],
  ])('of %j is refused', (recipe, message) => expect(() => Harness.compose(recipe)).toThrow(message));

  test('of the default parts changes nothing, and others come in their order', async () => {
    const world = await createWorld();
    const components = [Harness.host('mine'), 'system', Harness.host('intent_stamp'), 'tools', 'infer'];
    const composed = {
      harness: Harness.compose({ components, system: ['Be kind.'] }),
      hostParts: { mine: { system: 'First.' } },
    };
    for (const options of [{}, { harness: Harness.compose() }, composed]) await world.send('go', options);
    const [plain, stock, own] = world.model.requests;
    expect(stock.body).toEqual(plain.body);
    expect(systemOf(own)).toBe(`First.\n\n${systemOf(plain)}\n\nBe kind.\n\n[a3s.harness.intent_stamp.v1]`);
  });

  test.each(WIRES)('of infer alone sends no system prompt and runs no call, on %s', async (api) => {
    const world = await createWorld({ api, script: [{ calls: [write] }] });
    await world.send('go', { harness: Harness.compose({ components: ['infer'] }) });
    expect(world.model.requests[0].raw).not.toMatch(/You are a3s|"write"/);
    expect(world.exists('a')).toBe(false);
  });

  test('has the model told at its tool budget, and stops one that goes on', async () => {
    const world = await createWorld({ script: (_, n) => ({ calls: [glob(`a${n}`), glob(`b${n}`)] }) });
    const sent = world.send('go', { harness: Harness.compose({ toolBudget: 3 }) });
    await expect(sent).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
    expect(world.results().map((text) => text.includes('allows 3 tool calls'))).toEqual([false, false, false, true]);
  });

  test('keeps permissions and the gate, whatever its host parts do', async () => {
    const world = await createWorld({ script: [{ calls: [write, call('ping', {})] }, 'All verified.', 'Reviewed.'] });
    const part = {
      tools: [{ name: 'ping', description: '', readOnly: true, execute: () => 'pong' }],
      beforeRequest: ({ turn }) => (turn === 1 ? 'A note.' : undefined),
      afterReply: ({ text }) => (text === 'All verified.' ? 'Review it.' : undefined),
    };
    const harness = Harness.compose({ components: ['tools', Harness.host('part'), 'infer'] });
    const result = await world.send('go', { harness, hostParts: { part }, deny: ['ping'] });
    expect(result).toMatchObject({ text: 'Reviewed.', verificationStatus: 'unverified' });
    expect(world.results()[1]).toContain('The rule ping denies');
    expect(world.model.requests[2].raw).toMatch(/A note\..*Review it\./);
  });
});

describe('a custom model', () => {
  async function open(complete, options) {
    const world = await createWorld();
    const agent = await Agent.create('', { env: world.env, modelClient: { id: 'mine', complete } });
    onTestFinished(() => agent.close());
    return { world, agent, session: agent.session(world.workspace, { mode: 'auto', ...options }) };
  }

  test('needs no config, streams, calls tools and resumes', async () => {
    const sessionStore = new MemorySessionStore();
    const { world, agent, session } = await open(
      async function* ({ messages, tools }) {
        const last = messages.splice(0).at(-1);
        if (last.role !== 'tool') return yield { toolCalls: [{ name: tools[1].name, args: write.args }] };
        yield { reasoning: 'Hm.', text: 'It says: ' };
        yield { text: last.content[0].text, usage: { prompt_tokens: 5, completion_tokens: 2 } };
      },
      { sessionStore },
    );
    const events = [];
    for await (const event of await session.stream('go')) events.push(event);
    expect(events.filter(({ type }) => type === 'text_delta')).toHaveLength(2);
    expect(events.at(-1).payload).toMatchObject({ text: 'It says: Created a (+1 -0).', usage: { total_tokens: 7 } });
    await session.close();
    await expect((await world.agent()).resumeSession(session.id, { sessionStore })).rejects.toThrow('used custom/mine');
    const resumed = await agent.resumeSession(session.id, { sessionStore });
    expect([resumed.settings.model, resumed.history()]).toEqual(['custom/mine', session.history()]);
  });

  test('is retried only for an error that says so', async () => {
    const errors = [{ status: 503 }, { retryable: true }, undefined, {}];
    const { session } = await open(() => {
      const error = errors.shift();
      if (error) throw Object.assign(new Error('broken'), error);
      return { text: 'Fine.' };
    });
    expect((await session.send('a')).text).toBe('Fine.');
    await expect(session.send('b')).rejects.toMatchObject({ code: 'MODEL_FAILED', message: 'custom/mine: broken' });
  });

  test.each([
    [() => 'text', 'must give {text'],
    [() => ({ content: 'text' }), 'must give {text'],
    [() => new Promise(() => {}), 'no answer in 50 ms'],
  ])('that misbehaves fails the run clearly', async (complete, message) => {
    const { session } = await open(complete, { llmApiTimeoutMs: 50, maxRetries: 0 });
    await expect(session.send('go')).rejects.toThrow(message);
  });
});
