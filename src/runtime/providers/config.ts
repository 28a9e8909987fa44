import { expandPath } from '../base/home.ts';
import type { ConfigSection } from '../config/section.ts';
import { CLOUD_KEY_VARIABLES } from './models/clouds.ts';
import { keyCommands, keyScripts } from './models/command-login.ts';
import { KNOWN_PROVIDERS } from './models/providers.ts';

/** Such a file can name a program to run for a login, or the address that a login is sent to. */
const CLOUD_FILE_VARIABLES = ['AWS_CONFIG_FILE', 'AWS_SHARED_CREDENTIALS_FILE', 'GOOGLE_APPLICATION_CREDENTIALS'];

export const section: ConfigSection = {
  secrets: () => ({
    variables: [...Object.values(KNOWN_PROVIDERS).flatMap(({ keyVariables }) => keyVariables), ...CLOUD_KEY_VARIABLES],
  }),
  placeholders: ({ home }) => [{ path: expandPath('~/.aws', '/', home) }],
  commands: ({ providers = {} }) =>
    Object.values(providers)
      .flatMap(keyCommands)
      .map((command) => ({ command })),
  guardedPaths: (config, root) => [
    ...keyScripts(config),
    ...CLOUD_FILE_VARIABLES.flatMap((name) => config.env[name] || []).map((path) =>
      expandPath(path, root, config.home),
    ),
  ],
};
