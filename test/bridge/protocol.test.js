import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Decoder } from '../../src/hosts/bridge/decode.ts';
import { parseRequest, readLines } from '../../src/hosts/bridge/frames.ts';
import { fieldsOf, OPERATIONS } from '../../src/hosts/bridge/schema.ts';
import { obedient, openBridge, script } from '../support/bridge.js';
import { call } from '../support/model.js';
import { createWorld, KEY, uniqueSleep, until } from '../support/world.js';

const MIB = 1024 * 1024;

async function start(options) {
  const world = await createWorld({ script: obedient, ...options });
  return { world, bridge: openBridge(world) };
}

describe('frames', () => {
  test('a handshake, a session and a stream', async () => {
    const { bridge } = await start();
    const handshake = await bridge.call('sdk_capabilities');
    expect(handshake).toMatchObject({ protocol_version: 2, event_protocol_version: 1 });
    expect(handshake.operations).toEqual(
      expect.arrayContaining([
        'agent_create',
        'session_create',
        'session_resume',
        'session_cancel',
        'callback_response',
      ]),
    );
    const id = bridge.send('session_stream', { ...(await bridge.session()), prompt: script('你好') });
    expect(await bridge.response(id)).toEqual({ protocol_version: 2, kind: 'response', id, ok: true, result: null });
    expect(bridge.events(id).at(-1)).toMatchObject({ version: 1, type: 'agent_end', payload: { text: '你好' } });
    expect(new Set(bridge.frames.map(({ kind }) => kind))).toEqual(new Set(['response', 'event']));
    expect(JSON.stringify(bridge.frames)).not.toContain(KEY);
  });

  test('a BOM, CRLF, blank lines and a last line with no end are read', async () => {
    const { world } = await start();
    const frame = (id) => JSON.stringify({ protocol_version: 2, id, operation: 'agent_create' });
    const { stdout, code } = await world.run(['bridge'], { input: `\ufeff${frame(1)}\r\n\r\n${frame(2)}` });
    const answers = stdout.trimEnd().split('\n');
    expect([code, answers.map((line) => JSON.parse(line).ok)]).toEqual([0, [true, true]]);
  });

  test.each([
    ['text', 'hello', 'INVALID_REQUEST'],
    ['a list', '[]', 'INVALID_REQUEST'],
    ['no id', '{"protocol_version":2,"operation":"x"}', 'INVALID_REQUEST'],
    ['bytes that are not UTF-8', Buffer.from([0x22, 0xff, 0x22]), 'INVALID_REQUEST'],
    ['another version', '{"protocol_version":3,"id":9,"operation":"x"}', 'PROTOCOL_MISMATCH'],
    ['too many bytes', Buffer.alloc(32 * MIB + 1, 'x'), 'FRAME_TOO_LARGE'],
  ])('a frame of %s is fatal', async (_, line, code) => {
    const { bridge } = await start();
    bridge.child.stdin.write(line);
    bridge.child.stdin.write('\n');
    expect(await bridge.exited).toBe(2);
    expect(bridge.frames).toMatchObject([{ id: 0, ok: false, error: { code } }]);
  });

  test('a wrong request gets a code, and the bridge goes on', async () => {
    const { bridge } = await start();
    const session = await bridge.session();
    const withOptions = (options) => ['session_create', { ...bridge.agent, workspace: '.', options }];
    for (const [request, code, words] of [
      [['constructor'], 'UNSUPPORTED_OPERATION', 'constructor'],
      [['session_send', { prompt: 'hi' }], 'INVALID_REQUEST', 'session_handle'],
      [['session_send', session], 'INVALID_REQUEST', 'prompt is missing'],
      [['session_send', { session_handle: 'session-9', prompt: 'hi' }], 'NOT_FOUND', 'session-9'],
      [['session_send', { ...session, prompt: 7 }], 'INVALID_ARGUMENT', 'prompt must be a string or an object'],
      [withOptions({ maxToolRounds: 1 }), 'INVALID_ARGUMENT', 'options.maxToolRounds is unknown'],
      [withOptions({ max_tool_rounds: 0 }), 'INVALID_ARGUMENT', 'options.max_tool_rounds must be a whole number'],
      [withOptions({ mode: 'yolo' }), 'INVALID_ARGUMENT', 'options.mode must be "accept" or'],
      [withOptions({ deny: ['bash', 1] }), 'INVALID_ARGUMENT', 'options.deny[1] must be a string'],
      [withOptions({ session_store: { type: 'tape' } }), 'INVALID_ARGUMENT', 'type is "file" or "memory"'],
      [withOptions({ session_store: { type: 'file' } }), 'INVALID_ARGUMENT', 'dir is missing'],
      [withOptions({ session_store: { type: 'redis', url: 'nowhere' } }), 'INVALID_ARGUMENT', 'storage.url'],
      [['agent_create', { config_source: 'a = {' }], 'CONFIG_INVALID', 'config'],
    ])
      await expect(bridge.call(...request)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
    await bridge.call('session_close', session);
    await bridge.call('session_close', session);
    await expect(bridge.call('session_history', session)).rejects.toMatchObject({ code: 'SESSION_CLOSED' });
  });

  test('a result too large for a frame fails only its request', async () => {
    const { bridge } = await start();
    await bridge.session();
    const text = KEY + 'x'.repeat(32 * MIB - 200);
    expect((await bridge.call('agent_redact', { ...bridge.agent, text })).length).toBeGreaterThan(31 * MIB);
    const store = { type: 'memory' };
    const session = await bridge.session({ session_store: store, session_id: 'big' });
    await bridge.call('session_send', { ...session, prompt: 'hi' });
    await bridge.call('session_tell', { ...session, text: 'x'.repeat(17 * MIB) });
    const reading = bridge.call('read_session', { store, key: { project_key: '', session_id: 'big' } });
    await expect(reading).rejects.toMatchObject({ code: 'FRAME_TOO_LARGE' });
    expect(await bridge.call('session_id', session)).toBe('big');
  });

  test('lines come out whole however the input is cut', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.string({ unit: 'grapheme' })),
        fc.integer({ min: 1, max: 9 }),
        async (lines, size) => {
          const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''));
          const count = Math.ceil(bytes.length / size);
          const chunks = Array.from({ length: count }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
          const read = [];
          await readLines(Readable.from(chunks), (line) => void read.push(line.toString()));
          expect(read).toEqual(lines);
        },
      ),
    ));

  test('any frame and any options are taken, or refused with a code', () => {
    const decoder = new Decoder({ callbacks: { watch() {} }, make: (_, value) => value });
    const names = fieldsOf('SessionOptions').map(({ name }) => name);
    const options = fc.dictionary(fc.constantFrom('__proto__', ...names), fc.jsonValue(), { maxKeys: 2 });
    const codeOf = (work) => {
      try {
        return work() && 'taken';
      } catch (error) {
        return error.code;
      }
    };
    fc.assert(
      fc.property(fc.json(), options, (text, options) => {
        expect(['INVALID_REQUEST', 'PROTOCOL_MISMATCH']).toContain(codeOf(() => parseRequest(Buffer.from(text))));
        const decode = () => decoder.arguments({ workspace: '.', options }, OPERATIONS.get('session_create').params);
        expect(['taken', 'INVALID_ARGUMENT']).toContain(codeOf(decode));
      }),
    );
  });
});

