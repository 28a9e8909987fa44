// An editor: the protocol SDK's own client, on the real command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk';

const A3S = fileURLToPath(new URL('../../bin/a3s', import.meta.url));

export const pick = (optionId) => ({ outcome: { outcome: 'selected', optionId } });

/** `editor.answer` is given each request for permission and each form. */
export function startEditor({ cwd, env, args = [], capabilities = {}, files }) {
  const child = spawn(process.execPath, [A3S, 'acp', ...args], { cwd, env });
  child.stdin.on('error', () => {});
  const editor = { child, updates: [], asked: [], stdout: [], stderr: '', answer: () => pick('reject') };
  child.stdout.on('data', (bytes) => editor.stdout.push(bytes));
  child.stderr.on('data', (bytes) => (editor.stderr += bytes));
  const ask = ({ params, signal }) => editor.asked.push(params) && editor.answer(params, signal);
  const { agent } = client()
    .onNotification('session/update', ({ params }) => void editor.updates.push(params.update))
    .onRequest('session/request_permission', ask)
    .onRequest('elicitation/create', ask)
    .onRequest('fs/read_text_file', ({ params }) => ({ content: files.read(params.path) }))
    .onRequest('fs/write_text_file', ({ params }) => void files.write(params.path, params.content))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  const exited = once(child, 'close').then(([code]) => code);
  const ofKind = (kind) => editor.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);

  return Object.assign(editor, {
    agent,
    exited,
    ofKind,
    initialized: agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: capabilities }),
    async open(params, method = 'session/new') {
      const response = await agent.request(method, { cwd, mcpServers: [], ...params });
      editor.sessionId = response.sessionId ?? params.sessionId;
      return response;
    },
    request: (method, params) => agent.request(method, { sessionId: editor.sessionId, ...params }),
    prompt: (prompt = 'go') =>
      editor.request('session/prompt', { prompt: Array.isArray(prompt) ? prompt : [{ type: 'text', text: prompt }] }),
    cancel: () => agent.notify('session/cancel', { sessionId: editor.sessionId }),
    text: (kind = 'agent_message_chunk') =>
      ofKind(kind)
        .map(({ content }) => content.text)
        .join(''),
    /** Each call as an editor would have it by now. */
    calls() {
      const calls = new Map();
      for (const { sessionUpdate, ...update } of editor.updates.filter((each) => each.toolCallId)) {
        if (calls.has(update.toolCallId) === (sessionUpdate === 'tool_call'))
          throw new Error(`${sessionUpdate} of ${update.toolCallId} is out of order`);
        calls.set(update.toolCallId, { ...calls.get(update.toolCallId), ...update });
      }
      return [...calls.values()];
    },
    quit: () => child.stdin.end() && exited,
  });
}
