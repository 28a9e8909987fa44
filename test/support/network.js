import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { call } from './model.js';
import { createWorld } from './world.js';

export const bash = (command, extra) => call('bash', { command, ...extra });

/** A client that knows nothing of proxies. It prints what the server says. */
export const tcp = (host, port) => `node -e "net.connect(${port}, '${host}').pipe(process.stdout)"`;

export const greeter = () => createServer((socket) => socket.on('error', () => {}).end('hello'));

export async function serve(server, port, address) {
  await once(server.listen(port, address), 'listening');
  onTestFinished(() => new Promise((done) => server.close(done).closeAllConnections?.()));
}

/** A certificate for example.com, saved in the workspace as `cert`. */
export function certify(world) {
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ../key -out cert -subj /CN=example.com';
  execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=DNS:example.com'], {
    cwd: world.workspace,
    stdio: 'ignore',
  });
  return { key: readFileSync(world.path('../key')), cert: readFileSync(world.path('cert')) };
}

/** Runs calls in a session with a user, who gives `answer(request)`: `true`, `false`, or `'always'`. */
export async function chat(calls, answer, { mode = 'accept', prepare, ...options } = {}) {
  const world = await createWorld({ script: [{ calls }], ...options });
  await prepare?.(world);
  const session = await world.session({ mode, confirmationPolicy: { enabled: true } });
  session.subscribe(async ({ type, payload }) => {
    if (type !== 'confirmation_required') return;
    const given = await answer(payload);
    session.confirmToolUse(payload.tool_id, Boolean(given), undefined, given === 'always' ? 'project' : undefined);
  });
  await session.send('go');
  return { world, results: world.results(), questions: world.payloads('confirmation_required') };
}