describe('streams', () => {
  test('one that is not read holds up no other, and loses nothing', async () => {
    const { bridge } = await start();
    const [slow, other] = [await bridge.session(), await bridge.session()];
    const id = bridge.send(
      'session_stream',
      { ...slow, prompt: script({ deltas: 200, size: 1000 }) },
      { window: 5000 },
    );
    await bridge.frame((frame) => frame.id === id && frame.event?.type === 'text_delta');
    expect((await bridge.call('session_send', { ...other, prompt: script('Free.') })).text).toBe('Free.');
    expect(bridge.events(id).length).toBeLessThan(20);
    bridge.send('stream_credit', { request_id: id, bytes: 10 * MIB }, { id: 0 });
    expect((await bridge.response(id)).ok).toBe(true);
    const deltas = bridge.events(id).filter(({ type }) => type === 'text_delta');
    expect(deltas.map(({ payload }) => payload.text).join('')).toHaveLength(200_000);
  });

  const endless = script({ deltas: 100_000, size: 50_000 });
  const peakMib = ({ pid }) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;

  test('one that falls too far behind is ended, with its run', async () => {
    const { bridge } = await start();
    const session = await bridge.session();
    const id = bridge.send('session_stream', { ...session, prompt: endless }, { window: 5000 });
    expect((await bridge.response(id)).error.code).toBe('SLOW_CONSUMER');
    expect(await bridge.call('session_cancel', session)).toBe(false);
  });

  test.runIf(process.platform === 'linux')(
    'a client that stops reading the pipe does not grow the bridge',
    async () => {
      const { world, bridge } = await start();
      const session = await bridge.session();
      bridge.child.stdout.pause();
      const id = bridge.send('session_stream', { ...session, prompt: endless });
      await until(() => world.model.requests[0]?.response.destroyed);
      expect(peakMib(bridge.child)).toBeLessThan(600);
      bridge.child.stdout.resume();
      expect((await bridge.response(id)).error.code).toBe('SLOW_CONSUMER');
    },
  );

  test('cancelling a request interrupts its own run, and no other', async () => {
    const { world, bridge } = await start();
    const session = await bridge.session();
    const first = bridge.send('session_send', { ...session, prompt: script({ hang: true }) });
    await until(() => world.model.requests.length === 1);
    bridge.child.stdin.cork();
    bridge.send('request_cancel', { request_id: bridge.send('session_send', { ...session, prompt: 'busy' }) });
    bridge.child.stdin.uncork();
    await expect(bridge.call('session_send', { ...session, prompt: 'hi' })).rejects.toMatchObject({
      code: 'SESSION_BUSY',
    });
    bridge.send('request_cancel', { request_id: first });
    expect((await bridge.call('session_send', { ...session, prompt: script('Next.') })).text).toBe('Next.');
    expect((await bridge.response(first)).error.code).toBe('CANCELLED');
  });

  test('a subscription ends with its session', async () => {
    const { bridge } = await start();
    const session = await bridge.session();
    const id = bridge.send('session_subscribe', session);
    await bridge.call('session_set_mode', { ...session, mode: 'plan' });
    await bridge.call('agent_close', bridge.agent);
    expect((await bridge.response(id)).ok).toBe(true);
    expect(bridge.events(id)).toMatchObject([{ type: 'agent_mode_changed', payload: { mode: 'plan' } }]);
  });
});

