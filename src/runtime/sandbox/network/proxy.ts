import { createServer, request, type Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { endpointOfUrl } from '../../base/net/hosts.ts';
import { bodyOf, endWithStatus, statusOf } from './forward.ts';
import { type Gate, RefusedError } from './gate.ts';
import { splice } from './splice.ts';

/** An HTTP proxy to what the gate allows. */
export function createProxy(gate: Pick<Gate, 'connect'>): Server {
  const connect = async (url: string) => {
    const { host, port } = endpointOfUrl(url) ?? {};
    if (!host || !port) throw new RefusedError('the address cannot be read');
    return (await gate.connect({ host, port })).unref();
  };

  const server = createServer({ requestTimeout: 0 }, async (incoming, response) => {
    const fail = (error: Error) =>
      response.headersSent ? response.destroy() : response.writeHead(statusOf(error)).end(bodyOf(error));
    try {
      const url = new URL(incoming.url ?? '');
      if (url.protocol !== 'http:') throw new RefusedError('only http:// can be fetched without CONNECT');
      const socket = await connect(url.origin);
      const { 'proxy-authorization': _, 'proxy-connection': __, ...headers } = incoming.headers;
      const options = {
        method: incoming.method,
        headers: { ...headers, host: url.host },
        createConnection: () => socket,
      };
      const outgoing = request(url, options, (answer) => {
        answer.on('error', fail).pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
      });
      response.on('close', () => socket.destroy());
      incoming.pipe(outgoing.on('error', fail));
    } catch (error) {
      fail(error as Error);
    }
  });

  return server.on('connect', async (incoming, client: Duplex, head: Buffer) => {
    client.on('error', () => {});
    try {
      const remote = await connect(`https://${incoming.url}`);
      client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
      remote.write(head);
      splice(client, remote);
    } catch (error) {
      endWithStatus(client, error as Error);
    }
  });
}
