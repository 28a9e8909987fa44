import type { ConfigSection } from '../config/section.ts';
import { CLOUD_KEY_VARIABLES } from './models/clouds.ts';
import { KNOWN_PROVIDERS } from './models/providers.ts';

export const section: ConfigSection = {
  secrets: () => ({
    variables: [...Object.values(KNOWN_PROVIDERS).flatMap(({ keyVariables }) => keyVariables), ...CLOUD_KEY_VARIABLES],
  }),
};
