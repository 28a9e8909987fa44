// A scripted model over real HTTP. It speaks all three wires, and refuses the histories that real providers refuse.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const call = (name, args, id) => ({ name, args, id });

/** A reply of hand-written events. Strings are sent as they are, and functions are awaited in their place. */
export const events = (...items) => ({ events: items });
export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const failure = (status, message, headers, extra) => ({
  status,
  headers,
  body: { error: { message, ...extra } },
});

const pieces = (text = '') => text.match(/.{1,12}/gsu) ?? [];

const ENCODERS = {
  *completions({ text, calls, stop, usage }) {
    for (const content of pieces(text)) yield chunk({ content });
    for (const [index, { id, name, json }] of calls.entries()) {
      yield chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] });
      for (const part of pieces(json)) yield chunk({ tool_calls: [{ index, function: { arguments: part } }] });
    }
    yield chunk({}, stop ?? (calls.length ? 'tool_calls' : 'stop'));
    const prompt_tokens_details = { cached_tokens: usage.cached };
    yield {
      choices: [],
      usage: { prompt_tokens: usage.input, completion_tokens: usage.output, prompt_tokens_details },
    };
    yield '[DONE]';
  },
  *responses({ text, calls, stop, usage, thinking }) {
    if (thinking) yield { type: 'response.output_item.done', item: thinking };
    if (text) yield { type: 'response.output_item.added', item: { type: 'message', id: 'msg_1', content: [] } };
    for (const delta of pieces(text)) yield { type: 'response.output_text.delta', delta };
    for (const { id, name, json } of calls) {
      const item = { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: '' };
      yield { type: 'response.output_item.added', item };
      for (const delta of pieces(json))
        yield { type: 'response.function_call_arguments.delta', item_id: item.id, delta };
      yield { type: 'response.output_item.done', item: { ...item, arguments: json } };
    }
    const counts = {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached },
    };
    const incomplete_details = stop && { reason: stop };
    yield {
      type: stop ? 'response.incomplete' : 'response.completed',
      response: { usage: counts, incomplete_details },
    };
  },
  *messages({ text, calls, stop, usage, thinking = [] }) {
    const counts = {
      input_tokens: usage.input - usage.cached,
      cache_read_input_tokens: usage.cached,
      output_tokens: 1,
    };
    yield { type: 'message_start', message: { usage: counts } };
    yield { type: 'an_event_from_the_future' };
    const blocks = [
      ...thinking.map((block) =>
        block.type === 'thinking'
          ? [
              { type: 'thinking', thinking: '' },
              { type: 'thinking_delta', thinking: block.thinking },
              { type: 'signature_delta', signature: block.signature },
            ]
          : [block],
      ),
      ...(text ? [[{ type: 'text', text: '' }, ...pieces(text).map((text) => ({ type: 'text_delta', text }))]] : []),
      ...calls.map(({ id, name, json }) => [
        { type: 'tool_use', id, name, input: {} },
        ...pieces(json).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]),
    ];
    for (const [index, [content_block, ...deltas]] of blocks.entries()) {
      yield { type: 'content_block_start', index, content_block };
      for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
      yield { type: 'content_block_stop', index };
    }
    const stop_reason = stop ?? (calls.length ? 'tool_use' : 'end_turn');
    yield { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output } };
    yield { type: 'message_stop' };
  },
};

/** A request's history on any wire, as a list of `{ role, text }`, `{ call, json }` and `{ result, text }`. */
function stepsOf(body) {
  const textOf = (content) =>
    typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');
  const block = (role) => (part) => {
    if (part.type === 'tool_use') return { call: part.id, json: JSON.stringify(part.input) };
    if (part.type === 'tool_result') return { result: part.tool_use_id, text: textOf(part.content) };
    return part.text === undefined ? [] : { role, text: part.text };
  };
  return (body.messages ?? body.input).flatMap((item) => {
    if (item.type === 'reasoning') return [];
    if (item.type === 'function_call') return { call: item.call_id, json: item.arguments };
    if (item.type === 'function_call_output') return { result: item.call_id, text: textOf(item.output) };
    if (item.role === 'tool') return { result: item.tool_call_id, text: textOf(item.content) };
    const calls = (item.tool_calls ?? []).map((each) => ({ call: each.id, json: each.function.arguments }));
    if (Array.isArray(item.content)) return [...item.content.flatMap(block(item.role)), ...calls];
    return item.content || calls.length === 0 ? [{ role: item.role, text: item.content }, ...calls] : calls;
  });
}

function faultIn(steps) {
  const [used, open] = [new Set(), new Set()];
  for (const { call, json, result, role, text } of steps) {
    if (text !== undefined && (!text.trim() || !text.isWellFormed())) return 'empty or ill-formed text';
    if (result !== undefined && !open.delete(result)) return `result ${result} answers no call`;
    if (role === 'user' && open.size > 0) return 'a call has no result';
    if (call === undefined) continue;
    if (!/^[\w-]+$/.test(call) || used.has(call)) return `bad or repeated id ${call}`;
    JSON.parse(json);
    used.add(call);
    open.add(call);
  }
  return open.size > 0 ? 'a call has no result' : undefined;
}

/**
 * `model.script` is a list of replies, or a function of the request and its number. A reply is a
 * string, `{ text, calls, stop, usage, thinking, delay }`, `events(…)` or `failure(…)`.
 * `pauseBefore` gives the milliseconds to wait before the request of that number.
 */
export async function startModel(script = [], pauseBefore = () => 0) {
  const model = { script, requests: [] };
  let calls = 0;

  async function answer(incoming, response) {
    const raw = await readText(incoming);
    const { pathname } = new URL(incoming.url, 'http://host');
    // The first prompt gets a new connection, where a lost one is a failure and no stale socket.
    if (pathname.endsWith('/models'))
      return response.writeHead(model.listStatus ?? 200, { connection: 'close' }).end('{"data":[{"id":"m"}]}');
    const pause = pauseBefore(model.requests.length);
    if (pause) await sleep(pause);
    const body = JSON.parse(raw);
    const steps = stepsOf(body);
    const results = steps.filter((step) => step.result).map((step) => step.text);
    const request = { url: incoming.url, headers: incoming.headers, raw, body, steps, results, response };
    const n = model.requests.push(request) - 1;
    const fault = faultIn(steps);
    const scripted = fault ? failure(400, `Invalid history: ${fault}`) : await (model.script[n] ?? model.script);
    const given = (typeof scripted === 'function' ? await scripted(request, n) : scripted) ?? 'Done.';
    const reply = typeof given === 'string' ? { text: given } : Array.isArray(given) ? { text: 'Done.' } : given;
    if (reply.status) {
      return response
        .writeHead(reply.status, reply.headers)
        .end(typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body));
    }

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const usage = { input: Math.ceil(raw.length / 4), output: 10, cached: 0, ...reply.usage };
    const identified = (reply.calls ?? []).map(({ name, args, id }) => ({
      name,
      id: id ?? `call_${++calls}`,
      json: JSON.stringify(args),
    }));
    for (const item of reply.events ?? ENCODERS[pathname.split('/').at(-1)]({ ...reply, usage, calls: identified })) {
      if (typeof item === 'function') await item(response);
      else response.write(`data: ${typeof item === 'string' ? item : JSON.stringify(item)}\n\n`);
      if (reply.delay) await sleep(reply.delay);
    }
    response.end();
  }

  const server = createServer((incoming, response) => answer(incoming, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  });
}
