import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { windowsVariables } from '../../scripts/test-platforms.mjs';
import { Agent } from '../../src/runtime/index.ts';
import { startModel } from './model.js';
import { scratchFolder } from './scratch.js';
import { openTerminal } from './terminal.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const A3S = join(ROOT, 'bin/a3s');
export const KEY = 'sk-test-0123456789abcdef';
export const WIRES = ['chat', 'responses', 'messages'];

export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 10 });

export { scratchFolder };

/** A command line that no other process has, so that a test can tell whether it still runs. */
export function uniqueSleep() {
  const seconds = `60.${process.pid}${Math.floor(Math.random() * 1e6)}`;
  const isIt = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  const isRunning = () =>
    process.platform === 'linux'
      ? readdirSync('/proc').some(isIt)
      : execFileSync('ps', ['-Ao', 'args='], { encoding: 'utf8' }).split('\n').includes(`sleep ${seconds}`);
  return { command: `sleep ${seconds}`, isRunning };
}

/**
 * A real model is never instant, and a fault can hide behind one that is. The pauses repeat for the same SEED and test,
 * and shrink as a conversation grows, so that long ones stay quick.
 */
function seededPauses() {
  const seed = `${process.env.SEED ?? 1} ${expect.getState().currentTestName}`;
  return (n) => Math.round(((createHash('sha256').update(`${seed} ${n}`).digest()[0] / 255) * 100) / (1 + n));
}

/** A home, a workspace and a scripted model of their own, with nothing inherited but PATH. */
export async function createWorld({
  script,
  files = {},
  api = 'chat',
  id = 'm',
  modelConfig = '',
  config = '',
  env: extraEnv,
  base = scratchFolder(),
} = {}) {
  const [home, workspace, temporary] = ['home', 'work', 'tmp'].map((name) => join(base, name));
  for (const folder of [home, workspace, temporary]) mkdirSync(folder);
  const model = await startModel(script, seededPauses());
  onTestFinished(model.close);
  const env = {
    PATH: process.env.PATH,
    ...(process.platform === 'win32' && { ...windowsVariables(), USERPROFILE: home, TEMP: temporary }),
    HOME: home,
    TMPDIR: temporary,
    LANG: 'C.UTF-8',
    A3S_LOCAL_SERVERS: '',
    ...extraEnv,
  };
  const path = (name) => resolve(workspace, name);
  const configPath = join(home, '.a3s/config.acl');

  const world = {
    base,
    home,
    workspace,
    model,
    env,
    path,
    configPath,
    events: [],
    write(name, content) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content);
    },
    read: (name, encoding = 'utf8') => readFileSync(path(name), encoding),
    exists: (name) => existsSync(path(name)),
    /** Runs a command as the user would, outside a3s. */
    sh: (command) =>
      execFileSync('bash', ['-c', command], {
        cwd: workspace,
        env,
        encoding: 'utf8',
        stdio: ['ignore', 'pipe', 'pipe'],
      }),
    initGit: () =>
      world.sh(
        'git init -q && git config user.name test && git config user.email test@localhost && git add -A && git commit -qm start',
      ),
    /** The tool results in the model's latest request. */
    results: () => model.requests.at(-1).results,
    payloads: (type) => world.events.filter((event) => event.type === type).map((event) => event.payload),
    sessionFiles() {
      const folder = path('.a3s/tui/sessions/v1/sessions');
      const names = existsSync(folder) ? readdirSync(folder) : [];
      return names.filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name));
    },

    async agent() {
      const agent = await Agent.create(configPath, { env });
      onTestFinished(() => agent.close());
      return agent;
    },
    async session(options) {
      const session = (await world.agent()).session(workspace, { mode: 'auto', ...options });
      session.subscribe((event) => world.events.push(event));
      return session;
    },
    async send(prompt = 'go', options = {}) {
      return (await world.session(options)).send(prompt);
    },

    start(args, { input, command = [process.execPath, A3S], ...options } = {}) {
      const stdio = [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'];
      const child = spawn(command[0], [...command.slice(1), ...args], { cwd: workspace, env, stdio, ...options });
      onTestFinished(() => child.kill('SIGKILL'));
      child.stdin?.on('error', () => {});
      if (input !== undefined && input !== 'never') child.stdin.end(input);
      const outcome = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
      return { child, finished: outcome.then(([stdout, stderr, [code]]) => ({ stdout, stderr, code })) };
    },
    run: (args, options) => world.start(args, options).finished,
    exec: (...args) => world.run(['code', 'exec', ...args]),
    terminal(args = ['code'], { command = [process.execPath, A3S], ...size } = {}) {
      const terminal = openTerminal([...command, ...args], { cwd: workspace, env, ...size });
      onTestFinished(terminal.close);
      return terminal;
    },
  };

  world.write(
    configPath,
    `default_model = "test/${id}"
providers "test" {
  api = "${api}"
  api_key = "${KEY}"
  base_url = "${model.url}/v1"
  models "${id}" { ${modelConfig} }
}
${config}`.replaceAll('$URL', model.url),
  );
  for (const [name, content] of Object.entries(files)) world.write(name, content);
  return world;
}

/** Has a model make these calls in one reply, and gives the world and what each call returned. */
export async function runCalls(calls, { session, ...options } = {}) {
  const world = await createWorld({ script: [{ calls }], ...options });
  await options.prepare?.(world);
  await world.send('go', session);
  return { world, results: world.results() };
}
