import type { IncomingMessage } from 'node:http';
import { unlessAborted } from '../base/async/deferred.ts';
import type { Environment } from '../base/home.ts';
import { type HttpOptions, send } from '../base/net/http.ts';
import { headersFor } from './adapters/adapter.ts';
import type { Model } from './models/resolve.ts';

/** A server that was found on this machine is never reached through a proxy. */
export const proxyEnvFor = (model: Model, env: Environment): Environment | undefined =>
  model.credentialSource === 'local' ? undefined : env;

/** Sends a request with the model's credential. A login that the server turns down is renewed, once. */
export async function sendAs(
  model: Model,
  url: URL,
  sessionId: string,
  options: HttpOptions,
): Promise<IncomingMessage> {
  const sendWith = (apiKey?: string) => send(url, { ...options, headers: headersFor({ ...model, apiKey }, sessionId) });
  if (!model.account) return sendWith(model.apiKey);
  const account = await model.account();
  const token = await unlessAborted(options.signal, account.token());
  const response = await sendWith(token);
  if (response.statusCode !== 401) return response;
  // It may break while it waits, unread.
  response.on('error', () => {});
  const renewed = await unlessAborted(options.signal, account.token(token)).catch((error) => {
    response.destroy();
    throw error;
  });
  if (renewed === token && !response.destroyed) return response;
  response.destroy();
  return sendWith(renewed);
}
