import { createServer, request as forward } from 'node:http';
import { describe, expect, test } from 'vitest';
import { endpoint } from '../../src/runtime/providers/adapters/adapter.ts';
import { serverFailure } from '../../src/runtime/providers/reply/failure.ts';
import { png } from '../support/images.js';
import { listen } from '../support/listen.js';
import { call, chunk, events, failure } from '../support/model.js';
import { UNPREPARED } from '../support/subagents.js';
import { createWorld, KEY, until, WIRES } from '../support/world.js';

const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n' };
const readA = call('read', { file_path: 'a.txt' });
const callDelta = (id, name, json, extra) =>
  chunk({ tool_calls: [{ index: 0, id, function: { name, arguments: json }, ...extra }] });
const readDelta = (id, path, extra) => callDelta(id, 'read', JSON.stringify({ file_path: path }), extra);
const end = (reason = 'tool_calls') => [chunk({}, reason), '[DONE]'];
const bodies = (world) => world.model.requests.map(({ body }) => body);
const lastAssistant = (world) =>
  bodies(world)
    .at(-1)
    .messages.findLast(({ role }) => role === 'assistant');
const now = { 'retry-after': '0' };

describe.each(WIRES)('%s', (api) => {
  test('streams text, runs parallel calls and adds up usage and cost', async () => {
    const usage = { input: 1000, output: 100, cached: 400 };
    const script = [
      { text: 'Looking.', calls: [readA, call('read', { file_path: 'b.txt' })], usage },
      { text: 'Both are read. 你好 😀', usage },
    ];
    const world = await createWorld({
      api,
      files,
      script,
      modelConfig: 'cost = { input = 10, output = 50, cache_read = 1 }',
    });
    const result = await world.send();
    expect(result).toMatchObject({
      text: 'Both are read. 你好 😀',
      toolCallsCount: 2,
      promptTokens: 2000,
      completionTokens: 200,
    });
    expect(result.cost).toBeCloseTo((2 * (600 * 10 + 400 + 100 * 50)) / 1e6, 10);
    expect(world.results()).toEqual(['1\talpha', '1\tbeta']);
    expect(world.payloads('text_delta').length).toBeGreaterThan(2);
    const { headers } = world.model.requests[0];
    expect(api === 'messages' ? headers['x-api-key'] : headers.authorization).toContain(KEY);
  });

  test('each request extends the one before, across prompts and modes', async () => {
    const world = await createWorld({ api, files, script: [{ calls: [readA] }, 'One.', { calls: [readA] }, 'Two.'] });
    const session = await world.session();
    await session.send('first');
    session.setMode('plan');
    await session.send('second');
    const unmarked = (body) =>
      JSON.parse(JSON.stringify(body, (key, value) => (key === 'cache_control' ? undefined : value)));
    const prompts = bodies(world)
      .map(unmarked)
      .map((body) => [body.tools, body.system ?? body.instructions, ...(body.messages ?? body.input)]);
    expect(prompts).toHaveLength(4);
    for (const [n, earlier] of prompts.slice(0, -1).entries())
      expect(prompts[n + 1].slice(0, earlier.length)).toEqual(earlier);
  });

  test('an image that a tool read reaches the model', async () => {
    const image = png(4, 4);
    const world = await createWorld({
      api,
      files: { 'a.png': image },
      script: [{ calls: [call('read', { file_path: 'a.png' })] }],
    });
    await world.send();
    expect(world.model.requests[1].raw).toContain(image.toString('base64'));
  });

  test('a reply that hits the output cap is continued', async () => {
    const stop = { chat: 'length', responses: 'max_output_tokens', messages: 'max_tokens' }[api];
    const world = await createWorld({ api, script: [{ text: 'First half, ', stop }, 'second half.'] });
    expect((await world.send()).text).toBe('First half, second half.');
  });

  test('reused and unusable call ids are replayed unique and stable', async () => {
    const ids = ['c1', 'c1', 'c1', 'functions.read:0'];
    const world = await createWorld({
      api,
      files,
      script: ids.map((id, n) => ({ calls: [call('read', { file_path: 'a.txt', limit: n + 1 }, id)] })),
    });
    await world.send();
    const sent = world.model.requests.map(({ steps }) => steps.flatMap((step) => step.call ?? []));
    expect(new Set(sent[4]).size).toBe(4);
    expect(sent[4].slice(0, 3)).toEqual(sent[3]);
    expect(world.results()).toEqual(ids.map(() => '1\talpha'));
  });

  test('the output cap is lowered to what the window has left', async () => {
    const world = await createWorld({ api, modelConfig: 'limit = { context = 8000, output = 8000 }' });
    await world.send();
    const [body] = bodies(world);
    expect(body.max_tokens ?? body.max_output_tokens).toBeLessThan(7500);
  });
});

