import { A3sError } from '../../base/errors.ts';
import type { Config } from '../../config/load.ts';
import { OsLogins } from '../../config/os-logins.ts';
import { publicAddress } from '../../config/print.ts';
import { lookUp } from './providers.ts';
import type { Model } from './resolve.ts';

/** The models that A3S OS serves to those who are signed in. */

export const OS_PROVIDER = 'a3s-os';
export const SIGN_IN = 'Sign in with /login, or `a3s auth login`.';

/** The configured address, as logins are filed under it. */
export function osAddress({ settings: { os } }: Config): string {
  if (os) return publicAddress(os);
  const next = 'Set os = "https://…" in your config; `a3s config path` names the file.';
  throw new A3sError('MODEL_NOT_CONFIGURED', 'No A3S OS is set up.', next);
}

export const osLogin = (config: Config) =>
  config.settings.os ? new OsLogins(config.home).get(osAddress(config)) : undefined;

/** `source` keeps a resumed session with the OS that it used, whatever the config names now. */
export function gatewayModel(config: Config, id: string, source?: string): Model {
  const address = source?.startsWith('os:') ? source.slice(3) : osAddress(config);
  const login = new OsLogins(config.home).get(address);
  if (!login && !(config.settings.os && address === osAddress(config)))
    throw new A3sError('MODEL_NOT_CONFIGURED', `You are not signed in to ${address}, which \`os\` no longer names.`);
  // A config may describe a model, and has no say in where its token goes.
  const described = lookUp(lookUp(config.settings.providers, OS_PROVIDER)?.models, id);
  const { apiKey: _key, headers: _headers, sessionIdHeader: _header, ...facts } = described ?? {};
  const account = async () => new (await import('./os-account.ts')).OsAccount(config, address);
  return {
    ...facts,
    limit: { context: login?.models?.find((each) => each.id === id)?.context, ...facts.limit },
    ref: `${OS_PROVIDER}/${id}`,
    provider: OS_PROVIDER,
    id,
    api: 'chat',
    baseUrl: new URL('/api/v1/llm', address).href,
    credentialSource: `os:${address}`,
    account,
  };
}
