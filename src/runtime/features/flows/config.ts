import { type Shape, text } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const keys = {
  flowDir: text,
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  trust: ({ flowDir }) => [[230, 'look for flows in', [flowDir]]],
};
