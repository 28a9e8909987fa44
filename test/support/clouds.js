import { createHash, createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { EventStreamCodec } from '@smithy/core/event-streams';
import { SignatureV4 } from '@smithy/signature-v4';
import { listen } from './listen.js';
import { createWorld } from './world.js';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (string) => Buffer.from(string),
);

export function awsFrame(headers, body) {
  const typed = Object.entries(headers).map(([name, value]) => [name, { type: 'string', value }]);
  return codec.encode({ headers: Object.fromEntries(typed), body: Buffer.from(JSON.stringify(body)) });
}
export const AWS_STREAM = { 'content-type': 'application/vnd.amazon.eventstream' };

/** The `authorization` that AWS's own signer gives a request as it arrived. */
export async function awsAuthorization({ url, headers, raw }, credentials, region) {
  class sha256 {
    constructor(secret) {
      this.hash = secret ? createHmac('sha256', secret) : createHash('sha256');
    }
    update = (data) => this.hash.update(data);
    digest = async () => this.hash.digest();
  }
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(';');
  const request = {
    method: 'POST',
    path: url,
    body: raw,
    headers: Object.fromEntries(names.map((name) => [name, headers[name]])),
  };
  const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const signer = new SignatureV4({ credentials, region, service: 'bedrock', sha256, applyChecksum: false });
  return (await signer.sign(request, { signingDate })).headers.authorization;
}

/**
 * A world whose model sits behind a cloud's paths and framing. `routes` answers other requests, by the start of their
 * path. Every metadata address is overridden with this server's, or switched off.
 */
export async function createCloud({ routes = {}, env, ...options }) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { url, headers } = incoming;
    const request = { url, headers, raw: await text(incoming) };
    const route = Object.entries(routes).find(([start]) => url.startsWith(start))?.[1];
    if (route && (await route(request, response)) !== false) return;
    const isBedrock = url.endsWith('/invoke-with-response-stream');
    const wire =
      isBedrock || url.endsWith(':streamRawPredict') ? 'messages' : /(messages|responses|completions)$/.exec(url)?.[0];
    if (!wire) return response.writeHead(404).end();
    requests.push({ ...request, body: JSON.parse(request.raw) });
    const answer = await fetch(`${world.model.url}/${wire}`, { method: 'POST', body: request.raw });
    const stream = await answer.text();
    if (!isBedrock || !answer.ok) return response.writeHead(answer.status).end(stream);
    const frames = [...stream.matchAll(/^data: (.*)/gm)].map(([, json]) =>
      awsFrame({ ':message-type': 'event', ':event-type': 'chunk' }, { bytes: Buffer.from(json).toString('base64') }),
    );
    const bytes = Buffer.concat(frames);
    response.writeHead(200, AWS_STREAM);
    for (let at = 0; at < bytes.length; at += 97) response.write(bytes.subarray(at, at + 97));
    response.end();
  });
  const host = `127.0.0.1:${await listen(server)}`;
  const url = `http://${host}`;
  const overrides = {
    ANTHROPIC_BEDROCK_BASE_URL: url,
    AWS_ENDPOINT_URL: url,
    AWS_EC2_METADATA_SERVICE_ENDPOINT: url,
    ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
    GCE_METADATA_HOST: host,
    AZURE_OPENAI_ENDPOINT: `${url}/`,
    AZURE_POD_IDENTITY_AUTHORITY_HOST: url,
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
  };
  const world = await createWorld({ ...options, env: { ...overrides, ...env } });
  return Object.assign(world, { url, requests, ask: (model) => world.exec('--mode', 'auto', '--model', model, 'go') });
}
