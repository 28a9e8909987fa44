import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Agent } from '../../src/runtime/index.ts';
import { call, failure } from '../support/model.js';
import { createWorld, KEY, ROOT, until } from '../support/world.js';

const loaded = vi.hoisted(() => vi.fn());
// The real library, with its loading observed.
vi.mock('@opentelemetry/api', (original) => {
  loaded();
  return original();
});

const TOKEN = 'collector-token-0123456789';
const bash = (command) => ({ calls: [call('bash', { command })] });
const plainValue = (value) => value.arrayValue?.values.map(plainValue) ?? Object.values(value)[0];
const tableOf = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, plainValue(value)]));

/** `statuses` answer the first requests; `hang` never does. */
async function startCollector(...statuses) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const status = statuses.shift() ?? 200;
    requests.push({ url: incoming.url, headers: incoming.headers, body: await buffer(incoming), status, response });
    if (status !== 'hang') response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const resources = () =>
    requests.flatMap(({ body, status }) => (status === 200 ? JSON.parse(body).resourceSpans : []));
  const spans = () =>
    resources()
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({ ...span, attributes: tableOf(span.attributes) }));
  const treeOf = (parent, indent = '') =>
    spans()
      .filter(({ parentSpanId }) => parentSpanId === parent)
      .flatMap(({ name, spanId }) => [indent + name, ...treeOf(spanId, `${indent}  `)]);
  return {
    endpoint,
    requests,
    resources,
    spans,
    treeOf,
    close,
    named: (name) => spans().filter((span) => span.name === name),
    text: () => requests.map(({ body }) => body).join(''),
    config: (rest = '') => `telemetry {\nendpoint = "${endpoint}"\nprotocol = "http/json"\n${rest}\n}`,
  };
}

async function sendWith(world, telemetry, prompt = 'go') {
  const agent = await Agent.create(world.configPath, { env: world.env, telemetry });
  onTestFinished(() => agent.close());
  const session = agent.session(world.workspace, { mode: 'auto' });
  session.subscribe((event) => world.events.push(event));
  await session.send(prompt);
  return { agent, session };
}

test('it is off by default, whatever the environment says, and then loads nothing', async () => {
  const collector = await startCollector();
  const world = await createWorld({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.endpoint } });
  await (await sendWith(world)).agent.close();
  expect([loaded.mock.calls, collector.requests]).toEqual([[], []]);

  await (await sendWith(world, { endpoint: `${collector.endpoint}/otel/` })).agent.close();
  expect(loaded).toHaveBeenCalledOnce();
  expect(collector.requests).toMatchObject([
    { url: '/otel/v1/traces', headers: { 'content-type': 'application/x-protobuf' } },
  ]);
  expect(collector.text()).toContain('invoke_agent a3s');
  await expect(sendWith(world, { endpoint: 'localhost:4318' })).rejects.toThrow('telemetry.endpoint must be');
  await expect(sendWith(world, { endpont: 'x' })).rejects.toMatchObject({ suggestion: 'Did you mean endpoint?' });
});

test("the embedder's own model is given no server address", async () => {
  const collector = await startCollector();
  const world = await createWorld({ config: collector.config() });
  const session = await world.session({ modelClient: { id: 'mine', complete: () => ({ text: 'Hi.' }) } });
  await session.send('go');
  await session.close();
  const [{ attributes }] = collector.named('chat mine');
  expect([attributes['gen_ai.provider.name'], attributes['server.address']]).toEqual(['custom', undefined]);
});

