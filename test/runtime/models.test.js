import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';
import { describe, expect, test } from 'vitest';
import { Agent } from '../../src/runtime/index.ts';
import { withScaledImages } from '../../src/runtime/providers/images.ts';
import { factsOf } from '../../src/runtime/providers/models/facts.ts';
import { costOf } from '../../src/runtime/providers/models/price.ts';
import { KNOWN_PROVIDERS } from '../../src/runtime/providers/models/providers.ts';
import { availableModels, resolveModel } from '../../src/runtime/providers/models/resolve.ts';
import { png } from '../support/images.js';
import { listen } from '../support/listen.js';
import { call, chunk, events, failure } from '../support/model.js';
import { createWorld } from '../support/world.js';

const files = { 'a.txt': 'alpha\n' };
const readA = { calls: [call('read', { file_path: 'a.txt' })] };
const readDelta = chunk({
  tool_calls: [{ index: 0, id: 'a', function: { name: 'read', arguments: '{"file_path":"a.txt"}' } }],
});
const lastBody = (world) => world.model.requests.at(-1).body;
const lastAssistant = (world) => lastBody(world).messages.findLast(({ role }) => role === 'assistant');

/** Runs a prompt on a known provider, at the scripted model's address. */
async function sendTo(provider, { id = KNOWN_PROVIDERS[provider].model, effort, ...options } = {}) {
  const config = `providers "${provider}" { base_url = "$URL/v1" api_key = "key-0123456789" }`;
  const world = await createWorld({ files, config, ...options });
  const result = await world.send('go', { model: `${provider}/${id}`, effort });
  return { world, result, body: lastBody(world) };
}

describe('the table', () => {
  test.each(Object.entries(KNOWN_PROVIDERS))(
    'a key alone gives %s a model that is known',
    async (name, { keyVariables }) => {
      const { config } = await Agent.create('', { env: { [keyVariables[0]]: 'key', A3S_LOCAL_SERVERS: '' } });
      const model = resolveModel(config, availableModels(config)[0]);
      expect(model).toMatchObject({ provider: name, apiKey: 'key' });
      // OpenRouter's first model is an alias, and its server gives the window and the price.
      expect(factsOf(model)).toMatchObject({ reasoning: true, isListed: name !== 'openrouter' });
    },
  );

  test.each([
    'claude-sonnet-5-5',
    'anthropic/claude-sonnet-5.5',
    'us.anthropic.claude-sonnet-5-5-v1:0',
    'claude-sonnet-5-5@20260101',
  ])('%s is found behind a gateway', (id) => {
    const facts = factsOf({ id, provider: 'mine', baseUrl: 'http://gateway' });
    expect(facts).toMatchObject({ context: 1_000_000, output: 128_000, adaptive: true, isListed: false, prices: [] });
  });

  test('a long prompt is priced at its tier', async () => {
    const model = { id: 'grok-4.7', provider: 'xai', baseUrl: KNOWN_PROVIDERS.xai.baseUrl };
    const usage = (prompt_tokens) => ({
      prompt_tokens,
      completion_tokens: 0,
      cache_read_tokens: 0,
      cache_write_tokens: 0,
    });
    expect([await costOf(model, usage(100_000)), await costOf(model, usage(300_000))]).toEqual([0.2, 1.2]);
  });
});

