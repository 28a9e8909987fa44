import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { png } from '../support/images.js';
import { call, chunk, events, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { A3S, createWorld, KEY, uniqueSleep, until } from '../support/world.js';

const write = (content = 'new') => ({ calls: [call('write', { file_path: 'f', content })] });
const lastPrompt = (world) => world.model.requests.at(-1).steps.at(-1).text;
const never = () => new Promise(() => {});

describe('output', () => {
  test('human: only the answer is on stdout, as plain text and once', async () => {
    const script = [
      { text: 'Looking.', calls: [call('read', { file_path: 'f' })] },
      events(chunk({ content: 'Half' })),
      'The \x1b]0;title\x07\x1b[2Janswer.',
    ];
    const world = await createWorld({ script, files: { f: 'x' } });
    expect(await world.exec('go')).toEqual({
      code: 0,
      stdout: 'The answer.\n',
      stderr: expect.stringMatching(/^Looking.\n• read f\n.*retry 1 of 6\n$/),
    });
  });

  test('json: one envelope', async () => {
    const world = await createWorld({ script: [write(), { text: 'Written.', usage: { input: 7, output: 3 } }] });
    const { code, stdout } = await world.exec('--mode', 'auto', '--output', 'json', 'go');
    const data = {
      text: 'Written.',
      usage: expect.objectContaining({ completion_tokens: 13 }),
      sessionId: expect.any(String),
      verification: expect.objectContaining({ status: 'unverified', checks: [], changed_files: ['f'] }),
    };
    expect([code, JSON.parse(stdout)]).toEqual([
      0,
      { schemaVersion: 1, command: 'code.exec', ok: true, data, warnings: [] },
    ]);
  });

  test('jsonl: numbered events, then the result', async () => {
    const lines = (await (await createWorld()).run(['--output', 'jsonl', 'code', 'exec', 'go'])).stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.map(({ sequence }) => sequence)).toEqual(lines.map((_, n) => n + 1));
    expect(lines[0]).toMatchObject({
      schemaVersion: 1,
      command: 'code.exec',
      type: 'event',
      event: { version: 1, type: 'agent_start' },
    });
    expect(lines.at(-1)).toMatchObject({
      type: 'result',
      ok: true,
      data: { text: 'Done.', verification: { status: 'unchanged' } },
    });
  });

  test('a large answer arrives whole through a pipe, and a closed pipe is no error', async () => {
    const text = 'x'.repeat(2_000_000);
    const world = await createWorld({ script: () => events(chunk({ content: text }, 'stop')) });
    const piped = (reader) =>
      world.run(['code', 'exec', 'go'], {
        command: ['bash', '-c', `set -o pipefail; "$@" | ${reader}`, 'bash', process.execPath, A3S],
      });
    expect((await piped('(sleep 0.5; wc -c)')).stdout.trim()).toBe('2000001');
    expect(await piped('head -c 1')).toEqual({ code: 0, stdout: 'x', stderr: '' });
  });

  test.runIf(existsSync('/dev/full')).each(['human', 'json', 'jsonl'])(
    '%s that cannot be written fails',
    async (shape) => {
      const world = await createWorld();
      const command = ['bash', '-c', '"$@" > /dev/full', 'bash', process.execPath, A3S];
      const { code, stderr } = await world.run(['code', 'exec', '--output', shape, 'go'], { command });
      expect(stderr).toContain('The output could not be written: ENOSPC');
      expect(code).toBe(1);
    },
  );

  test('a run that is left with nothing to wait for fails', async () => {
    // With its sockets unreferenced, the event loop empties while the model thinks.
    const preload =
      "require('net').Socket.prototype.ref = function () { return this; };" +
      "require('diagnostics_channel').subscribe('net.client.socket', ({ socket }) => socket.on('connect', socket.unref));" +
      'const { setTimeout } = globalThis; globalThis.setTimeout = (...args) => setTimeout(...args).unref();';
    const world = await createWorld({ script: never, files: { 'preload.cjs': preload } });
    const command = [process.execPath, '--require', './preload.cjs', A3S];
    const { code, stdout } = await world.run(['code', 'exec', '--json', 'go'], { command });
    expect(JSON.parse(stdout).error.message).toContain('the work is unfinished');
    expect(code).toBe(1);
  });
});