test('exec sends a tree of spans before it exits, with no content', async () => {
  const collector = await startCollector();
  const usage = { input: 100, output: 7, cached: 40 };
  const world = await createWorld({
    files: { '.claude/agents/helper.md': '---\nname: helper\ndescription: x\nmodel: test/small\n---\nPRIVATE' },
    config: collector.config('service_name = "ci"\nattributes { "deployment.environment.name" = "test" }'),
    modelConfig: 'cost { input = 1  output = 2 }',
    script: [
      failure(503, 'PRIVATE'),
      { calls: [call('task', { agent: 'helper', prompt: 'PRIVATE' })], usage },
      { ...bash('echo PRIVATE > PRIVATE.txt; exit 3'), usage },
      { text: 'PRIVATE', usage },
      { calls: [call('batch', { invocations: [{ tool: 'read', args: { file_path: '../PRIVATE' } }] })], usage },
      { text: 'PRIVATE', usage },
    ],
  });
  const { stdout } = await world.exec('--json', '--mode', 'auto', '--verify', 'test -f PRIVATE.txt', 'PRIVATE');
  const { sessionId, cost } = JSON.parse(stdout).data;

  expect(collector.treeOf()).toEqual([
    'invoke_agent a3s',
    '  chat m',
    '  execute_tool task',
    '    invoke_agent helper',
    '      chat small',
    '      execute_tool bash',
    '      chat small',
    '  chat m',
    '  execute_tool batch',
    '    execute_tool read',
    '  chat m',
    '  check',
  ]);
  expect(collector.text()).not.toContain('PRIVATE');
  const [[run], [chat]] = ['invoke_agent a3s', 'chat m'].map(collector.named);
  expect(run.attributes).toMatchObject({
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.usage.input_tokens': 500,
    'a3s.cost.usd': cost,
    'a3s.verification.status': 'verified',
  });
  expect([chat.kind, chat.events.map(({ name }) => name)]).toEqual([3, ['a3s.retry']]);
  expect(chat.attributes).toEqual({
    'gen_ai.operation.name': 'chat',
    'gen_ai.conversation.id': sessionId,
    'gen_ai.provider.name': 'test',
    'gen_ai.request.model': 'm',
    'gen_ai.request.stream': true,
    'gen_ai.response.finish_reasons': ['tool_call'],
    'gen_ai.response.time_to_first_chunk': expect.any(Number),
    'gen_ai.usage.input_tokens': 100,
    'gen_ai.usage.output_tokens': 7,
    'gen_ai.usage.cache_read.input_tokens': 40,
    'gen_ai.usage.cache_creation.input_tokens': 0,
    'server.address': '127.0.0.1',
    'server.port': Number(new URL(world.model.url).port),
    'a3s.call.purpose': 'chat',
    'a3s.cost.usd': expect.any(Number),
  });
  expect(collector.named('invoke_agent helper')[0].attributes['gen_ai.request.model']).toBe('small');
  expect(collector.named('execute_tool bash')).toMatchObject([
    { status: { code: 2 }, attributes: { 'gen_ai.tool.name': 'bash', 'process.exit.code': 3 } },
  ]);
  expect(collector.named('execute_tool read')[0].attributes['error.type']).toBe('denied');
  for (const { traceId, startTimeUnixNano: start, endTimeUnixNano: end } of collector.spans()) {
    expect(traceId).toBe(run.traceId);
    const times = [run.startTimeUnixNano, start, end, run.endTimeUnixNano];
    expect(times).toEqual(times.toSorted());
  }
  expect(tableOf(collector.resources()[0].resource.attributes)).toMatchObject({
    'service.name': 'ci',
    'deployment.environment.name': 'test',
  });
});

test('a failed run, a summary and a call without a prompt are traces of their own', async () => {
  const collector = await startCollector();
  const [traceId, spanId] = ['ab'.repeat(16), 'cd'.repeat(8)];
  const world = await createWorld({
    config: collector.config(`traceparent = "00-${traceId}-${spanId}-01"`),
    script: [failure(401, 'PRIVATE')],
  });
  const session = await world.session();
  await expect(session.send('go')).rejects.toThrow();
  await session.send('again');
  await session.compact();
  await session.governedTool('ls', {});
  await session.close();
  const run = 'invoke_agent a3s';
  expect(collector.treeOf(spanId)).toEqual([
    run,
    '  chat m',
    run,
    '  chat m',
    run,
    '  chat m',
    run,
    '  execute_tool ls',
  ]);
  const failed = collector.spans().filter(({ status }) => status.code === 2);
  expect(failed.map(({ name, attributes }) => [name, attributes['error.type']])).toEqual([
    ['chat m', 'MODEL_FAILED'],
    [run, 'MODEL_FAILED'],
  ]);
  expect(new Set(collector.spans().map((span) => span.traceId))).toEqual(new Set([traceId]));
  expect(collector.text()).not.toContain('PRIVATE');
});

