import type { IncomingMessage } from 'node:http';
import { unlessAborted } from '../base/async/deferred.ts';
import type { Environment } from '../base/home.ts';
import { type HttpOptions, send } from '../base/net/http.ts';
import { headersFor } from './adapters/adapter.ts';
import type { Login } from './credentials/login.ts';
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
  if (model.login) return sendWithLogin(model, model.login, url, sessionId, options);
  const sendWith = (apiKey?: string) => send(url, { ...options, headers: headersOf({ ...model, apiKey }, sessionId) });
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

async function sendWithLogin(model: Model, login: Login, url: URL, sessionId: string, options: HttpOptions) {
  const { body, signal } = options;
  const sendOnce = async (isRefused: boolean) => {
    const credential = await unlessAborted(signal, login.headers({ url, body, signal }, isRefused));
    return send(url, { ...options, headers: { ...headersOf(model, sessionId), ...credential } });
  };
  const response = await sendOnce(false);
  // AWS answers an expired token with 403.
  if (response.statusCode !== 401 && response.statusCode !== 403) return response;
  response.destroy();
  return sendOnce(true);
}

function headersOf(model: Model, sessionId: string): Record<string, string> {
  // Bedrock and Vertex take the protocol's version in the body, and a key as a bearer token.
  return headersFor(model.route ? { ...model, api: 'chat' } : model, sessionId);
}
