import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { startLiteLlm, startLlama } from '../support/model-servers.js';
import { describeWith } from '../support/programs.js';
import { researchWorld } from '../support/research-world.js';
import { createWorld, ROOT, WIRES } from '../support/world.js';

const WINDOW = 8192;

describeWith(['llama-server', 'litellm'], 'a real llama-server', (program, litellm) => {
  let url;
  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'a3s-llama-'));
    const weights = join(folder, 'tiny.gguf');
    execFileSync(process.execPath, [join(ROOT, 'test/support/tiny-model.mjs'), weights]);
    const server = await startLlama(program, weights, WINDOW);
    ({ url } = server);
    return async () => {
      await server.stop();
      rmSync(folder, { recursive: true });
    };
  });

  const files = { 'hello.txt': 'hello\n' };
  const providers = () => WIRES.map((api) => `providers "${api}" { api = ${api} base_url = "${url}/v1" }`).join('\n');
  const answer = { text: 'The file says hello.', toolCallsCount: 1 };

  test.each(WIRES)('completes a tool round on %s, with usage and a cache hit', async (api) => {
    const world = await createWorld({ files, config: providers() });
    expect(await world.send('Read it.', { model: `${api}/tiny` })).toMatchObject(answer);
    expect(world.payloads('tool_end')).toMatchObject([
      { name: 'read', args: { file_path: 'hello.txt' }, output: '1\thello' },
    ]);
    const { usage } = world.payloads('turn_end')[1];
    expect([
      usage.prompt_tokens > usage.cache_read_tokens,
      usage.cache_read_tokens > 0,
      usage.completion_tokens > 0,
    ]).toEqual([true, true, true]);
  });

  test('completes a tool round on each wire through LiteLLM', { timeout: 300_000 }, async ({ onTestFinished }) => {
    const key = 'sk-gateway-of-this-test';
    const gateway = await startLiteLlm(litellm, url, key);
    onTestFinished(gateway.stop);
    for (const api of WIRES) {
      const config = `providers "gateway" { api = ${api} base_url = "${gateway.url}/v1" api_key = "${key}" }`;
      const world = await createWorld({ files, config });
      expect(await world.send('Read it.', { model: 'gateway/local' }), api).toMatchObject(answer);
      expect(world.payloads('model_retry'), api).toEqual([]);
      expect(world.payloads('turn_end')[1].usage.prompt_tokens, api).toBeGreaterThan(0);
    }
  });

  test('takes one session across all three wires', async () => {
    const session = await (await createWorld({ files, config: providers() })).session();
    for (const api of [...WIRES, 'chat']) {
      await session.setModel(`${api}/tiny`);
      expect(await session.send('Again.')).toMatchObject(answer);
    }
  });

  test.each(WIRES)('teaches %s its real window, and the session goes on', async (api) => {
    const world = await createWorld({ files, config: providers(), script: ['many words here '.repeat(2000)] });
    const session = await world.session();
    await session.send('Talk.');
    await session.setModel(`${api}/tiny`);
    expect(await session.send('Read it.')).toMatchObject(answer);
    expect(world.payloads('context_usage').at(-1).window_tokens).toBe(WINDOW);
  });

  test('ends a research run, of which it is not capable, in a Recovery Report', async () => {
    const { world } = await researchWorld({ config: providers() });
    const { code, stdout } = await world.run(['code', 'deepresearch', '--json', '--model', 'chat/tiny', 'cache']);
    expect([code, JSON.parse(stdout).error.details.counts]).toMatchObject([1, { sources: 3, claims: 0 }]);
    expect(world.read('.a3s/research/cache/report.md')).toMatch(/Recovery Report[\s\S]*answer cannot be used/);
  });

  test('is found with no config', async () => {
    const world = await createWorld({ files, env: { A3S_LOCAL_SERVERS: `llamacpp=${url}/v1` } });
    rmSync(world.configPath);
    expect(await world.exec('Read it.')).toMatchObject({
      code: 0,
      stdout: `${answer.text}\n`,
      stderr: expect.stringContaining('Using llamacpp/'),
    });
  });
});