test('content is sent when asked for, bounded and without keys, and headers go only to the collector', async () => {
  const collector = await startCollector();
  const world = await createWorld({
    env: { TRACES: TOKEN },
    files: { 'notes.js': `${TOKEN} ${KEY} ${'长'.repeat(8000)}` },
    config: collector.config('capture_content = true\nheaders { "x-team" = env("TRACES") }'),
    script: [bash('echo "[$TRACES]"; cat notes.js'), '完成'],
  });
  await world.exec('--mode', 'auto', '--sandbox', 'off', '你好');
  const [[run], [tool], [chat]] = ['invoke_agent a3s', 'execute_tool bash', 'chat m'].map(collector.named);
  expect(JSON.parse(run.attributes['gen_ai.input.messages'])).toEqual([
    { role: 'user', parts: [{ type: 'text', content: '你好' }] },
  ]);
  expect(JSON.parse(run.attributes['gen_ai.output.messages'])[0].parts).toEqual([{ type: 'text', content: '完成' }]);
  expect(JSON.parse(chat.attributes['gen_ai.output.messages'])[0].parts).toMatchObject([
    { type: 'tool_call', name: 'bash', arguments: JSON.parse(tool.attributes['gen_ai.tool.call.arguments']) },
  ]);
  expect(tool.attributes['gen_ai.tool.call.result']).toMatch(/^\[\]\n/);
  expect(Buffer.byteLength(tool.attributes['gen_ai.tool.call.result'])).toBeLessThan(17_000);

  expect(collector.requests[0].headers['x-team']).toBe(TOKEN);
  const shown = (await world.run(['config', 'show'])).stdout;
  expect(shown).toContain(collector.endpoint);
  const everywhere = [collector.text(), world.model.requests[1].raw, world.read(world.sessionFiles()[0]), shown].join();
  expect([everywhere.includes(TOKEN), everywhere.includes(KEY)]).toEqual([false, false]);
  const { agent } = await sendWith(world, { headers: { Authorization: 'Bearer given-by-the-host' } });
  expect(agent.redact('given-by-the-host')).not.toContain('given');
});

test("a project's collector needs trust, and never gets the user's headers", async () => {
  const [own, theirs] = [await startCollector(), await startCollector()];
  const world = await createWorld({
    config: own.config(`headers { Authorization = "Bearer ${TOKEN}" }`),
    files: { '.a3s/config.acl': theirs.config('capture_content = true') },
  });
  const { stderr } = await world.exec('PRIVATE');
  expect(stderr).toContain(`send traces, with your prompts and code, to: ${theirs.endpoint}`);
  expect([own.requests.length, theirs.requests.length, own.text().includes('PRIVATE')]).toEqual([1, 0, false]);
  await world.exec('--trust', 'go');
  expect(theirs.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test('a busy collector is tried again', async () => {
  const collector = await startCollector(503);
  const world = await createWorld({ config: collector.config() });
  await world.send();
  await until(() => collector.spans().length === 2);
  expect(world.payloads('notice')).toEqual([]);
});

test('turns go on while a collector hangs, and closing lets go of it', async () => {
  const collector = await startCollector('hang', 'hang');
  const world = await createWorld({ config: collector.config() });
  const session = await world.session();
  await session.send('one');
  await until(() => collector.requests.length === 1);
  await session.send('two');
  expect(collector.requests[0].response.destroyed).toBe(false);
  await session.close();
  await until(() => collector.requests.every(({ response }) => response.destroyed));
  expect(world.payloads('notice')).toMatchObject([{ message: expect.stringContaining('(no answer)') }]);
});

test.each([
  ['dead', 'ECONNREFUSED'],
  ['hang', 'no answer'],
  [401, 'HTTP 401'],
])('with a collector that is %s, exec succeeds and says so once', async (status, cause) => {
  const collector = await startCollector(status);
  const world = await createWorld({ config: collector.config() });
  // Only now, or the model could be given its port.
  if (status === 'dead') collector.close();
  const { code, stdout, stderr } = await world.exec('go');
  expect([code, stdout, stderr.split(cause).length], stderr).toEqual([0, 'Done.\n', 2]);
});

test('a program that uses the built SDK and closes nothing still sends its traces', async () => {
  const collector = await startCollector();
  const world = await createWorld({ config: collector.config() });
  world.write(
    'host.mjs',
    `import { Agent } from '${pathToFileURL(ROOT)}dist/sdk/index.js';
    await (await Agent.create()).session('.').send('go');`,
  );
  expect(await world.run([], { command: [process.execPath, 'host.mjs'] })).toMatchObject({ code: 0, stderr: '' });
  expect(collector.treeOf()).toEqual(['invoke_agent a3s', '  chat m']);
});
