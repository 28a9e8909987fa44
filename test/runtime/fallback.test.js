import { describe, expect, onTestFinished, test } from 'vitest';
import { call, chunk, events, failure, startModel } from '../support/model.js';
import { createWorld, KEY, until } from '../support/world.js';

const wait = (seconds) => failure(429, 'Slow down', { 'retry-after': String(seconds) });
const down = failure(503, 'Overloaded', { 'retry-after': '0' });

/** The chosen model speaks Messages, and its fallback Chat Completions. */
async function withFallback(script, spareScript, { list = '"spare/s"', ...options } = {}) {
  const spare = await startModel(spareScript);
  onTestFinished(spare.close);
  const config = `fallback_models = [${list}]\nproviders "spare" { base_url = "${spare.url}" }`;
  return Object.assign(await createWorld({ api: 'messages', script, config, ...options }), { spare });
}
const notices = (world) => world.payloads('notice').map(({ message }) => message);

describe('fallback_models', () => {
  test('take over in mid-task, aloud, and the next prompt goes to the chosen model', async () => {
    const thinking = [{ type: 'thinking', thinking: 'private', signature: 'SIGNED' }];
    const script = [{ thinking, calls: [call('read', { file_path: 'a' })] }, wait(600), 'Back.'];
    const spareScript = [{ calls: [call('read', { file_path: 'a' }, 'again')] }, 'Spare.'];
    const world = await withFallback(script, spareScript, { files: { a: 'alpha' } });
    const session = await world.session();
    expect((await session.send('go')).text).toBe('Spare.');
    expect(world.spare.requests[0].results).toEqual(['1\talpha']);
    expect(JSON.stringify(world.spare.requests.map(({ raw, headers }) => [raw, headers]))).not.toMatch(
      new RegExp(`SIGNED|${KEY}`),
    );
    expect((await session.send('more')).text).toBe('Back.');
    expect(world.payloads('model_changed')).toMatchObject([
      { model: 'spare/s', reason: 'test/m: HTTP 429: Slow down' },
      { model: 'test/m' },
    ]);
    expect(notices(world)).toEqual([expect.stringMatching(/^Switching to spare\/s/), 'Switching back to test/m.']);
  });

  test.each([
    ['an outage', down, 3],
    ['an empty account', failure(402, 'No credit'), 1],
    ['a stream that breaks', events(chunk({})), 3],
  ])('answer after %s', async (_, reply, tries) => {
    const world = await withFallback(() => reply, ['Spare.']);
    expect((await world.send()).text).toBe('Spare.');
    expect(world.model.requests).toHaveLength(tries);
  });

  test('do not hide a wrong key', async () => {
    const world = await withFallback(() => failure(401, 'Bad key'));
    await expect(world.send()).rejects.toThrow('Bad key');
    expect(world.spare.requests).toEqual([]);
  });

  test('that cannot be used are named, and the chosen model is tried again', async () => {
    const world = await withFallback([down, down, down, down, 'Up.'], () => failure(401, 'Bad key'), {
      list: '"nowhere/x", "test/m", "spare/s"',
    });
    expect((await world.send()).text).toBe('Up.');
    expect(notices(world).join('\n')).toMatch(/nowhere\/x is skipped.*to spare\/s.*to test\/m.*Bad key/s);
  });

  test('that all fail are all in the error', async () => {
    const world = await withFallback(
      () => failure(402, 'No credit'),
      () => failure(404, 'No such model'),
    );
    await expect(world.send()).rejects.toThrow(/test\/m.*No credit\nspare\/s.*No such model/);
  });

  test("are a subagent's too, and the user is told", async () => {
    const task = call('task', { agent: 'explore', description: 'look', prompt: 'Look.' });
    const world = await withFallback([{ calls: [task] }, wait(600), 'Parent.'], ['Child.']);
    expect((await world.send()).text).toBe('Parent.');
    expect(notices(world)).toEqual([expect.stringMatching(/agent explore is switching to spare\/s/)]);
  });
});

describe('a long wait', () => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '95.5s' }];
  const attended = { confirmationPolicy: { enabled: true } };

  test.each([
    ["in Gemini's body", { status: 429, body: [{ error: { message: 'Quota', details } }] }, {}, 95_500],
    ['of hours, with a person there', wait(5 * 3600), attended, 18_000_000],
  ])('%s is announced, and can be ended', async (_, reply, options, delay_ms) => {
    const world = await createWorld({ script: [reply] });
    const session = await world.session(options);
    const outcome = session.send('go').catch((error) => error);
    await until(() => world.payloads('model_retry').length > 0);
    expect(world.payloads('model_retry')).toMatchObject([{ delay_ms }]);
    session.cancel();
    expect((await outcome).code).toBe('CANCELLED');
  });

  test('of hours stops a headless run', async () => {
    const world = await createWorld({ script: [wait(2 * 3600 + 1)] });
    expect((await world.send().catch((error) => error)).explanation).toMatch(/2 hours.*fallback_models/);
  });
});

describe('a server that speaks only one of Chat Completions and Responses', () => {
  const only = (path, refusal) => (request) => (request.url.endsWith(path) ? 'Hello.' : refusal);
  const paths = (world) => world.model.requests.map(({ url }) => url.split('/').at(-1));
  const gateway = { config: 'providers "gateway" { base_url = "$URL" }' };

  test('is tried in the other after a bare 404, from then on', async () => {
    const world = await createWorld({ script: only('responses', failure(404, 'Not Found')), ...gateway });
    const session = await world.session({ model: 'gateway/m' });
    await session.send('one');
    await session.send('two');
    expect(paths(world)).toEqual(['completions', 'responses', 'responses']);
    expect(notices(world)).toEqual([expect.stringContaining('"responses" is used')]);
  });

  test.each([
    ['chat', 'responses', 'Tools with reasoning_effort are not supported here. Please use /v1/responses instead.'],
    ['responses', 'completions', 'The requested operation is unsupported.'],
  ])('is believed when it refuses %s in words', async (api, path, words) => {
    const world = await createWorld({ api, id: 'gpt-5.5', script: only(path, failure(400, words)) });
    expect((await world.send()).text).toBe('Hello.');
    expect(world.model.requests).toHaveLength(2);
  });

  test('goes on with a session that it began in the other protocol', async () => {
    const thinking = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SEALED' };
    const script = ({ url }) => (url.endsWith('responses') ? { thinking, text: 'Hello.' } : failure(404, 'Not Found'));
    const world = await createWorld({ script, ...gateway });
    const session = await world.session({ model: 'gateway/m' });
    await session.send('one');
    await session.setModel('gateway/m');
    await session.send('two');
    expect(world.payloads('model_retry')).toEqual([]);
    expect(world.model.requests.at(-1).raw).toContain('SEALED');
  });

  test('has the other named, if the config chose this one', async () => {
    const world = await createWorld({ api: 'responses', script: () => failure(404, 'Not Found') });
    expect((await world.send().catch((error) => error)).suggestion).toContain('api = "chat"');
  });

  test('is not asked for ever if it speaks neither', async () => {
    const world = await createWorld({ script: () => failure(404, 'Not Found'), ...gateway });
    await expect(world.send('go', { model: 'gateway/m' })).rejects.toThrow('HTTP 404');
    expect(paths(world)).toEqual(['completions', 'responses', 'completions']);
  });
});
