// A scripted model on loopback. It speaks OpenAI Chat Completions, OpenAI Responses, Anthropic
// Messages and Gemini, so that different agents can be given the same conversation.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const SHELL_TOOLS = ['bash', 'Bash', 'exec_command', 'shell_command', 'run_shell_command'];

/** The tools that a request offers, as `{ name, schema }`. */
function offeredTools(body) {
  return (body.tools ?? [])
    .flatMap((tool) => tool.functionDeclarations ?? tool.tools ?? [tool.function ?? tool])
    .map((tool) => ({
      name: tool.name,
      schema: tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema ?? {},
    }));
}

/** A call to whichever shell tool the agent offers. */
function shellCall(tools, command) {
  const { name, schema } = tools.find((tool) => SHELL_TOOLS.includes(tool.name));
  const args = Object.fromEntries((schema.required ?? []).map((key) => [key, 'step']));
  return { name, args: { ...args, [schema.properties.cmd ? 'cmd' : 'command']: command } };
}

// Each protocol turns a reply (text pieces, then calls) into its own server-sent events.
const protocols = {
  async chat(send, { pieces, calls, id }) {
    const chunk = (delta, finish_reason = null) =>
      send({
        id,
        object: 'chat.completion.chunk',
        created: 1,
        model: 'm',
        choices: [{ index: 0, delta, finish_reason }],
      });
    chunk({ role: 'assistant', content: '' });
    for await (const content of pieces) chunk({ content });
    for (const [index, call] of calls.entries())
      chunk({
        tool_calls: [{ index, id: call.id, type: 'function', function: { name: call.name, arguments: call.json } }],
      });
    chunk({}, calls.length ? 'tool_calls' : 'stop');
    send({
      id,
      object: 'chat.completion.chunk',
      choices: [],
      usage: { prompt_tokens: 1000, completion_tokens: 20, total_tokens: 1020 },
    });
    send('[DONE]');
  },
  async responses(send, { pieces, calls, id }) {
    const event = (type, rest) => send({ type, ...rest }, type);
    const output = [];
    event('response.created', { response: { id, status: 'in_progress', output: [] } });
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', content: [] };
    let text = '';
    for await (const delta of pieces) {
      if (!text) event('response.output_item.added', { output_index: 0, item: message });
      text += delta;
      event('response.output_text.delta', { item_id: message.id, output_index: 0, content_index: 0, delta });
    }
    if (text) {
      output.push({ ...message, status: 'completed', content: [{ type: 'output_text', text, annotations: [] }] });
      event('response.output_item.done', { output_index: 0, item: output[0] });
    }
    for (const call of calls) {
      const item = {
        id: `fc_${call.id}`,
        type: 'function_call',
        call_id: call.id,
        name: call.name,
        arguments: call.json,
        status: 'completed',
      };
      const output_index = output.push(item) - 1;
      event('response.output_item.added', { output_index, item: { ...item, arguments: '', status: 'in_progress' } });
      event('response.function_call_arguments.delta', { item_id: item.id, output_index, delta: call.json });
      event('response.output_item.done', { output_index, item });
    }
    event('response.completed', {
      response: {
        id,
        status: 'completed',
        output,
        usage: { input_tokens: 1000, output_tokens: 20, total_tokens: 1020 },
      },
    });
  },
  async messages(send, { pieces, calls, id }) {
    const event = (type, rest) => send({ type, ...rest }, type);
    event('message_start', {
      message: {
        id,
        type: 'message',
        role: 'assistant',
        model: 'm',
        content: [],
        usage: { input_tokens: 1000, output_tokens: 1 },
      },
    });
    let index = -1;
    for await (const text of pieces) {
      if (index < 0) event('content_block_start', { index: ++index, content_block: { type: 'text', text: '' } });
      event('content_block_delta', { index, delta: { type: 'text_delta', text } });
    }
    if (index === 0) event('content_block_stop', { index });
    for (const call of calls) {
      event('content_block_start', {
        index: ++index,
        content_block: { type: 'tool_use', id: call.id, name: call.name, input: {} },
      });
      event('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: call.json } });
      event('content_block_stop', { index });
    }
    event('message_delta', {
      delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' },
      usage: { output_tokens: 20 },
    });
    event('message_stop');
  },
  async gemini(send, { pieces, calls }) {
    const chunk = (parts, rest) => send({ candidates: [{ index: 0, content: { role: 'model', parts }, ...rest }] });
    for await (const text of pieces) chunk([{ text }]);
    const parts = calls.map((call) => ({ functionCall: { name: call.name, args: JSON.parse(call.json) } }));
    chunk(parts.length ? parts : [{ text: '' }], { finishReason: 'STOP' });
  },
};

function protocolOf(path) {
  if (path.endsWith('/chat/completions')) return 'chat';
  if (path.endsWith('/responses')) return 'responses';
  if (path.endsWith('/messages')) return 'messages';
  if (path.endsWith(':streamGenerateContent')) return 'gemini';
}

async function* paced(text, perSecond) {
  const characters = [...text];
  const started = performance.now();
  for (let n = 0; n * 16 < characters.length; n++) {
    const wait = perSecond ? started + (n * 1000) / perSecond - performance.now() : 0;
    if (wait > 0) await sleep(wait);
    yield characters.slice(n * 16, n * 16 + 16).join('');
  }
}

/**
 * Starts the model. `script(n)` gives the reply to the n-th request that offers tools:
 * `{ text?, perSecond?, shell? }`.
 * A request without tools (a title, a summary) gets one word and is not counted.
 */
export async function startModel(script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray().catch(() => []));
    const arrived = performance.now();
    const protocol = protocolOf(new URL(request.url, 'http://localhost').pathname);
    if (!protocol || !bytes.length) return response.writeHead(404).end('{}');
    const body = JSON.parse(bytes);
    const seen = { arrived, body, size: bytes.length, tools: offeredTools(body) };
    const n = seen.tools.length ? requests.push(seen) - 1 : -1;
    const reply = n < 0 ? { text: 'Title' } : await script(n);
    const calls = (reply.shell ? [shellCall(seen.tools, reply.shell)] : []).map((call, k) => ({
      id: `call_${process.pid}_${n}_${k}`,
      name: call.name,
      json: JSON.stringify(call.args),
    }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (data, name) =>
      response.write(
        `${name ? `event: ${name}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`,
      );
    await protocols[protocol](send, {
      pieces: paced(reply.text ?? '', reply.perSecond),
      calls,
      id: `r${process.pid}_${n}`,
    });
    response.end();
    seen.answered = performance.now();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