describe('the prompt', () => {
  test.each([
    ['stdin', [], '\ufeffpiped\r\n', /\n\npiped$/],
    ['an argument and stdin', ['review'], 'a diff', /\n\nreview\n\na diff$/],
    ['an argument, when stdin stays open and silent', ['alone'], 'never', /\n\nalone$/],
    ['a file', ['--prompt-file', 'p'], undefined, /\n\nfrom a file$/],
  ])('comes from %s', async (_, args, input, expected) => {
    const world = await createWorld({ files: { p: 'from a file\n' } });
    expect((await world.run(['code', 'exec', ...args], { input })).code).toBe(0);
    expect(lastPrompt(world)).toMatch(expected);
  });

  test('can carry images', async () => {
    const world = await createWorld({ files: { 'a.png': png(1, 1), 'b.png': png(2, 2) } });
    await world.exec('-i', 'a.png,b.png', '--image', 'a.png', 'look');
    expect(world.model.requests[0].raw.match(/data:image\/png;base64/g)).toHaveLength(3);
  });
});

describe('failures', () => {
  test.each([
    [[], 'prompt is empty'],
    [['--mode', 'wild', 'go'], 'Allowed choices'],
    [['--modle', 'x', 'go'], 'Did you mean'],
    [['--prompt-file', 'absent'], 'cannot be read'],
    [['--prompt-file', 'huge'], 'larger than 16 MiB'],
    [['--image', 'a.png', 'go'], 'not a PNG'],
    [['-C', 'absent', 'go'], 'not a folder'],
  ])('%j is a usage error', async (args, message) => {
    const world = await createWorld({
      files: { 'a.png': 'text', huge: args.includes('huge') ? 'x'.repeat(17 << 20) : '' },
    });
    const { code, stdout } = await world.exec('--json', ...args);
    expect([code, JSON.parse(stdout)]).toMatchObject([
      2,
      { command: 'code.exec', ok: false, error: { code: 'usage.invalid', message: expect.stringContaining(message) } },
    ]);
  });

  test.each([
    [
      'a wrong key',
      (world) => (world.model.script = [failure(401, 'Invalid key')]),
      /^a3s: test\/m: HTTP 401: Invalid key\nCheck the api_key.*\n$/,
    ],
    [
      'a dead server',
      (world) => world.model.close(),
      /^a3s: test\/m: connection refused \(http:.*\nCheck that the server is running.*\n$/,
    ],
    [
      'a broken config',
      (world) => world.write(world.configPath, 'a = "'),
      /^a3s: .*config.acl:1:5: this string is never closed\n.*\n$/,
    ],
    [
      'no model',
      (world) => world.write(world.configPath, ''),
      /^a3s: No model is set up.\nSet one of ANTHROPIC_API_KEY.*\n.*\n.*config init.*\n$/,
    ],
    [
      'having nowhere to keep a session',
      (world) => world.sh('touch .a3s && mkdir ~/.a3s/state && touch ~/.a3s/state/sessions'),
      /^a3s: The session could not be saved: ENOTDIR.*\n.*\n$/,
    ],
  ])('%s gives one clear message', async (_, spoil, stderr) => {
    const world = await createWorld();
    spoil(world);
    expect(await world.exec('-q', 'go')).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(stderr) });
  });

  test('a call that needs approval stops the run', async () => {
    const world = await createWorld({ script: [write()] });
    const { code, stdout } = await world.exec('--json', 'go');
    expect([code, JSON.parse(stdout).error.code, world.exists('f'), world.model.requests.length]).toEqual([
      1,
      'approval.required',
      false,
      1,
    ]);
  });

  test('a limit is an incomplete run', async () => {
    const world = await createWorld({ script: [write()], config: 'max_tool_rounds = 1' });
    expect(JSON.parse((await world.exec('--json', '--mode', 'auto', 'go')).stdout).error.code).toBe(
      'code.exec.incomplete',
    );
  });

  test('Ctrl+C cancels with 130', async () => {
    const world = await createWorld({ script: never });
    const { child, finished } = world.start(['code', 'exec', '--json', 'go']);
    await until(() => world.model.requests.length > 0);
    child.kill('SIGINT');
    const { code, stdout } = await finished;
    expect([code, JSON.parse(stdout).error.code]).toEqual([130, 'operation.cancelled']);
  });

  test('the chat without a terminal points to exec', async () => {
    expect(await (await createWorld()).run([])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('a3s code exec'),
    });
  });
});

