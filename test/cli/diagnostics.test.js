// Faults come from outside the product: a preloaded script breaks Node's own functions under the built command.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hideFromDiagnostics, redactDiagnostics } from '../../src/runtime/base/diagnostics/redact.ts';
import { formatError } from '../../src/runtime/base/diagnostics/stack.ts';
import { A3sError, redactError } from '../../src/runtime/base/errors.ts';
import { openBridge } from '../support/bridge.js';
import { startEditor } from '../support/editor.js';
import { call, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, KEY, ROOT, until } from '../support/world.js';

/** None of the first five has a shape that would give it away. */
const SECRETS = {
  header: 'tenant-plum-orchard',
  serverVariable: 'quiet walnut river',
  variable: 'amber-heron-lake',
  dotenv: 'velvet-otter-hill',
  urlPassword: 'maple7',
  query: 'sig=slate',
  unknownToken: 'ghp_Zx81kLmQ02vBn7TyUe45RwPa9sDf3GhJc6Xo',
  key: KEY,
  encodedKey: Buffer.from(KEY).toString('base64'),
};
const { urlPassword, query, ...bare } = SECRETS;
const LEAK = `${Object.values(bare).join(' , ')} , https://me:${urlPassword}@db.test/x?${query}`;

const FAULTS = `
  const fs = require('fs');
  const fault = () => new TypeError('boom ' + ${JSON.stringify(LEAK)}, { cause: new Error('root ' + ${JSON.stringify(LEAK)}) });
  const { renameSync } = fs;
  fs.renameSync = (from, to) => {
    if (String(to).endsWith('cursed.txt')) throw fault();
    return renameSync(from, to);
  };
  const { stringify } = JSON;
  JSON.stringify = (value, ...rest) => {
    if (value?.type === 'message' && value.message?.role === 'assistant' && stringify(value).includes('CURSED')) throw fault();
    return stringify(value, ...rest);
  };
  process.on('SIGUSR2', () => { throw fault(); });`;

const READ_DOTENV = { calls: [call('read', { file_path: '.env' })] };
const CURSED_WRITE = { calls: [call('write', { file_path: 'cursed.txt', content: 'x' })] };

async function faultyWorld(script) {
  const world = await createWorld({
    script,
    files: { '.env': `DB_PASSWORD=${SECRETS.dotenv}\n`, '../faults.cjs': FAULTS },
    modelConfig: `headers = { "X-Tenant" = "${SECRETS.header}" }`,
    config: `mcp_servers "off" { command = "x" args = ["--pin", "4-8-15-16"] enabled = false env = { V = "${SECRETS.serverVariable}" } }`,
    env: { DEPLOY_TOKEN: SECRETS.variable },
  });
  world.env.NODE_OPTIONS = `-r ${join(world.base, 'faults.cjs')}`;
  return world;
}

const folderOf = (world) => join(world.home, '.a3s/state/logs');

/** Reads the file whose path `output` gives. It has to be private, and free of secrets. */
function readNamed(output, kind) {
  const [path] = new RegExp(String.raw`/\S+/logs/${kind}-\S+\.log`).exec(output) ?? [];
  expect(path, output).toBeDefined();
  expect([statSync(path).mode & 0o777, statSync(join(path, '..')).mode & 0o777]).toEqual([0o600, 0o700]);
  const text = readFileSync(path, 'utf8');
  for (const secret of Object.values(SECRETS)) expect(text).not.toContain(secret);
  return text;
}

function expectCrashReport(output, code) {
  const report = readNamed(output, 'crash');
  expect(report).toMatch(/^a3s \d.*TypeError: boom \[redacted\].*Caused by: Error: root \[redacted\]/s);
  const [, file, line] = /\b(src\/\S+\.ts):(\d+)/.exec(report);
  expect(readFileSync(join(ROOT, file), 'utf8').split('\n')[line - 1]).toContain(code);
}

