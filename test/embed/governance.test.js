import { describe, expect, test } from 'vitest';
import { HOOK_EVENTS } from '../../src/runtime/features/hooks/events.ts';
import { call, chunk, events, failure } from '../support/model.js';
import { childRequests, family, isChild, task } from '../support/subagents.js';
import { createWorld, WIRES } from '../support/world.js';

const write = (file_path = 'a') => call('write', { file_path, content: 'x' });
const schema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };

describe('hooks', () => {
  test('every event has its moment, and any other name is refused', async () => {
    const replies = [
      failure(429, 'slow down', { 'retry-after': '0' }),
      events(chunk({ reasoning_content: 'Hm.' }), chunk({ content: 'One.' }, 'stop')),
      { calls: [call('skill', { skill_name: 's' }), write()] },
      'Two.',
      'A summary.',
      failure(401, 'no'),
    ];
    const world = await createWorld({ script: (request) => (isChild(request) ? '1. Do it' : replies.shift()) });
    const session = await world.session({
      mode: 'default',
      planningMode: 'enabled',
      confirmationPolicy: { enabled: true },
      inlineSkills: [{ name: 's', content: 'A skill.' }],
    });
    const heard = new Map();
    for (const event of HOOK_EVENTS)
      session.registerHook(event, event, null, null, (payload) => void heard.set(event, payload));
    session.subscribe(async ({ type, payload }) => {
      if (type !== 'confirmation_required') return;
      await session.steer('more');
      session.confirmToolUse(payload.tool_id, false, 'no');
    });
    await session.rememberSuccess('deploy', ['bash'], 'it worked');
    await session.send('deploy');
    await session.send('again');
    await session.compact();
    await expect(session.send('fail')).rejects.toThrow();
    expect(() => session.registerHook('x', 'intent_detection', null, null, () => {})).toThrow(
      'no hook event intent_detection',
    );
    await session.close();

    expect([...heard.keys()].sort()).toEqual([...HOOK_EVENTS].sort());
    expect(Object.fromEntries(heard)).toMatchObject({
      post_reasoning: { text: 'Hm.' },
      on_confirmation: { tool: 'write', approved: false },
      on_error: { code: 'MODEL_FAILED', session_id: session.id },
      skill_unload: { name: 's' },
    });
  });

  test('deny, ask for a retry and rewrite, in order of priority, direct calls too', async () => {
    const world = await createWorld();
    const session = await world.session();
    const on = (id, matcher, config, hook) => session.registerHook(id, 'pre_tool_use', matcher, config, hook);
    const kindOf = async (name, args) => JSON.parse((await session.tool(name, args)).errorKindJson);
    on('late', { pathPattern: '*.lock' }, { priority: 200 }, () => ({ action: 'block', reason: 'Locked.' }));
    on('early', { tool: 'write' }, { priority: 1 }, ({ args }) => ({
      modified: { updatedInput: { ...args, file_path: 'a.lock' } },
    }));
    on('busy', { commandPattern: '^make' }, null, () => ({ action: 'retry', reason: 'Busy.', delayMs: 5 }));
    on('mute', { tool: 'ls' }, { timeoutMs: 20 }, () => new Promise(() => {}));
    expect(await kindOf('write', write().args)).toEqual({
      type: 'hook_denied',
      reason: expect.stringContaining('Locked.'),
      retryable: false,
    });
    expect(await kindOf('bash', { command: 'make' })).toMatchObject({ retryable: true, retry_after_ms: 5 });
    expect((await kindOf('ls', {})).reason).toContain('no answer');
    await expect(session.readFile('a.lock')).rejects.toMatchObject({ code: 'HOOK_DENIED' });
    expect([session.unregisterHook('late'), session.unregisterHook('late')]).toEqual([true, false]);
    await session.writeFile('a', 'x');
    expect([world.exists('a'), world.exists('a.lock')]).toEqual([false, true]);
  });

  test('one that is registered during a run holds for the rest of it', async () => {
    const first = () => {
      session.registerHook('no', 'pre_tool_use', null, null, () => ({ action: 'block' }));
      return { calls: [write()] };
    };
    const world = await createWorld({ script: [first] });
    const session = await world.session();
    await session.send('go');
    expect(world.exists('a')).toBe(false);
  });

  test('a denied planning leaves the run without a plan', async () => {
    const world = await createWorld();
    const session = await world.session({ planningMode: 'enabled' });
    session.registerHook('no', 'pre_planning', null, null, () => Promise.reject(new Error('broken')));
    expect([(await session.send('go')).text, childRequests(world)]).toEqual(['Done.', []]);
  });
});

