import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Environment } from '../../runtime/base/home.ts';
import { endpointOfUrl } from '../../runtime/base/net/hosts.ts';
import { SANDBOX_VARIABLE, type SandboxAnswer } from '../../runtime/features/use/protocol.ts';

export const SANDBOX_NOTE =
  "This server runs in the sandbox. Its pages reach other hosts, a CDN or the user's own servers, only if sandbox.allow_hosts names them.";

/** The proxy through which to open an address, if the session's sandbox serves it. */
export async function sandboxProxyFor(address: string, env: Environment): Promise<string | undefined> {
  const session = env[SANDBOX_VARIABLE];
  const { host = '', port } = endpointOfUrl(address) ?? {};
  if (!session || !/(^|\.)localhost$/.test(host)) return undefined;
  const answer = await new Promise<unknown>((resolve, reject) => {
    get(`${session}/${port}`, { agent: false }, (response) => resolve(json(response))).on('error', reject);
  });
  return (answer as SandboxAnswer).proxy;
}
