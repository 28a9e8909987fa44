import { basename, dirname } from 'node:path';
import type { Config } from '../../config/load.ts';
import type { ProviderSettings } from '../../config/schema.ts';
import { scriptsIn } from '../../config/scripts.ts';
import { lazyLogin } from '../credentials/login.ts';
import { lookUp } from './providers.ts';
import type { Model } from './resolve.ts';

/** Gives a model that has an `api_key_command` the login that runs it. */
export function withKeyCommand(config: Config, model: Model): Model {
  const { apiKeyCommand: command, provider, api } = model;
  const configured = lookUp(config.settings.providers, provider);
  // A model's own key beats its provider's command.
  const own = lookUp(configured?.models, model.id);
  if (!command || (own?.apiKey && !own.apiKeyCommand)) return model;
  const source = { command, cwd: folderOf(config, provider), env: config.env };
  let key: string | undefined;
  const login = lazyLogin(`Check the api_key_command of provider "${provider}".`, async () => {
    const { keyFrom } = await import('../credentials/key-command.ts');
    return async ({ signal }, isRefused) => {
      key = await keyFrom(source, signal, isRefused ? key : undefined);
      // Anthropic wants the one header and its gateways the other, so both are sent.
      return { authorization: `Bearer ${key}`, ...(api === 'messages' && !model.route && { 'x-api-key': key }) };
    };
  });
  return { ...model, login, apiKey: undefined, missingVariable: undefined, credentialSource: 'command' };
}

export const keyCommands = (provider: ProviderSettings): string[] =>
  [provider, ...Object.values(provider.models ?? {})].flatMap(({ apiKeyCommand }) => apiKeyCommand || []);

/** The files that key commands name. They run outside the sandbox, and again whenever a key is refused. */
export function keyScripts(config: Config): string[] {
  return Object.entries(config.settings.providers ?? {}).flatMap(([name, provider]) =>
    keyCommands(provider).flatMap((command) => scriptsIn(command, folderOf(config, name), config.home)),
  );
}

/** The user's own command never runs in a workspace, whose files could stand in for its programs. */
function folderOf({ files, settings, home }: Config, provider: string): string {
  const configured = lookUp(settings.providers, provider);
  const file = files.find((each) => lookUp(each.settings.providers, provider) === configured);
  const folder = file?.path ? dirname(file.path) : home.user;
  return basename(folder) === '.a3s' ? dirname(folder) : folder;
}