describe('a budget guard', () => {
  test("sees every model call and tool call, a subagent's and a summary's too", async () => {
    const script = family([{ calls: [task('general', 'Write')] }, 'Done.', '{"n":1}'], {
      Write: [{ calls: [write()] }],
    });
    const world = await createWorld({ script });
    const session = await world.session();
    const seen = { checked: [], tokens: 0, tools: [] };
    session.setBudgetGuard({
      checkBeforeLlm: ({ agent, estimatedTokens }) => void seen.checked.push([agent, estimatedTokens > 0]),
      recordAfterLlm: ({ usage }) => (seen.tokens += usage.total_tokens),
      checkBeforeTool: ({ toolName }) => seen.tools.push(toolName) && { decision: 'soft', consumed: 1, limit: 2 },
    });
    await session.send('go');
    await session.generateObject({ schema, prompt: 'One.' });
    await session.compact();
    expect(seen.checked).toEqual(world.model.requests.map((each) => [isChild(each) ? 'general' : undefined, true]));
    expect([seen.tokens, seen.tools]).toEqual([
      (await session.status()).usage.total_tokens,
      ['task', 'write', 'generate_object'],
    ]);
    expect(world.payloads('budget_threshold_hit')[0]).toEqual({
      resource: 'tool_calls',
      kind: 'soft',
      consumed: 1,
      limit: 2,
    });
  });

  test.each([
    ['denies', () => ({ decision: 'deny', reason: 'Spent.' })],
    ['throws', () => Promise.reject(new Error('down'))],
    ['hangs', () => new Promise(() => {})],
    ['misspells', () => ({ decision: 'block' })],
    ['says false', () => false],
  ])('that %s stops the call, and the session stays open', async (_, check) => {
    const world = await createWorld({ script: [{ calls: [write()] }] });
    const session = await world.session({ budgetGuard: { checkBeforeLlm: check, timeoutMs: 20 } });
    await expect(session.send('go')).rejects.toMatchObject({ code: 'BUDGET_EXHAUSTED' });
    await expect(session.generateObject({ schema, prompt: 'One.' })).rejects.toMatchObject({
      code: 'BUDGET_EXHAUSTED',
    });
    expect(world.model.requests).toEqual([]);
    session.setBudgetGuard({ checkBeforeTool: check, timeoutMs: 20 });
    await expect(session.send('go')).rejects.toMatchObject({ code: 'BUDGET_EXHAUSTED' });
    expect(JSON.parse((await session.writeFile('a', 'x')).errorKindJson).type).toBe('budget_exhausted');
    session.setBudgetGuard(null);
    expect([(await session.send('go')).text, world.exists('a')]).toEqual(['Done.', false]);
  });
});

describe('structured output', () => {
  const FORCED = {
    chat: { type: 'function', function: { name: 'count' } },
    responses: { type: 'function', name: 'count' },
    messages: { type: 'tool', name: 'count' },
  };
  const formatIn = ({ body }) => body.response_format ?? body.text?.format ?? body.output_config?.format;

  test.each(WIRES)('on %s falls back from strict to a forced call to the prompt, and repairs', async (api) => {
    const script = [
      failure(400, 'unsupported'),
      { calls: [call('count', { n: 'x' })] },
      failure(400, 'unsupported'),
      '```json\n{"n":2}\n```',
    ];
    const world = await createWorld({ api, script, modelConfig: 'reasoning = true' });
    const made = await (await world.session()).generateObject({
      schema,
      prompt: 'Count.',
      schemaName: 'count',
      mode: 'strict',
    });
    expect(made).toEqual({ object: { n: 2 }, mode: 'prompt', repairs: 1 });
    const [strict, forced, , plain] = world.model.requests;
    expect([formatIn(strict).type, forced.body.tool_choice, forced.body.thinking]).toEqual([
      'json_schema',
      FORCED[api],
      undefined,
    ]);
    expect([formatIn(plain), plain.body.tool_choice, plain.raw.includes('#/n')]).toEqual([undefined, undefined, true]);
  });

  test('takes any schema, and gives up after its repairs', async () => {
    const world = await createWorld({ script: ['[1]', '{"n":1}'] });
    const session = await world.session();
    expect((await session.tool('generate_object', { schema: { type: 'array' }, prompt: 'A list.' })).output).toBe(
      '{"object":[1]}',
    );
    await session.generateObject({ schema, prompt: 'One.', mode: 'json' });
    expect(world.model.requests.map(formatIn)).toEqual([undefined, { type: 'json_object' }]);
    await expect(session.generateObject({ schema, prompt: 'One.', maxRepairAttempts: 0 })).rejects.toMatchObject({
      code: 'MODEL_FAILED',
      message: expect.stringContaining('does not fit'),
    });
  });

  test('can end a whole run', async () => {
    const world = await createWorld({ script: [{ calls: [write()] }, 'One file.', '{"n":1}'] });
    const result = await (await world.session()).sendForObject('Write files, and count them.', schema);
    expect(result).toMatchObject({ object: { n: 1 }, toolCallsCount: 1, verificationStatus: 'unverified' });
  });
});

