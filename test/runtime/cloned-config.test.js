import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { discoverConfig, listModels, tryModel } from '../../src/runtime/index.ts';
import { createWorld } from '../support/world.js';

test('a cloned config still keeps its key out of errors', async () => {
  const key = 'plain-words-for-a-key';
  const server = createServer((_, response) =>
    response.writeHead(400).end(JSON.stringify({ error: { message: `refused ${key}` } })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `http://127.0.0.1:${server.address().port}/v1`;
  const world = await createWorld({ config: `providers "echo" {\n base_url = "${address}"\n api_key = "${key}"\n}` });
  const config = structuredClone(await discoverConfig({ cwd: world.path('.'), env: world.env }));
  for (const error of [
    (await listModels(config, 'echo')).error,
    await tryModel(config, 'echo/m', new AbortController().signal),
  ]) {
    expect(error).toContain('refused');
    expect(error).not.toContain(key);
  }
});