describe('the quirks of compatible servers', () => {
  test('two calls that share index 0 both run', async () => {
    const world = await createWorld({
      files,
      script: [events(readDelta('a', 'a.txt'), readDelta('b', 'b.txt'), ...end())],
    });
    await world.send();
    expect(world.results()).toEqual(['1\talpha', '1\tbeta']);
  });

  test.each([
    ['finish_reason "stop"', [readDelta('a', 'a.txt'), ...end('stop')]],
    ['[DONE] and no finish reason', [readDelta('a', 'a.txt'), '[DONE]']],
    ['an empty id', [readDelta('', 'a.txt'), ...end()]],
    [
      'its id and name in every piece',
      [callDelta('a', 'read', '{"file_path":'), callDelta('a', 'read', '"a.txt"}'), ...end()],
    ],
    ['arguments as an object', [callDelta('a', 'read', { file_path: 'a.txt' }), ...end()]],
  ])('a call with %s runs', async (_, items) => {
    const world = await createWorld({ files, script: [events(...items)] });
    await world.send();
    expect(world.results()).toEqual(['1\talpha']);
  });

  test('finish_reason "tool_calls" with no call ends the turn', async () => {
    const world = await createWorld({ script: [events(chunk({ content: 'Hi.' }), ...end())] });
    expect((await world.send()).text).toBe('Hi.');
  });

  test('arguments that stop short write nothing, and are replayed as valid JSON', async () => {
    const cut = events(callDelta('a', 'write', '{"file_path":"a.txt","content":"hal'), ...end('length'));
    const world = await createWorld({ files, script: [cut] });
    await world.send();
    expect(world.read('a.txt')).toBe('alpha\n');
    expect(world.results()[0]).toContain('cut off');
    expect(lastAssistant(world).tool_calls[0].function.arguments).toBe('{}');
  });

  test('an unknown tool and a missing argument get errors that say what to do', async () => {
    const world = await createWorld({
      files,
      script: [{ calls: [call('open file!', {}), call('write', { file_path: 'a.txt' })] }],
    });
    await world.send();
    expect(world.results()).toEqual([
      expect.stringMatching(/no tool "open file!".*read, write/s),
      expect.stringMatching(/content: .*expected string/),
    ]);
    expect(world.read('a.txt')).toBe('alpha\n');
  });

  test('a lone surrogate in a reply does not poison later requests', async () => {
    const world = await createWorld({
      script: [events(chunk({ content: 'a\ud83d \\ud83d' }), ...end('stop')), 'Fine.'],
    });
    const session = await world.session();
    await session.send('one');
    expect((await session.send('two')).text).toBe('Fine.');
    expect(lastAssistant(world).content).toBe('a\ufffd \\ud83d');
  });

  test('an empty reply does not poison later requests', async () => {
    const world = await createWorld({ script: [{ text: '' }, 'One.', 'Fine.'] });
    const session = await world.session();
    await session.send('one');
    expect((await session.send('two')).text).toBe('Fine.');
  });

  test('a refused parameter is sent in its other form from then on', async () => {
    const script = ({ body }) =>
      body.max_tokens
        ? failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        : 'Fine.';
    const world = await createWorld({ script, modelConfig: 'limit { output = 500 }' });
    const session = await world.session();
    await session.send('one');
    await session.send('two');
    expect(bodies(world).map((body) => body.max_completion_tokens)).toEqual([undefined, 500, 500]);
  });

  test('there is one system message, first, and roles alternate', async () => {
    const world = await createWorld({ files: { 'AGENTS.md': 'Use tabs.' } });
    const session = await world.session();
    await session.send('one');
    session.setMode('plan');
    await session.send('two');
    expect(bodies(world)[1].messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
    expect(bodies(world)[1].stream_options).toEqual({ include_usage: true });
  });

  test('a server that reads far less than was sent is reported', async () => {
    const world = await createWorld({ script: [{ text: 'Hm.', usage: { input: 4096 } }] });
    await world.send('word '.repeat(12_000));
    expect(world.payloads('notice')[0].message).toContain('OLLAMA_CONTEXT_LENGTH');
  });
});

describe('reasoning', () => {
  test.each(['reasoning_content', 'reasoning'])('%s is replayed on its message', async (field) => {
    const world = await createWorld({
      files,
      script: [events(chunk({ [field]: 'pon' }), chunk({ [field]: 'dering' }), readDelta('a', 'a.txt'), ...end())],
    });
    await world.send();
    expect(lastAssistant(world)[field]).toBe('pondering');
  });

  test("a thought signature is replayed on its call, and another model's call gets the stand-in", async () => {
    const signed = { extra_content: { google: { thought_signature: 'S' } } };
    const script = [
      { calls: [readA] },
      'One.',
      events(readDelta('x', 'a.txt', signed), readDelta('y', 'b.txt'), ...end()),
    ];
    const world = await createWorld({ files, script });
    const session = await world.session();
    await session.send('one');
    await session.setModel('test/gemini-3-pro');
    await session.send('two');
    const calls = bodies(world)
      .at(-1)
      .messages.flatMap((message) => message.tool_calls ?? []);
    expect(calls.map((each) => each.extra_content?.google.thought_signature)).toEqual([
      'skip_thought_signature_validator',
      'S',
      undefined,
    ]);
  });

  test('Responses gets each encrypted item back, with the item after it', async () => {
    const thinking = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SECRET' };
    const bare = { type: 'reasoning', id: 'rs_2', summary: [] };
    const script = [
      { thinking, calls: [{ ...readA, id: 'c' }] },
      { thinking: bare, calls: [{ ...readA, id: 'd' }] },
    ];
    const world = await createWorld({ api: 'responses', id: 'gpt-5.5', files, script });
    await world.send('go', { effort: 'xhigh' });
    const body = bodies(world)[2];
    expect(body).toMatchObject({
      store: false,
      include: ['reasoning.encrypted_content'],
      reasoning: { effort: 'xhigh' },
    });
    expect(body.prompt_cache_key).toBe(bodies(world)[0].prompt_cache_key);
    expect(body.input[1]).toEqual(thinking);
    expect(body.input.slice(1).map((item) => item.id)).toEqual(['rs_1', 'fc_c', undefined, undefined, undefined]);
  });

  const thinking = [
    { type: 'thinking', thinking: 'hmm', signature: 'SIG' },
    { type: 'redacted_thinking', data: 'OPAQUE' },
  ];

  test('Messages gets thinking back unchanged, with cache marks and no sampling parameters', async () => {
    const world = await createWorld({
      api: 'messages',
      id: 'claude-opus-5-5',
      files,
      script: [{ thinking, calls: [readA] }],
    });
    await world.send();
    const { raw, body } = world.model.requests[1];
    expect(lastAssistant(world).content.slice(0, 2)).toEqual(thinking);
    expect(body).toMatchObject({ thinking: { type: 'adaptive' }, output_config: { effort: 'high' } });
    expect(body.messages.at(-1).content.at(-1).cache_control).toEqual({ type: 'ephemeral' });
    expect(raw.match(/cache_control/g)).toHaveLength(3);
    expect(raw).not.toMatch(/temperature|top_p|top_k|budget_tokens/);
  });

  test('an older Claude gets a budget below its cap', async () => {
    const world = await createWorld({
      api: 'messages',
      id: 'claude-haiku-4-5',
      modelConfig: 'limit { output = 8000 }',
    });
    await world.send();
    expect(bodies(world)[0]).toMatchObject({ max_tokens: 8000, thinking: { type: 'enabled', budget_tokens: 6000 } });
  });

  test('thinking that the server calls bound to another conversation is dropped, not resent', async () => {
    const refuse = ({ raw }) =>
      raw.includes('SIG') ? failure(400, 'The block is bound to a different conversation.') : 'Fine.';
    const world = await createWorld({ api: 'messages', files, script: [{ thinking, calls: [readA] }, refuse, refuse] });
    expect((await world.send()).text).toBe('Fine.');
    expect(world.model.requests).toHaveLength(3);
  });

  test('thinking after a rewrite of history is left out', async () => {
    const big = { thinking, calls: [call('read', { file_path: 'big.txt' })] };
    const script = [big, { thinking, calls: [readA], usage: { input: 120_000 } }, 'Summary.', 'Fine.'];
    const world = await createWorld({ api: 'messages', files: { ...files, 'big.txt': 'line\n'.repeat(500) }, script });
    await world.send();
    expect(world.results()).toEqual(['1\talpha']);
    expect(world.model.requests.at(-1).raw).not.toMatch(/SIG|OPAQUE/);
  });

  test('an effort that the model lacks is lowered', async () => {
    const script = ({ body }) =>
      body.reasoning.effort === 'high'
        ? 'Fine.'
        : failure(400, `Unsupported value: '${body.reasoning.effort}' is not supported with this model.`);
    const world = await createWorld({ api: 'responses', id: 'gpt-5', script });
    await world.send('go', { effort: 'ultracode', ...UNPREPARED });
    expect(bodies(world).map((body) => body.reasoning.effort)).toEqual(['max', 'xhigh', 'high']);
  });

  test('a paused turn goes on, and a refusal is said aloud', async () => {
    const world = await createWorld({
      api: 'messages',
      script: [
        { text: 'Wait.', stop: 'pause_turn' },
        { text: 'No.', stop: 'refusal' },
      ],
    });
    await expect(world.send()).rejects.toThrow('refused');
    expect(bodies(world)[1].messages.at(-1).role).toBe('assistant');
  });

  test("a switch of model leaves out the other's reasoning, and images for a text-only one", async () => {
    const config = 'providers "plain" { base_url = "$URL" models "t" { attachment = false } }';
    const script = [{ thinking, calls: [call('read', { file_path: 'a.png' })] }, 'Seen.', 'Switched.'];
    const world = await createWorld({ api: 'messages', config, files: { 'a.png': png(2, 2) }, script });
    const session = await world.session();
    await session.send('one');
    await session.setModel('plain/t');
    expect((await session.send('two')).text).toBe('Switched.');
    const { url, raw, results, headers } = world.model.requests[2];
    expect([url, headers.authorization]).toEqual(['/v1/chat/completions', undefined]);
    expect(raw).not.toMatch(/SIG|OPAQUE|hmm|base64/);
    expect(results[0]).toContain('reads only text');
  });
});

describe('errors and retries', () => {
  test.each([
    ['closes after half a reply', events(chunk({ content: 'Half' }))],
    ['loses the connection', events(chunk({ content: 'Half' }), (response) => response.destroy())],
    ['sends an error after a 200', events(chunk({ content: 'Half' }), { error: { message: 'Overloaded' } })],
    ['sends a broken event', events(chunk({ content: 'Half' }), '{"choi')],
    ...[408, 429, 500, 529].map((status) => [`answers ${status}`, failure(status, 'Busy', now)]),
  ])('a server that %s is retried, visibly, and nothing partial is kept', async (_, first) => {
    const world = await createWorld({ script: [first, 'Whole.'] });
    const session = await world.session();
    expect((await session.send('go')).text).toBe('Whole.');
    expect(world.payloads('turn_start')).toEqual([{ turn: 1 }, { turn: 1 }]);
    expect(world.payloads('model_retry')).toHaveLength(1);
    expect(JSON.stringify(session.history())).not.toContain('Half');
  });

  test('a write in a reply that breaks off is never made', async () => {
    const world = await createWorld({ script: [events(callDelta('a', 'write', '{"file_path":"x","content":"y"}'))] });
    await world.send();
    expect(world.exists('x')).toBe(false);
  });

  test.each([
    [
      'a bad key',
      failure(401, `Incorrect API key provided: ${KEY}`),
      /Incorrect API key provided: \[model key hidden.*api_key/s,
    ],
    [
      'an empty account',
      failure(429, 'You exceeded your quota', {}, { code: 'insufficient_quota' }),
      /exceeded your quota.*balance/s,
    ],
    ['a wait of a day', failure(429, 'Slow down', { 'retry-after': '86400' }), /Slow down.*86400 s \(24 hours\)/s],
    [
      'a page of HTML',
      { status: 404, body: '<html><h1>No such page</h1></html>' },
      /HTTP 404: No such page\n.*base_url/s,
    ],
    ['a 200 that is no stream', { status: 200, body: '<html>Sign in</html>' }, /Sign in/],
  ])('%s stops at once, in the words of the server', async (_, reply, explanation) => {
    const world = await createWorld({ script: () => reply });
    expect((await world.send().catch((error) => error)).explanation).toMatch(explanation);
    expect(world.model.requests).toHaveLength(1);
  });

  test('retries are bounded', async () => {
    const world = await createWorld({ script: () => failure(503, 'Down', now), config: 'max_retries = 2' });
    await expect(world.send()).rejects.toThrow('HTTP 503: Down');
    expect(world.model.requests).toHaveLength(3);
  });

  test('the wait for a silent server is configurable', async () => {
    const world = await createWorld({
      script: () => new Promise(() => {}),
      config: 'llm_api_timeout_ms = 100 max_retries = 0',
    });
    await expect(world.send()).rejects.toThrow('no data for 0.1 s (llm_api_timeout_ms)');
  });

  test('an image that the server refuses is swapped for a note', async () => {
    const refuse = ({ raw }) => (raw.includes('base64') ? failure(400, 'Could not process image') : 'Fine.');
    const world = await createWorld({
      files: { 'a.png': png(2, 2) },
      script: [{ calls: [call('read', { file_path: 'a.png' })] }, refuse, refuse],
    });
    expect((await world.send()).text).toBe('Fine.');
    expect(world.results()[0]).toContain('the server refused it');
  });

  test.each([
    [400, '{"error":{"code":"context_length_exceeded","message":"Too long"}}', 'overflow', undefined],
    [400, 'prompt is too long: 210000 tokens > 200000 maximum', 'overflow', 200_000],
    [400, "This model's maximum context length is 8192 tokens. However, you requested 9000", 'overflow', 8192],
    [
      400,
      'request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it',
      'overflow',
      4096,
    ],
    [413, 'Request too large', 'overflow', undefined],
    [429, 'Too many tokens, please wait before trying again.', 'transient', undefined],
  ])('%i %s is %s', (status, body, kind, contextLimit) => {
    expect(serverFailure(status, body)).toMatchObject({ kind, contextLimit });
  });
});

test('a read starts while the reply is still streaming, and a write waits for its end', async () => {
  const seen = {};
  const look = async () => {
    await until(() => world.payloads('tool_execution_start').length > 0);
    Object.assign(seen, {
      started: world.payloads('tool_execution_start').map(({ name }) => name),
      written: world.exists('x'),
    });
  };
  const script = [
    events(
      readDelta('a', 'a.txt'),
      callDelta('b', 'write', '{"file_path":"x","content":"y"}'),
      readDelta('c', 'x'),
      look,
      ...end(),
    ),
  ];
  const world = await createWorld({ files, script });
  await world.send();
  expect(seen).toEqual({ started: ['read'], written: false });
  expect(world.results()).toEqual(['1\talpha', 'Created x (+1 -0).', '1\ty']);
});

test('HTTP_PROXY and NO_PROXY are honoured', async () => {
  const proxied = [];
  const proxy = createServer((incoming, response) => {
    proxied.push(incoming.url);
    incoming.pipe(forward(incoming.url, { method: 'POST' }, (answer) => answer.pipe(response)));
  });
  await listen(proxy);
  const world = await createWorld({
    script: [{ calls: [call('glob', { pattern: '*' })] }],
    env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` },
  });
  expect((await world.exec('hi')).stdout).toBe('Done.\n');
  world.env.NO_PROXY = '127.0.0.1';
  expect((await world.exec('hi')).stdout).toBe('Done.\n');
  const paths = ['models', 'chat/completions', 'chat/completions'];
  expect(proxied).toEqual(paths.map((path) => `${world.model.url}/v1/${path}`));
});

test.each([
  ['https://h.example', 'chat/completions', 'https://h.example/v1/chat/completions'],
  ['https://h.example/v1/', 'responses', 'https://h.example/v1/responses'],
  ['https://h.example/api/v4?version=2', 'chat/completions', 'https://h.example/api/v4/chat/completions?version=2'],
  ['https://h.example/v1/chat/completions', 'chat/completions', 'https://h.example/v1/chat/completions'],
  ['https://h.example/anthropic', 'messages', 'https://h.example/anthropic/v1/messages'],
])('%s with %s', (base, path, expected) => {
  expect(endpoint(base, path).href).toBe(expected);
});