describe('an internal error leaves a report, and its path is shown', () => {
  test('in a tool call, where the run goes on and the model is not told the path', async () => {
    const world = await faultyWorld([READ_DOTENV, CURSED_WRITE, 'Done.']);
    const { code, stderr } = await world.exec('--mode', 'auto', 'go');
    expect(code).toBe(0);
    expectCrashReport(stderr, 'renameSync');
    expect(world.model.requests.at(-1).raw).not.toContain('crash-');
  });

  test('in a subagent', async () => {
    const task = { calls: [call('task', { agent: 'explore', description: 'look', prompt: 'look' })] };
    const world = await faultyWorld([READ_DOTENV, task, 'CURSED', 'Done.']);
    expectCrashReport((await world.exec('--mode', 'auto', 'go')).stderr, 'stringify');
  });

  test('in a headless run, once', async () => {
    const world = await faultyWorld([READ_DOTENV, 'CURSED']);
    const { code, stdout } = await world.exec('--json', 'go');
    expect(code).toBe(1);
    expectCrashReport(JSON.parse(stdout).error.suggestion, 'stringify');
    expect(readdirSync(folderOf(world))).toHaveLength(1);
  });

  test('when it is uncaught', async () => {
    const world = await faultyWorld([READ_DOTENV, () => new Promise(() => {})]);
    const { child, finished } = world.start(['code', 'exec', 'go']);
    await until(() => world.model.requests.length === 2);
    child.kill('SIGUSR2');
    const { code, stderr } = await finished;
    expect(code).toBe(1);
    expect(readNamed(stderr, 'crash')).toContain('faults.cjs');
  });

  test('in the chat', async () => {
    const world = await faultyWorld([READ_DOTENV, 'CURSED']);
    const terminal = world.terminal(['code'], { cols: 250 });
    await terminal.enter('go');
    await terminal.sees(/crash-\S+\.log/);
    expectCrashReport(terminal.text(), 'stringify');
  });

  test('to an editor', async () => {
    const world = await faultyWorld([READ_DOTENV, 'CURSED']);
    const editor = startEditor({ cwd: world.workspace, env: world.env });
    await editor.initialized;
    await editor.open();
    const { message } = await editor.prompt().catch((error) => error);
    await editor.quit();
    expectCrashReport(message, 'stringify');
  });

  test('over the bridge, as is the debug log of A3S_DEBUG', async () => {
    const world = await faultyWorld([READ_DOTENV, 'CURSED']);
    world.env.A3S_DEBUG = '1';
    const bridge = openBridge(world);
    const id = bridge.send('session_stream', { ...(await bridge.session()), prompt: 'go' });
    await bridge.response(id);
    const payload = (type) => bridge.events(id).find((event) => event.type === type).payload;
    expectCrashReport(payload('error').suggestion, 'stringify');
    expect(readNamed(payload('notice').message, 'debug')).toContain('TypeError: boom');
  });
});

test('an expected failure leaves nothing, and old reports are pruned', async () => {
  const world = await faultyWorld([{ calls: [call('read', { file_path: 'missing' })] }, failure(400, 'no'), 'CURSED']);
  expect((await world.exec('go')).code).toBe(1);
  expect(existsSync(folderOf(world))).toBe(false);
  for (let n = 0; n < 30; n++) world.write(join(folderOf(world), `crash-${n}.log`), '');
  const { stderr } = await world.exec('go');
  expect(readdirSync(folderOf(world))).toHaveLength(20);
  expect(existsSync(/\S+\.log/.exec(stderr)[0])).toBe(true);
});

test('a state folder that takes no report hides neither the error nor the answer', async () => {
  const world = await faultyWorld(['CURSED', 'Fine.']);
  world.write(folderOf(world), 'a file');
  expect(await world.exec('go')).toMatchObject({ code: 1, stderr: expect.stringMatching(/^a3s: boom [^\n]*\n$/) });
  expect(await world.exec('--debug', 'go')).toMatchObject({
    stdout: 'Fine.\n',
    stderr: expect.stringContaining('No debug log can be written'),
  });
});