describe('what each provider is sent', () => {
  test.each([
    ['anthropic', 'high', { max_tokens: 128_000, thinking: { type: 'adaptive', display: 'summarized' } }],
    ['xai', 'max', { reasoning: { effort: 'xhigh' }, include: ['reasoning.encrypted_content'] }],
    ['deepseek', 'high', { reasoning_effort: 'high', thinking: { type: 'enabled' }, max_tokens: 128_000 }],
    ['zhipu', 'xhigh', { reasoning_effort: 'high', thinking: { type: 'enabled', clear_thinking: false } }],
    ['google', 'max', { reasoning_effort: 'high' }],
    ['dashscope', 'high', { enable_thinking: true }],
    ['openrouter', 'high', { reasoning: { effort: 'high' } }],
  ])('%s at effort %s', async (provider, effort, expected) => {
    expect((await sendTo(provider, { effort })).body).toMatchObject(expected);
  });

  test('a server that refuses the display and the cap gets neither', async () => {
    const script = ({ body }) =>
      body.thinking.display
        ? failure(400, 'thinking.adaptive.display: Extra inputs are not permitted')
        : body.max_tokens > 64_000
          ? failure(400, 'max_tokens: 128000 is more than is allowed')
          : 'Fine.';
    expect((await sendTo('anthropic', { script })).body).toMatchObject({
      max_tokens: 32_000,
      thinking: { type: 'adaptive' },
    });
  });

  test('Claude through OpenRouter is cached, gets its reasoning back whole, and costs what was billed', async () => {
    const detail = (fields) => chunk({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
    const billed = { choices: [], usage: { prompt_tokens: 9, completion_tokens: 1, cost: 0.25 } };
    const pieces = [detail({ text: 'pon' }), detail({ text: 'der' }), detail({ signature: 'S' })];
    const script = [events(...pieces, readDelta, chunk({}, 'tool_calls'), billed)];
    const { world, body, result } = await sendTo('openrouter', { script });
    const marked = body.messages.filter(({ content }) => content.at(-1)?.cache_control);
    expect(marked.map(({ role }) => role)).toEqual(['system', 'user', 'tool']);
    expect(lastAssistant(world).reasoning_details).toEqual([
      { type: 'reasoning.text', index: 0, text: 'ponder', signature: 'S' },
    ]);
    expect(result.cost).toBe(0.25);
  });

  test("Mistral's parts are its thinking and its text, and go back as parts", async () => {
    const content = [
      { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] },
      { type: 'text', text: 'Looking.' },
    ];
    const { world } = await sendTo('mistral', {
      script: [events(chunk({ content }), readDelta, chunk({}, 'tool_calls'))],
    });
    expect(world.payloads('text_delta')[0].text).toBe('Looking.');
    expect(lastAssistant(world)).toMatchObject({ content, tool_calls: [{ id: expect.stringMatching(/^\w{9}$/) }] });
  });

  test('a template that refuses a user after a tool gets a reply between them', async () => {
    const strict = ({ body: { messages } }) =>
      messages.some(({ role }, n) => role === 'user' && messages[n - 1]?.role === 'tool')
        ? failure(400, "Unexpected role 'user' after role 'tool'")
        : 'Fine.';
    const world = await createWorld({ files, script: [readA, { text: '' }, strict, strict] });
    expect((await world.send()).text).toBe('Fine.');
  });

  test('reasoning that is counted only in the total is output', async () => {
    const usage = { prompt_tokens: 12, completion_tokens: 2, total_tokens: 331 };
    const world = await createWorld({ script: [events(chunk({ content: 'Hi.' }, 'stop'), { choices: [], usage })] });
    expect((await world.send()).completionTokens).toBe(319);
  });
});

describe('images', () => {
  const scale = async (bytes) => {
    const content = [{ type: 'image', data: bytes.toString('base64') }];
    return Buffer.from((await withScaledImages([{ role: 'user', content }]))[0].content[0].data, 'base64');
  };

  test('a large one is scaled before it is sent, and a text-only model gets a note', async () => {
    const options = { files: { 'a.png': png(4000, 20) }, script: [{ calls: [call('read', { file_path: 'a.png' })] }] };
    const world = await createWorld(options);
    await world.send();
    const [, data] = /base64,([^"]+)/.exec(world.model.requests[1].raw);
    expect(PNG.sync.read(Buffer.from(data, 'base64'))).toMatchObject({ width: 2000, height: 10 });
    expect((await sendTo('deepseek', options)).world.results()[0]).toContain('reads only text');
  });

  test('a photo that is stored on its side is turned upright', async () => {
    const [width, height] = [2400, 24];
    const data = Buffer.alloc(width * height * 4).map((_, n) => ((n >> 2) % width < width / 2 ? 255 : 0));
    const exifBuffer = Buffer.from('004d4d002a00000008000101120003000000010006000000000000', 'hex');
    const turned = jpeg.decode(await scale(jpeg.encode({ width, height, data, exifBuffer }, 90).data));
    expect([turned.width, turned.height, turned.data[0] > 200, turned.data.at(-4) < 50]).toEqual([
      20,
      2000,
      true,
      true,
    ]);
  });
});

describe('the window', () => {
  /** A server whose `routes` answer with JSON, or with lines of it. Its other paths are the scripted model's. */
  async function serve(name, routes, id = 'm') {
    const asked = [];
    const server = createServer(async (request, response) => {
      const body = await readText(request);
      const [path] = request.url.split('?');
      asked.push({ path, body: body && JSON.parse(body) });
      if (path === '/v1/chat/completions')
        return response.end(await (await fetch(world.model.url + path, { method: 'POST', body })).text());
      const answer = routes[path]?.(asked.at(-1).body);
      response.writeHead(answer ? 200 : 404, {
        'content-type': `application/${Array.isArray(answer) ? 'x-nd' : ''}json`,
      });
      response.end(
        [answer ?? {}]
          .flat()
          .map((line) => `${JSON.stringify(line)}\n`)
          .join(''),
      );
    });
    await listen(server);
    const config = `providers "${name}" { base_url = "http://127.0.0.1:${server.address().port}/v1" }`;
    const world = await createWorld({ files, config });
    const session = await world.session({ model: `${name}/${id}` });
    const result = await session.send('go');
    return { world, asked, result, status: await session.status() };
  }

  function ollama({ usual, largest = Infinity }) {
    let loaded;
    return {
      '/api/show': () => ({ model_info: { 'llama.context_length': 131_072 } }),
      '/api/ps': () => ({ models: loaded ? [{ name: 'm:latest', context_length: loaded }] : [] }),
      '/api/generate'({ options: { num_ctx = usual } }) {
        loaded = num_ctx <= largest ? num_ctx : undefined;
        return loaded && { done: true };
      },
      '/api/chat': ({ messages }) => [
        messages.at(-1).role === 'tool'
          ? { message: { content: messages.at(-1).content } }
          : { message: { tool_calls: [{ function: { name: 'read', arguments: { file_path: 'a.txt' } } }] } },
        { done: true, done_reason: 'stop', prompt_eval_count: 50, eval_count: 5 },
      ],
    };
  }

  test("of a gateway is the server's figure, else the family's as a guess", async () => {
    const listing = () => ({ data: [{ id: 'other' }, { id: 'claude-sonnet-9', context_length: 50_000 }] });
    const told = await serve('gateway', { '/v1/models': listing }, 'claude-sonnet-9');
    expect(told.status).toMatchObject({ windowTokens: 50_000, isWindowGuessed: false });
    const untold = await serve('gateway', {}, 'claude-sonnet-9');
    expect(untold.status).toMatchObject({ windowTokens: 200_000, isWindowGuessed: true });
    expect(untold.world.payloads('context_usage')[0].is_window_guessed).toBe(true);
  });

  test.each([
    [4096, 32_768],
    [65_536, 65_536],
  ])('of an Ollama whose default is %i is %i from the first request', async (usual, expected) => {
    const { asked, result, status } = await serve('ollama', ollama({ usual }));
    const windows = asked.filter(({ path }) => path === '/api/chat').map(({ body }) => body.options.num_ctx);
    expect([windows, status.windowTokens, result.text]).toEqual([[expected, expected], expected, '1\talpha']);
  });

  test('that Ollama cannot raise is kept to, with fewer tools and a word on it', async () => {
    const { world, status } = await serve('ollama', ollama({ usual: 4096, largest: 4096 }));
    expect(status.windowTokens).toBe(4096);
    expect(lastBody(world).tools.map((tool) => tool.function.name)).toEqual(['read', 'write', 'edit', 'grep', 'bash']);
    expect(world.payloads('notice')[0].message).toMatch(/4096 tokens.*could not load it with 32768/);
  });

  test('of llama.cpp is found under any name', async () => {
    const { status } = await serve('mine', {
      '/v1/models': () => ({ data: [{ id: 'a.gguf', owned_by: 'llamacpp' }] }),
      '/props': () => ({ default_generation_settings: { n_ctx: 20_000 } }),
    });
    expect(status.windowTokens).toBe(20_000);
  });

  test('of a model that LM Studio has not loaded is set by loading it', async () => {
    const loaded_instances = [];
    const { status } = await serve('lmstudio', {
      '/api/v1/models': () => ({ models: [{ key: 'm', max_context_length: 131_072, loaded_instances }] }),
      '/api/v1/models/load': ({ model, context_length }) =>
        loaded_instances.push({ id: model, config: { context_length } }),
    });
    expect(status.windowTokens).toBe(32_768);
  });
});

test('the built command scales an image', async () => {
  const world = await createWorld({ files: { 'a.png': png(20, 4000) } });
  await world.exec('--image', 'a.png', 'look');
  const [, data] = /base64,([^"]+)/.exec(world.model.requests[0].raw);
  expect(PNG.sync.read(Buffer.from(data, 'base64'))).toMatchObject({ width: 10, height: 2000 });
});
