import type { ConfigSection } from '../config/section.ts';
import { KNOWN_PROVIDERS } from './models/providers.ts';

export const section: ConfigSection = {
  secrets: () => ({ variables: Object.values(KNOWN_PROVIDERS).flatMap(({ keyVariables }) => keyVariables) }),
};