describe('callbacks', () => {
  const WRITE = script(call('write', { file_path: 'a.txt', content: 'a' }), '$RESULT');

  async function hooked(config) {
    const { world, bridge } = await start();
    const session = await bridge.session();
    const hook = { id: 'h', event: 'pre_tool_use', config, hook: { handler_id: 'mine' } };
    await bridge.call('session_register_hook', { ...session, ...hook });
    const id = bridge.send('session_send', { ...session, prompt: WRITE });
    const { callback } = await bridge.frame(({ kind }) => kind === 'callback');
    return { world, bridge, id, callback };
  }

  test('a hook is asked, and its answer counts', async () => {
    const { bridge, id, callback } = await hooked();
    const payload = { event: 'pre_tool_use', tool: 'write', args: { file_path: 'a.txt' } };
    expect(callback).toMatchObject({ handler_id: 'mine', method: 'hook', timeout_ms: 30_000, payload });
    const result = { action: 'block', reason: 'not today' };
    await bridge.call('callback_response', { callback_id: callback.callback_id, result });
    expect((await bridge.response(id)).result.text).toContain('not today');
  });

  test('one that is not answered in time is withdrawn, and denies', async () => {
    const { world, bridge, id, callback } = await hooked({ timeout_ms: 50 });
    const { callback_id } = callback;
    expect(await bridge.frame(({ kind }) => kind === 'callback_cancel')).toMatchObject({
      callback_cancel: { callback_id },
    });
    await bridge.call('callback_response', { callback_id, result: null });
    await bridge.response(id);
    expect(world.exists('a.txt')).toBe(false);
  });

  test('one that is open when stdin closes denies', async () => {
    const { world, bridge } = await hooked();
    bridge.child.stdin.end();
    expect([await bridge.exited, world.exists('a.txt')]).toEqual([0, false]);
  });

  test("a closed session's functions are released", async () => {
    const { bridge } = await start();
    const session = await bridge.session({ budget_guard: { check_before_llm: { handler_id: 'mine' } } });
    await bridge.call('session_close', session);
    // Garbage makes the bridge collect.
    const text = 'x'.repeat(8 * MIB);
    const released = () => bridge.frames.find(({ kind }) => kind === 'handler_release');
    for (let n = 0; n < 50 && !released(); n++) await bridge.call('agent_redact', { ...bridge.agent, text });
    expect(released()).toMatchObject({ handler_id: 'mine' });
  });
});

