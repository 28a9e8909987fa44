import { describe, expect, test } from 'vitest';
import { serverFailure } from '../../src/runtime/providers/reply/failure.ts';
import { png } from '../support/images.js';
import { call, chunk, events, failure } from '../support/model.js';
import { createWorld, WIRES } from '../support/world.js';

const files = { 'a.txt': 'alpha\n' };
const readA = { calls: [call('read', { file_path: 'a.txt' })] };

describe('a reply that ends', () => {
  test.each([
    ['chat', 'network_error'],
    ['chat', 'error'],
    ['chat', 'function_call_filter: MALFORMED_FUNCTION_CALL'],
    ['messages', 'schema_enforcement_failed'],
    ['responses', 'server_error'],
  ])('on %s with %s is asked for again', async (api, stop) => {
    const world = await createWorld({ api, script: [{ text: 'Half', stop }, 'Whole.'] });
    expect((await world.send()).text).toBe('Whole.');
    expect(world.payloads('model_retry')[0].reason).toContain(stop);
  });

  test("with `stop` over the upstream server's fault is asked for again", async () => {
    const choice = {
      delta: { content: 'Half' },
      finish_reason: 'stop',
      native_finish_reason: 'MALFORMED_FUNCTION_CALL',
    };
    const world = await createWorld({ script: [events({ choices: [choice] }), 'Whole.'] });
    expect((await world.send()).text).toBe('Whole.');
  });

  test.each(WIRES)('on %s for a reason that is not known fails, and names it', async (api) => {
    const world = await createWorld({ api, script: () => ({ text: 'Half', stop: 'moon_phase' }) });
    await expect(world.send()).rejects.toThrow('"moon_phase"');
    expect(world.model.requests).toHaveLength(1);
  });

  test.each(['sensitive', 'SAFETY'])('with %s is a refusal', async (stop) => {
    const world = await createWorld({ script: [{ text: 'Half', stop }] });
    await expect(world.send()).rejects.toThrow('refused');
  });

  test.each(['chat', 'messages'])('on %s at the end of the window is followed by compaction', async (api) => {
    const full = { text: 'Half', stop: 'model_context_window_exceeded' };
    const script = [readA, full, ({ body }) => (body.tools?.length ? 'Whole.' : 'Summary.'), 'Whole.'];
    const world = await createWorld({ api, script, files: { 'a.txt': 'a long line\n'.repeat(900) } });
    expect((await world.send()).text).toBe('Whole.');
    expect(world.model.requests.at(-1).raw.length).toBeLessThan(world.model.requests[1].raw.length - 5000);
  });

  test('with nothing is asked for again, twice at most', async () => {
    const once = await createWorld({ files, script: [readA, { text: ' \n' }, 'Alpha.'] });
    expect((await once.send()).text).toBe('Alpha.');
    const always = await createWorld({ script: () => ({ text: '' }) });
    await expect(always.send()).rejects.toThrow('empty reply, 3 times');
  });

  test('at the cap while still thinking is started again only once', async () => {
    const world = await createWorld({ script: () => events(chunk({ reasoning_content: 'Hm' }), chunk({}, 'length')) });
    await expect(world.send()).rejects.toThrow('whole output limit on thinking');
    expect(world.model.requests).toHaveLength(2);
  });
});

test.each([
  ['prompt too long; exceeded max context length by 500 tokens', undefined],
  ['the input length exceeds the context length', undefined],
  ['{"error":{"code":"1261","message":"Prompt exceeds max length"}}', undefined],
  ['{"error":{"code":"1261","message":"Prompt 超长"}}', undefined],
  ['The number of tokens to keep from the initial prompt is greater than the context length', undefined],
  [
    'Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens',
    4096,
  ],
  ['Your request exceeded model token limit: 262144 (requested: 291351)', 262_144],
  ['<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 204800]', 204_800],
  ["The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
  ['`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 9000 `inputs` tokens', 8193],
  ['{"message":"Input is too long for requested model."}', undefined],
  ['input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000', 200_000],
  ['Prompt contains 40000 tokens, too large for model with 32768 maximum context length', 32_768],
])('%s is an overflow', (body, contextLimit) => {
  expect(serverFailure(400, body)).toMatchObject({ kind: 'overflow', contextLimit });
});

test.each([
  [503, 'No provisioned capacity is free', 'transient'],
  [503, 'The image of the container is being pulled', 'transient'],
  [404, 'The model llama-vision does not exist', 'rejected'],
  [400, 'llama3.2-vision does not support tools', 'rejected'],
  [500, 'image input is not supported', 'image'],
  [500, 'Conversation roles must alternate user/assistant', 'rejected'],
])('%i %s is %s', (status, body, kind) => {
  expect(serverFailure(status, body).kind).toBe(kind);
});

test("a router's error shows the upstream server's words", () => {
  const raw = JSON.stringify({ error: { message: 'tools.0: bad name' } });
  const body = JSON.stringify({ error: { message: 'Provider returned error', metadata: { raw } } });
  expect(serverFailure(400, body).message).toBe('HTTP 400: Provider returned error: tools.0: bad name');
});

test('a 404 for an image leaves a note in its place', async () => {
  const refuse = ({ raw }) =>
    raw.includes('base64') ? failure(404, 'No endpoints found that support image input') : 'Fine.';
  const script = [{ calls: [call('read', { file_path: 'a.png' })] }, refuse, refuse];
  const world = await createWorld({ files: { 'a.png': png(2, 2) }, script });
  expect((await world.send()).text).toBe('Fine.');
});
