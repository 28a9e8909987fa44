// A stand-in for A3S OS, written from what its client sends. A refresh token is good once, as on the strictest servers.

import { createHash, randomUUID } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { listen } from './listen.js';
import { createWorld } from './world.js';

const MODELS = [{ id: 'big', context_length: 200_000 }, { id: 'vendor/小' }];

/** Its gateway passes chat requests on to `model`. `before(path)` may hold a request up, or give a status to fail it with. */
export async function startOs(model) {
  const [codes, refreshTokens] = [new Map(), new Set()];
  const os = { lifetime: 3600, valid: new Set(), issued: [], grants: [], requests: [], assets: [], before() {} };
  os.issue = (kind = 'access') => {
    const token = `${kind}-${randomUUID()}`;
    (kind === 'access' ? os.valid : refreshTokens).add(token);
    os.issued.push(token);
    return token;
  };
  os.revokeAll = () => {
    os.valid.clear();
    refreshTokens.clear();
  };

  function authorize(query) {
    const { redirect_uri, state, code_challenge, ...rest } = Object.fromEntries(query);
    os.asked = rest;
    const code = randomUUID();
    codes.set(code, `${redirect_uri} ${code_challenge}`);
    const answer = os.denies ? { error: 'access_denied' } : { code };
    return `${redirect_uri}?${new URLSearchParams({ ...answer, state })}`;
  }

  function isGranted({ grant_type, client_id, code, code_verifier = '', redirect_uri, refresh_token }) {
    os.grants.push(grant_type);
    if (client_id !== 'a3s-code') return false;
    if (grant_type === 'refresh_token') return refreshTokens.delete(refresh_token);
    const challenge = createHash('sha256').update(code_verifier).digest('base64url');
    return codes.get(code) === `${redirect_uri} ${challenge}` && codes.delete(code);
  }

  /** The assets' API. As the real one may, it answers a failure with 200 and a `code`. */
  function manageAssets(route, query, { files, action, operation, params, ...fields }) {
    const asset = os.assets.find(({ id }) => id === (params?.assetId ?? route.split('/')[4]));
    if (route === 'GET /api/v1/assets')
      return { items: os.assets.filter(({ name }) => name.includes(query.get('search'))) };
    if (route === 'POST /api/v1/assets')
      return os.assets[os.assets.push({ ...fields, id: `${os.assets.length + 1}` }) - 1];
    if (action === 'search')
      return ['undeployAsset', 'listDeployments', 'deployAsset'].map((each) => ({ module: 'assets', operation: each }));
    const decoded = files?.map(({ path, contentBase64 }) => [path, Buffer.from(contentBase64, 'base64').toString()]);
    if (decoded) asset.files = Object.fromEntries(decoded);
    if (route.startsWith('PUT')) asset.binding = fields;
    if (action === 'execute') asset.isDeployed = operation === 'deployAsset';
    return { valid: true };
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, os.url);
    const reply = (status, body) =>
      response.writeHead(status, { location: os.movedTo ?? '' }).end(JSON.stringify(body));
    const token = request.headers.authorization?.replace('Bearer ', '');
    os.requests.push({ pathname, token });
    const status = await os.before(pathname);
    if (status) return reply(status, { message: 'out of order' });
    if (pathname === '/oauth/authorize') return response.writeHead(302, { location: authorize(searchParams) }).end();
    if (pathname === '/api/v1/oauth/token') {
      if (!isGranted(Object.fromEntries(new URLSearchParams(await text(request)))))
        return reply(400, { error: 'invalid_grant' });
      return reply(200, { access_token: os.issue(), refresh_token: os.issue('refresh'), expires_in: os.lifetime });
    }
    if (!os.valid.has(token)) return reply(401, { message: `unknown token ${token}` });
    if (pathname === '/api/v1/users/me') return reply(200, { data: { displayName: '阿达 Ada' } });
    if (pathname === '/api/v1/llm/models') return reply(200, { data: MODELS });
    if (os.isFull && pathname.endsWith('/files')) return reply(200, { code: 507, message: 'over quota' });
    if (/^\/api\/v1\/(assets|kernel)/.test(pathname)) {
      const body = JSON.parse((await text(request)) || '{}');
      return reply(200, { code: 200, data: manageAssets(`${request.method} ${pathname}`, searchParams, body) });
    }
    if (pathname !== '/api/v1/llm/chat/completions') return reply(404, {});
    const onward = forward(`${model.url}/v1/chat/completions`, { method: 'POST' }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  return Object.assign(os, { url: `http://127.0.0.1:${await listen(server)}` });
}

/** A world whose config names an OS and nothing else, and whose browser approves at once. */
export async function osWorld({ config = '', ...options } = {}) {
  const world = await createWorld(options);
  const os = await startOs(world.model);
  const browser = join(world.base, 'browser');
  world.write(browser, `#!${process.execPath}\nfetch(process.argv[2]).catch(() => {});\n`);
  chmodSync(browser, 0o755);
  world.env.BROWSER = browser;
  world.write(world.configPath, `os = "${os.url}/"\n${config}`);
  const authPath = join(world.home, '.a3s/os-auth.json');
  return {
    world,
    os,
    authPath,
    auth: (...args) => world.run(['auth', ...args]),
    /** Lets the saved token come within a minute of its end. */
    age() {
      const saved = JSON.parse(world.read(authPath));
      saved.logins[os.url].expiresAt = Date.now() + 60_000;
      world.write(authPath, JSON.stringify(saved));
    },
  };
}
