import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, test } from 'vitest';
import { listen } from '../support/listen.js';
import { stdioServer, textOf } from '../support/mcp.js';
import { statelessServer } from '../support/mcp-stateless.mjs';
import { createWorld, ROOT } from '../support/world.js';

async function overHttp() {
  const handler = createMcpHandler(() => statelessServer(() => handler.notify.toolsChanged()), { legacy: 'reject' });
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const answer = await handler.fetch(new Request(url, { method, headers, body: (await text(request)) || undefined }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  const url = `http://127.0.0.1:${await listen(server)}/mcp`;
  return `mcp_servers "new" { url = "${url}" }\n`;
}

test.each([
  ['stdio', () => stdioServer('new', [join(ROOT, 'test/support/mcp-stateless.mjs')])],
  ['HTTP', overHttp],
])('a server that speaks only revision 2026-07-28, over %s', async (_, server) => {
  const world = await createWorld({ config: `${await server()}permissions { allow = ["mcp__new"] }` });
  const session = await world.session({ confirmationPolicy: { enabled: true } });
  const use = async (name, args = {}) => textOf(await session.governedTool(`mcp__new__${name}`, args));
  expect(await use('rows', { region: '东' })).toBe('["东",2]');

  session.subscribe(
    ({ type, payload }) =>
      type === 'user_question' &&
      session.answerQuestion(
        payload.question_id,
        payload.options.find((each) => /^A/.test(each)),
      ),
  );
  expect(await use('greet')).toBe('Hello, Ada');

  await use('grow');
  await expect.poll(() => use('grown'), { timeout: 10_000 }).toBe('grown');
});
