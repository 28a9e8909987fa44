import { json } from 'node:stream/consumers';
import type { Environment } from '../home.ts';
import { send } from './http.ts';
import { localServers } from './providers.ts';
import type { Model } from './resolve.ts';
import { endpoint, headersFor } from './wire.ts';

const PROBE_TIMEOUT_MS = 1000;

/** The first chat model that a local server offers, as `provider/id`. */
export async function discoverLocalModel(env: Environment): Promise<string | undefined> {
  const offers = Object.entries(localServers(env)).map(async ([name, baseUrl]) => {
    try {
      const response = await send(endpoint(baseUrl, 'models'), { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
      const { data } = (await json(response)) as { data: { id: string }[] };
      return data.filter(({ id }) => !/embed/i.test(id)).map(({ id }) => `${name}/${id}`);
    } catch {
      // Nothing listens there, or something that is no model server.
      return [];
    }
  });
  return (await Promise.all(offers)).flat()[0];
}

/** Asks for the model list, which costs no tokens, and gives the HTTP status. */
export async function pingModel(model: Model, env: Environment): Promise<number> {
  const response = await send(endpoint(model.baseUrl, 'models'), {
    headers: headersFor(model, 'doctor'),
    proxyEnv: model.credentialSource === 'local' ? undefined : env,
    signal: AbortSignal.timeout(10_000),
  });
  response.destroy();
  return response.statusCode ?? 0;
}