test('--debug logs requests, retries, decisions and calls, and doctor --report gathers it all', async () => {
  const denied = { calls: [call('read', { file_path: 'private/plan' })] };
  const world = await faultyWorld([READ_DOTENV, failure(500, LEAK), denied, CURSED_WRITE, 'Done.']);
  world.write('private/plan', '');
  const { stderr } = await world.exec('--debug', '--mode', 'auto', '--deny', 'read(private/**)', 'my own words');
  const log = readNamed(stderr, 'debug');
  for (const entry of [
    /model\.end model="test\/m" .* ms=\d+ stop=/,
    /model\.retry attempt=1/,
    /permission id=\S+ access="read" decision="deny"/,
    /tool\.end name="read" id=\S+ ms=\d+/,
    /run\.end .* ms=\d+/,
  ])
    expect(log).toMatch(entry);

  const report = readNamed((await world.run(['doctor', '--report'])).stdout, 'doctor');
  expect(report).toMatch(/## Checks\nok +node.*providers "test".*## crash-.*src\/runtime.*## debug-.*model\.retry/s);
  expect(report).not.toMatch(/my own words|4-8-15-16/);
});

describeWith('bubblewrap', 'the logs', () => {
  test("are hidden from the agent's tools and commands", async () => {
    const world = await createWorld();
    const look = () => {
      const path = join(folderOf(world), readdirSync(folderOf(world))[0]);
      return { calls: [call('bash', { command: `cat ${path}` }), call('read', { file_path: path })] };
    };
    world.model.script = (_, n) => (n === 0 ? look() : 'Done.');
    const { stderr } = await world.exec('--debug', '--mode', 'auto', '--add-dir', world.home, 'go');
    expect(readNamed(stderr, 'debug')).toContain('command.start');
    expect(world.results()).toEqual(Array(2).fill(expect.not.stringContaining('command.start')));
  });
});

describe('an error', () => {
  test('keeps its stack and its cause as an A3sError', () => {
    const original = new TypeError('x');
    const error = A3sError.from(original);
    expect(error.cause).toBe(original);
    expect(error.stack.split('\n').slice(1)).toEqual(original.stack.split('\n').slice(1));
  });

  test('keeps both when it is redacted, but for a cause with a secret, which is copied', () => {
    const redact = (text) => text.replaceAll(KEY, '***');
    const clean = new Error('clean');
    const error = redactError(A3sError.from(Object.assign(new Error(KEY, { cause: clean }), { header: KEY })), redact);
    expect(inspect(error, { depth: null })).not.toContain(KEY);
    expect(error.stack).toContain('diagnostics.test.js');
    expect(error.cause.cause).toBe(clean);
  });

  test('is formatted whatever was thrown, and though its causes form a ring', () => {
    const ring = new Error('ring');
    ring.cause = new AggregateError([ring, 'text'], 'many');
    expect(formatError(ring).match(/^\S.*/gm)).toEqual([
      'Error: ring',
      'Caused by: AggregateError: many',
      'Caused by: text',
    ]);
    fc.assert(
      fc.property(fc.anything({ withNullPrototype: true }), (thrown) => typeof formatError(thrown) === 'string'),
    );
  });

  test('loses a known secret wherever it stands, and the piece that JSON.parse quotes', () => {
    hideFromDiagnostics(['fig "tree" 9']);
    const forms = fc.constantFrom('fig "tree" 9', 'fig \\"tree\\" 9', 'fig%20%22tree%22%209');
    fc.assert(
      fc.property(fc.string(), forms, fc.string(), (a, form, b) => !redactDiagnostics(a + form + b).includes(form)),
    );
    expect(redactDiagnostics(`Unexpected token 'p', "{"k": plumcake"... is not valid JSON`)).not.toContain('plum');
  });
});