describe.runIf(process.platform === 'linux')('the end', () => {
  test.each([
    ['closing stdin', (child) => child.stdin.end(), 0],
    ['SIGTERM', (child) => child.kill('SIGTERM'), 0],
    ['a malformed frame', (child) => child.stdin.write('{\n'), 2],
  ])('%s ends every child process', async (_, end, status) => {
    const [running, left, own, server] = Array.from({ length: 4 }, uniqueSleep);
    const { bridge } = await start();
    const prompt = script(call('bash', { command: `${left.command} &` }), call('bash', { command: running.command }));
    bridge.send('session_stream', { ...(await bridge.session()), prompt }, { window: 1 });
    bridge.send('session_shell', { ...(await bridge.session()), command: own.command });
    const settings = { command: 'sleep', args: server.command.split(' ').slice(1) };
    bridge.send('session_add_mcp_server', { ...(await bridge.session()), name: 'mute', settings });
    await until(() => [running, own, server].every((each) => each.isRunning()));
    end(bridge.child);
    expect(await bridge.exited).toBe(status);
    await until(() => ![running, left, own, server].some((each) => each.isRunning()));
  });

  test('closing stdin ends them even if the client has stopped reading', async () => {
    const { command, isRunning } = uniqueSleep();
    const { bridge } = await start();
    bridge.send('session_bash', { ...(await bridge.session()), command });
    await until(isRunning);
    bridge.child.stdout.pause();
    for (let n = 0; n < 4; n++) bridge.send('agent_redact', { ...bridge.agent, text: 'x'.repeat(5 * MIB) });
    bridge.child.stdin.end();
    await until(() => !isRunning());
  });

  test('cancelling a direct call ends its command, and no other', async () => {
    const [cancelled, kept] = [uniqueSleep(), uniqueSleep()];
    const { bridge } = await start();
    const session = await bridge.session();
    const [id] = [cancelled, kept].map(({ command }) => bridge.send('session_bash', { ...session, command }));
    await until(() => cancelled.isRunning() && kept.isRunning());
    bridge.send('request_cancel', { request_id: id });
    expect((await bridge.response(id)).error.code).toBe('CANCELLED');
    await until(() => !cancelled.isRunning());
    expect(kept.isRunning()).toBe(true);
  });

  test("Ctrl+C at the client's terminal leaves the bridge to the client", async () => {
    const { bridge } = await start();
    const session = await bridge.session();
    bridge.child.kill('SIGINT');
    expect((await bridge.call('session_send', { ...session, prompt: 'hi' })).text).toBe('Done.');
  });
});
