import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe } from 'vitest';

/** What scripts/test.mjs found or installed, by name. */
const programs = JSON.parse(process.env.A3S_TEST_PROGRAMS ?? '{}');

/** A suite that needs a real program, or several. scripts/test.mjs names those that are skipped, and fails on them in CI. */
export function describeWith(names, title, body) {
  const paths = [names].flat().map((name) => programs[name]);
  return describe.skipIf(!paths.every(Boolean))(title, () => body(...paths));
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