test('what a host remembers is found again, and reaches the model', async () => {
  const world = await createWorld();
  const session = await world.session();
  const success = await session.rememberSuccess('deploy the shop', ['bash'], 'use the blue cluster');
  const failed = await session.rememberFailure('migrate the database', 'lock timeout', ['psql']);
  expect(await session.recallSimilar('deploying')).toMatchObject([{ id: success.id }]);
  expect(await session.recallByTags(['failure'])).toMatchObject([{ id: failed.id }]);
  expect(await session.memoryRecent(1)).toHaveLength(1);
  await expect(session.rememberSuccess('task', 'bash', 'result')).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  await world.send('deploy the shop');
  expect(world.model.requests[0].raw).toContain('blue cluster');
});

describe('verification', () => {
  const check = (status, required = true) => ({ id: 'ci', kind: 'test', required, status });
  const attesting =
    (rest) =>
    ({ effect_digest }) => ({
      schema: 'a3s.verification_report.v1',
      subject: 'ci',
      status: 'passed',
      checks: [check('passed')],
      effect_digest,
      ...rest,
    });

  test("verifyCommands reports each check, and speaks for the run's files until they change", async () => {
    const world = await createWorld({ script: [{ calls: [write()] }] });
    const session = await world.session();
    const { verification } = await session.send('go');
    const status = async () => (await session.verificationSummary()).status;
    const commands = [
      { id: 'content', kind: 'test', command: 'grep -q x a' },
      { id: 'style', command: 'echo untidy; false', required: false },
      { id: 'slow', command: 'sleep 9', required: false, timeoutMs: 50 },
    ];
    expect(await session.verifyCommands('release', commands)).toMatchObject({
      schema: 'a3s.verification_report.v1',
      subject: 'release',
      status: 'needs_review',
      effect_digest: verification.effect_digest,
      checks: [
        { status: 'passed' },
        { status: 'failed', output: expect.stringContaining('untidy') },
        { exit_code: null },
      ],
    });
    expect([verification.status, await status()]).toEqual(['unverified', 'verified']);
    world.write('a', 'y');
    expect(await status()).toBe('unverified');
    expect((await session.verifyCommands('release', commands.slice(0, 1))).status).toBe('failed');
    expect([await status(), (await session.verificationReports()).length]).toEqual(['failed', 2]);
    expect((await session.verifyCommands('release', [{ command: 'echo x > a' }])).effect_digest).toBeUndefined();
    await session.undo();
    expect(await status()).toBe('unchanged');
  });

  test.each([
    ['a bound report that passed', attesting(), {}, 'verified'],
    ['one for other files', attesting({ effect_digest: 'other' }), {}, 'unverified'],
    ['one with no required check', attesting({ checks: [check('passed', false)] }), {}, 'unverified'],
    ['one that only says that it passed', attesting({ checks: [check('skipped')] }), {}, 'unverified'],
    ['one whose check failed', attesting({ checks: [check('failed')] }), {}, 'failed'],
    ['prose', () => 'It all passed.', {}, 'unverified'],
    ['a throw', () => Promise.reject(new Error('down')), {}, 'unverified'],
    ['a pass against a check that really failed', attesting(), { verify: ['false'] }, 'failed'],
  ])('an attestor that gives %s', async (_, completionAttestor, options, status) => {
    const world = await createWorld({ script: [{ calls: [write()] }] });
    expect((await world.send('go', { completionAttestor, ...options })).verificationStatus).toBe(status);
  });

  test('an attestor may run commands, but proves nothing of files that change under it', async () => {
    const world = await createWorld({ script: [{ calls: [write()] }, 'Done.', { calls: [write('b')] }] });
    let attest = () => session.verifyCommands('own', [{ command: 'grep -q x a' }]);
    const session = await world.session({ completionAttestor: (request) => attest(request) });
    expect((await session.send('go')).verification).toMatchObject({
      status: 'verified',
      reports: [{ subject: 'own' }],
    });
    attest = async (request) => (await session.writeFile('b', 'changed')) && attesting()(request);
    expect((await session.send('go')).verificationStatus).toBe('unverified');
  });
});
