import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { SandboxProxy } from '../../src/runtime/features/use/sandbox-proxy.ts';

test("the browser's proxy leads only to allowed hosts, and nowhere unless a sandbox has a localhost of its own", async () => {
  const server = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  const bridges = new Set([{ serves: (each) => each === port + 1 }]);
  const access = { bridges, canAsk: () => false, allowedHosts: () => [`localhost:${port}`] };
  const sandbox = new SandboxProxy({ settings: {}, env: {} }, access, false);
  onTestFinished(() => {
    sandbox.close();
    server.close();
  });
  const { proxy } = await (await fetch(`${await sandbox.start()}/${port + 1}`)).json();
  const status = async (host = `127.0.0.1:${port}`) => {
    const [response] = await once(get(proxy, { path: `http://${host}/`, agent: false }), 'response');
    return response.resume().statusCode;
  };
  expect(await status()).toBe(200);
  expect(await status('cdn.invalid')).toBe(403);
  bridges.clear();
  expect(await status()).toBe(403);
});
