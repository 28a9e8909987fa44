import { readdirSync, statSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { listen } from '../support/listen.js';
import { textOf } from '../support/mcp.js';
import { createWorld } from '../support/world.js';

/** A server with its own authorization server. `state` lets a test expire its token or its session. */
async function protectedServer(issuer) {
  const state = { token: 0, session: 0, grants: [], calls: 0 };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, base);
    const body = await text(request);
    const json = (value, headers) =>
      response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
    if (issuer && pathname === '/.well-known/oauth-authorization-server') {
      const endpoints = { authorization_endpoint: `${base}/authorize`, token_endpoint: `${base}/token` };
      return json({ issuer, ...endpoints, response_types_supported: ['code'] });
    }
    if (pathname === '/register') return json({ ...JSON.parse(body), client_id: 'c' });
    if (pathname === '/authorize') {
      const location = `${searchParams.get('redirect_uri')}?code=ok&state=${searchParams.get('state')}`;
      return response.writeHead(302, { location }).end();
    }
    if (pathname === '/token') {
      state.grants.push(new URLSearchParams(body).get('grant_type'));
      return json({ access_token: `t${state.token}`, refresh_token: 'refresh-me', token_type: 'Bearer' });
    }
    if (pathname !== '/mcp') return response.writeHead(404).end();
    if (request.method !== 'POST') return response.writeHead(405).end();
    if (request.headers.authorization !== `Bearer t${state.token}`) return response.writeHead(401).end();
    const { id, method, params } = JSON.parse(body);
    const answer = (result) => json({ jsonrpc: '2.0', id, result }, { 'mcp-session-id': `s${state.session}` });
    if (method === 'initialize')
      return answer({ ...params, capabilities: { tools: {} }, serverInfo: params.clientInfo });
    if (request.headers['mcp-session-id'] !== `s${state.session}`) return response.writeHead(404).end();
    if (id === undefined) return response.writeHead(202).end();
    if (method === 'tools/list') return answer({ tools: [{ name: 'count' }] });
    answer({ content: [{ type: 'text', text: params.arguments.giant ? 'x'.repeat(17 << 20) : `${++state.calls}` }] });
  });
  const base = `http://127.0.0.1:${await listen(server)}`;
  return { state, config: `mcp_servers "web" { url = "${base}/mcp" }\npermissions { allow = ["mcp__web"] }` };
}

async function worldWithBrowser(config) {
  const world = await createWorld({ config, files: { browser: `#!${process.execPath}\nfetch(process.argv[2])` } });
  world.sh('chmod +x browser');
  world.env.BROWSER = world.path('browser');
  return world;
}

test('login, private tokens, refresh, a lapsed session, a giant answer and logout', async () => {
  const { state, config } = await protectedServer();
  const world = await worldWithBrowser(config);
  const mcp = async (...args) => (await world.run(['mcp', ...args])).stdout;
  expect(await mcp('list')).toContain('a3s mcp login web');
  expect(await mcp('login', 'web')).toContain('ready, 1 tool');

  const folder = join(world.home, '.a3s/state/mcp-auth');
  const file = join(folder, readdirSync(folder)[0]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(world.read(file)).toContain('refresh-me');
  const session = await world.session();
  expect(textOf(await session.governedTool('bash', { command: `cat ${file}` }))).not.toContain('refresh-me');

  const count = async (args = {}) => textOf(await session.governedTool('mcp__web__count', args));
  expect(await count()).toBe('1');
  state.token++;
  expect(await count()).toBe('2');
  expect(state.grants).toEqual(['authorization_code', 'refresh_token']);
  state.session++;
  expect(await count()).toBe('3');
  expect(await count({ giant: true })).toContain('more than 16 MiB');

  await mcp('logout', 'web');
  expect(readdirSync(folder)).toEqual([]);
  expect(await count()).toContain('needs a login');
});

test("an authorization server that claims another's name gets no login", async () => {
  const { state, config } = await protectedServer('https://issuer.invalid');
  const { stderr } = await (await worldWithBrowser(config)).run(['mcp', 'login', 'web']);
  expect([stderr, state.grants]).toEqual([expect.stringContaining('claims to be https://issuer.invalid'), []]);
});

test('a login and its requests go through HTTP_PROXY', async () => {
  const { config } = await protectedServer();
  const paths = new Set();
  const proxy = createServer((request, response) => {
    const { url, method, headers } = request;
    paths.add(new URL(url).pathname);
    request.pipe(
      forward(url, { method, headers }, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))),
    );
  });
  await listen(proxy);
  const world = await worldWithBrowser(config);
  world.env.HTTP_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  expect((await world.run(['mcp', 'login', 'web'])).stdout).toContain('ready, 1 tool');
  expect([...paths]).toEqual(expect.arrayContaining(['/mcp', '/register', '/token']));
});
