import { extname } from 'node:path';
import type { Settings } from '../../config/schema.ts';

export interface ServerKind {
  name: string;
  extensions: string[];
  /** The first that is installed, and starts, is used. */
  commands: string[][];
}

const kind = (name: string, extensions: string, ...commands: string[]): ServerKind => ({
  name,
  extensions: extensions.split(' '),
  commands: commands.map((command) => command.split(' ')),
});

const BUILT_IN = [
  kind(
    'typescript',
    'ts tsx mts cts js jsx mjs cjs',
    'tsgo --lsp --stdio',
    'typescript-language-server --stdio',
    'tsc --lsp --stdio',
  ),
  kind('python', 'py pyi', 'pyright-langserver --stdio', 'basedpyright-langserver --stdio', 'pylsp'),
  kind('go', 'go', 'gopls'),
  kind('rust', 'rs', 'rust-analyzer'),
  kind('c', 'c h cc cpp hpp', 'clangd'),
];

const LANGUAGE_IDS: Record<string, string> = {
  tsx: 'typescriptreact',
  jsx: 'javascriptreact',
  ...Object.fromEntries(['js', 'mjs', 'cjs'].map((extension) => [extension, 'javascript'])),
  ...Object.fromEntries(['cc', 'cpp', 'hpp'].map((extension) => [extension, 'cpp'])),
};

export const extensionOf = (path: string): string => extname(path).slice(1).toLowerCase();
export const languageIdOf = (path: string, { name }: ServerKind): string => LANGUAGE_IDS[extensionOf(path)] ?? name;

export function serverKinds(configured: Settings['lsp'] = {}): ServerKind[] {
  const own = Object.entries(configured).flatMap(([name, { command, extensions, enabled = true }]) => {
    const usual = BUILT_IN.find((each) => each.name === name);
    const commands = command?.length ? [command] : (usual?.commands ?? []);
    return enabled
      ? [{ name, commands, extensions: extensions?.map((each) => each.replace(/^\./, '')) ?? usual?.extensions ?? [] }]
      : [];
  });
  return [...own, ...BUILT_IN.filter(({ name }) => !Object.hasOwn(configured, name))];
}
