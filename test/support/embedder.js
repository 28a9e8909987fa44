// A stand-in for an embedding model: each word counts towards one dimension, which its synonyms share.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';

export const DIMENSION = 256;
const SYNONYMS = { automobile: 'car', physician: 'doctor', ship: 'deploy' };

export function vectorOf(text) {
  const vector = Array(DIMENSION).fill(0.001);
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) vector[crc32(SYNONYMS[word] ?? word) % DIMENSION]++;
  return vector;
}

/** Set `answer` to give `{ status, body, headers }` in place of the vectors. */
export async function startEmbedder() {
  const embedder = { texts: [], requests: [], vectorOf, answer: () => undefined };
  const server = createServer(async (request, response) => {
    const { model, input } = await json(request);
    embedder.requests.push({ url: request.url, model, authorization: request.headers.authorization });
    embedder.texts.push(...input);
    const data = input.map((text, index) => ({ index, embedding: embedder.vectorOf(text) })).reverse();
    const { status = 200, body = { data }, headers } = (await embedder.answer(input)) ?? {};
    response.writeHead(status, headers).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => server.close().closeAllConnections();
  return Object.assign(embedder, { url: `http://127.0.0.1:${server.address().port}`, close });
}