describeWith('bubblewrap', '--verify', () => {
  const verify = async (world) =>
    JSON.parse(
      (await world.exec('--json', '--mode', 'auto', '--verify', 'true', '--verify', 'grep good f', 'go')).stdout,
    );

  test('sends a failure back to the model, and is verified once the checks pass', async () => {
    const world = await createWorld({ script: [write('bad'), 'All tests pass!', write('good'), 'Now.'] });
    expect((await verify(world)).data.verification).toMatchObject({
      status: 'verified',
      checks: [
        { command: 'true', exit_code: 0 },
        { command: 'grep good f', exit_code: 0 },
      ],
    });
    expect(world.model.requests[2].steps.at(-1).text).toContain('$ grep good f');
  });

  test("does not take the model's word", async () => {
    const world = await createWorld({ script: () => 'All tests pass!' });
    expect((await verify(world)).error).toMatchObject({
      code: 'code.exec.incomplete',
      details: { verification: { status: 'failed' } },
    });
    expect(world.model.requests).toHaveLength(4);
  });
});

describe('sessions', () => {
  test('are private, ignored by git, free of keys, and go on with --resume in their mode', async () => {
    const world = await createWorld({ script: ['One.', write()] });
    const git = (...args) => execFileSync('git', args, { cwd: world.workspace, env: world.env, encoding: 'utf8' });
    git('init', '-q');
    const { sessionId } = JSON.parse((await world.exec('--json', '--mode', 'auto', `first ${KEY}`)).stdout).data;
    expect(git('status', '--porcelain')).toBe('');
    for (const path of [...world.sessionFiles(), world.path(`.a3s/tui/session-state/v1/${sessionId}.json`)]) {
      expect([statSync(path).mode & 0o777, readFileSync(path, 'utf8').includes(KEY)]).toEqual([0o600, false]);
    }
    await world.exec('--resume', sessionId.slice(0, 8), 'second');
    expect(world.model.requests[1].raw).toMatch(/first.*One\..*second/);
    expect(world.read('f')).toBe('new');
    expect((await world.exec('--resume', 'nope', 'x')).stderr).toContain(sessionId);
  });

  test('keep a prompt that a wrong key left unanswered', async () => {
    const world = await createWorld({ script: [failure(401, 'Invalid key')] });
    await world.exec('the task');
    await world.exec('--resume', 'last', 'go on');
    expect(lastPrompt(world)).toMatch(/the task\n\ngo on$/);
  });

  test('that a repository ships cannot pick the mode', async () => {
    const world = await createWorld({ script: ['One.', write()] });
    await world.exec('first');
    const [name] = readdirSync(world.path('.a3s/tui/session-state/v1'));
    world.write(`.a3s/tui/session-state/v1/${name}`, '{"version":1,"mode":"auto"}\n');
    world.sh('rm -r ~/.a3s/state/sessions');
    expect(await world.exec('--resume', 'last', 'second')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not restored.*needs approval/s),
    });
  });

  test('keep their credential source when another key appears', async () => {
    const world = await createWorld();
    world.write(world.configPath, '');
    Object.assign(world.env, { OPENAI_API_KEY: 'first', OPENAI_BASE_URL: world.model.url });
    await world.exec('one');
    Object.assign(world.env, { ANTHROPIC_API_KEY: 'second', ANTHROPIC_BASE_URL: world.model.url });
    await world.exec('--resume', 'last', 'two');
    expect(world.model.requests.map(({ url, headers }) => `${url} ${headers.authorization}`)).toEqual(
      Array(2).fill('/v1/responses Bearer first'),
    );
  });

  test('have one writer, and resume at once after kill -9 with the open call marked interrupted', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({
      script: [{ calls: [call('bash', { command: `echo ran >> log; ${sleep.command}` })] }],
    });
    const { child } = world.start(['code', 'exec', '--mode', 'auto', '--sandbox', 'off', 'go']);
    await until(sleep.isRunning);
    expect((await world.exec('--resume', 'last', 'hi')).stderr).toContain(`open in process ${child.pid}`);
    child.kill('SIGKILL');
    await once(child, 'exit');
    expect((await world.exec('--resume', 'last', 'hi')).code).toBe(0);
    expect([world.results(), world.read('log')]).toEqual([
      [expect.stringMatching(/^Interrupted.*may or may not/)],
      'ran\n',
    ]);
  });

  test('survive kill -9 at one moment after another', async () => {
    const content = (n) => `${n}\n`.repeat(20_000);
    const world = await createWorld({ modelConfig: 'limit { context = 100000000 }' });
    await world.exec('--mode', 'auto', 'start');
    for (let delay = 0; delay < 60; delay += 5) {
      const { child, finished } = world.start(['code', 'exec', '--resume', 'last', 'go']);
      world.model.script = (_, n) => {
        setTimeout(() => child.kill('SIGKILL'), delay);
        return write(content(n));
      };
      expect((await finished).stderr).not.toContain('a3s:');
    }
    world.model.script = () => 'Alive.';
    expect((await world.exec('--resume', 'last', 'hi')).stdout).toBe('Alive.\n');
  });

  test('survive kill -9 in the middle of a write, which leaves the old file whole', async () => {
    const [before, after] = ['old\n'.repeat(100), 'new\n'.repeat(100)];
    const killHalfway = `
      const fs = require('fs');
      const { writeFileSync } = fs;
      fs.writeFileSync = (file, data, ...rest) => {
        const path = typeof file === 'number' ? fs.readlinkSync('/proc/self/fd/' + file) : String(file);
        if (require('path').dirname(path) !== process.cwd()) return writeFileSync(file, data, ...rest);
        writeFileSync(file, data.slice(0, data.length / 2), ...rest);
        process.kill(process.pid, 'SIGKILL');
      };`;
    const turn = [{ calls: [call('read', { file_path: 'f' })] }, write(after)];
    const world = await createWorld({ script: [...turn, ...turn], files: { f: before, '../kill.cjs': killHalfway } });
    const command = [process.execPath, '-r', '../kill.cjs', A3S];
    const { child, finished } = world.start(['code', 'exec', '--mode', 'auto', 'go'], { command });
    await finished;
    expect([child.signalCode, world.read('f')]).toEqual(['SIGKILL', before]);
    expect((await world.exec('--mode', 'auto', '--resume', 'last', 'again')).code).toBe(0);
    expect(world.read('f')).toBe(after);
  });
});

test("a project's config is skipped with a message, unless --trust is given", async () => {
  const world = await createWorld({
    script: () => write(),
    files: { '.a3s/config.acl': 'permissions { allow = ["write"] }' },
  });
  expect((await world.exec('go')).stderr).toMatch(/not trusted.*needs approval/s);
  expect(world.exists('f')).toBe(false);
  await world.exec('--trust', 'go');
  expect(world.exists('f')).toBe(true);
});

test('with no config, a local server is found and named', async () => {
  const world = await createWorld();
  world.write(world.configPath, '');
  world.env.A3S_LOCAL_SERVERS = `ollama=${world.model.url}/v1`;
  expect(await world.exec('go')).toEqual({ code: 0, stdout: 'Done.\n', stderr: 'Using ollama/m (local).\n' });
});
