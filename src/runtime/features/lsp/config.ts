import { block, flag, list, named, type Shape, text } from '../../config/readers.ts';
import type { ConfigSection } from '../../config/section.ts';

const keys = {
  lsp: named(block({ command: list(text), extensions: list(text), enabled: flag })),
};

declare module '../../config/schema.ts' {
  interface Settings extends Shape<typeof keys> {}
}

export const section: ConfigSection = {
  keys,
  labelled: ['lsp'],
  merge: (base, over) => ({ lsp: { ...base.lsp, ...over.lsp } }),
  trust: ({ lsp = {} }) => [
    [260, 'start the language servers', Object.values(lsp).map(({ command }) => command?.join(' '))],
  ],
};
