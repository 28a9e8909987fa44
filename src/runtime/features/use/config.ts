import { join } from 'node:path';
import type { ConfigSection } from '../../config/section.ts';

export const section: ConfigSection = {
  hiddenPaths: ({ home }) => [join(home.data, 'use')],
};
