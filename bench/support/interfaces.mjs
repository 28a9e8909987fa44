// Each way to run one prompt in auto mode. It gives the process, and a promise for the moment that the reply is in.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pty from '@lydell/node-pty';
import { root } from '../../scripts/setup.mjs';
import { A3S } from './measure.mjs';

export const LAST_WORDS = 'THE-END';
export const sessionsIn = (cwd) => join(cwd, '.a3s/tui/sessions/v1/sessions');

function start(args, { cwd, env }) {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['pipe', 'pipe', 2] });
  const exited = once(child, 'exit');
  const close = () => child.stdin.end() && exited;
  return { child, pid: child.pid, close };
}

function untilPrinted({ child, ...rest }) {
  child.stdin.end();
  let output = '';
  const answered = new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => {
      output += text;
      if (output.includes(LAST_WORDS)) resolve();
    });
    child.on('close', (code) => reject(new Error(`It ended with ${code}: ${output}`)));
  });
  return { ...rest, answered };
}

/** Sends one JSON line at a time, and waits for the line that answers it. */
function asker(child, isAnswer) {
  let [id, waiting] = [0];
  createInterface(child.stdout).on('line', (line) => {
    const frame = JSON.parse(line);
    if (frame.id === id && isAnswer(frame))
      frame.error ? waiting.reject(new Error(line)) : waiting.resolve(frame.result);
  });
  return (frame) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      child.stdin.write(`${JSON.stringify({ id: ++id, ...frame })}\n`);
    });
}

export const INTERFACES = {
  chat({ cwd, env, resume }) {
    const args = [A3S, 'code', ...(resume ? ['resume', resume] : []), '--mode', 'auto'];
    const child = pty.spawn(process.execPath, args, { cwd, env, cols: 120, rows: 40 });
    const exited = new Promise((resolve) => child.onExit(resolve));
    let [output, isSent] = ['', false];
    const answered = new Promise((resolve, reject) => {
      setTimeout(() => isSent || reject(new Error(`The chat showed no prompt: ${output}`)), 60_000).unref();
      exited.then(() => reject(new Error(`The chat ended: ${output}`)));
      child.onData((data) => {
        output = output.slice(-20) + data;
        if (isSent && output.includes(LAST_WORDS)) resolve();
        if (isSent || !output.includes(' b/m ')) return;
        isSent = true;
        child.write('go\r');
      });
    });
    return { pid: child.pid, answered, close: () => child.kill('SIGTERM') ?? exited };
  },

  exec: (place) =>
    untilPrinted(
      start(
        [A3S, 'code', 'exec', '--mode', 'auto', '-q', ...(place.resume ? ['--resume', place.resume] : []), 'go'],
        place,
      ),
    ),

  SDK(place) {
    const program = `import { Agent, FileSessionStore } from ${JSON.stringify(join(root, 'dist/sdk/index.js'))};
      const [agent, resume] = [await Agent.create(), ${JSON.stringify(place.resume)}];
      const options = { mode: 'auto', sessionStore: new FileSessionStore(${JSON.stringify(sessionsIn(place.cwd))}) };
      const session = resume ? await agent.resumeSession(resume, options) : agent.session('.', options);
      console.log((await session.send('go')).text);
      await agent.close();`;
    return untilPrinted(start(['--input-type=module', '-e', program], place));
  },

  bridge(place) {
    const { child, ...rest } = start([A3S, 'bridge'], place);
    const send = asker(child, ({ kind }) => kind === 'response');
    const ask = (operation, params) => send({ protocol_version: 2, operation, params });
    const converse = async () => {
      await ask('sdk_capabilities', {});
      const { agent_id } = await ask('agent_create', { config_source: place.env.A3S_CONFIG_FILE });
      const options = { mode: 'auto', session_store: { type: 'file', dir: sessionsIn(place.cwd) } };
      const { session_handle } = await (place.resume
        ? ask('session_resume', { agent_id, persisted_session_id: place.resume, options })
        : ask('session_create', { agent_id, workspace: place.cwd, options }));
      await ask('session_stream', { session_handle, prompt: 'go' });
    };
    return { ...rest, answered: converse() };
  },

  ACP(place) {
    const { child, ...rest } = start([A3S, 'acp', '--mode', 'auto'], place);
    const send = asker(child, ({ method }) => !method);
    const ask = (method, params) => send({ jsonrpc: '2.0', method, params });
    const converse = async () => {
      await ask('initialize', { protocolVersion: 1 });
      const opening = { cwd: place.cwd, mcpServers: [], sessionId: place.resume };
      const { sessionId = place.resume } = await ask(place.resume ? 'session/load' : 'session/new', opening);
      await ask('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'go' }] });
    };
    return { ...rest, answered: converse() };
  },
};
