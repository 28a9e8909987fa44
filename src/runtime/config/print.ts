import { snakeCase } from './readers.ts';
import { type Settings, UNUSED_KEYS } from './schema.ts';

type Tree = Record<string, unknown>;

const MASK = '********';
const LABELLED = ['providers', 'models', 'lsp'];

const isTree = (value: unknown): value is Tree => typeof value === 'object' && value !== null && !Array.isArray(value);
const mapValues = (tree: Tree, change: (value: unknown) => unknown): Tree =>
  Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, change(value)]));

/** An address without the password or query that may carry a key. */
export function publicAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return origin + pathname.replace(/\/$/, '');
}

/** The keys that are set but that a3s does not act on. */
export function unusedKeys(settings: Settings): string[] {
  return UNUSED_KEYS.filter((key) => key in settings).map(snakeCase);
}

/** The settings in force, in snake_case and safe to show. */
export function maskedSettings(settings: Settings): Tree {
  const mask = (key: string, value: unknown): unknown => {
    if (key === 'apiKey') return MASK;
    if (key === 'baseUrl') return publicAddress(String(value));
    if (!isTree(value)) return value;
    if (key === 'headers') return mapValues(value, () => MASK);
    return LABELLED.includes(key) ? mapValues(value, (each) => visit(each as Tree)) : visit(value);
  };
  const visit = (tree: Tree): Tree =>
    Object.fromEntries(
      Object.entries(tree)
        .filter(([key]) => tree !== settings || !(UNUSED_KEYS as string[]).includes(key))
        .map(([key, value]) => [snakeCase(key), mask(key, value)] as const)
        .filter(([, value]) => !(typeof value === 'object' && Object.keys(value ?? {}).length === 0)),
    );
  return visit(settings);
}

export function printAcl(tree: Tree, indent = ''): string {
  const block = (head: string, body: unknown) =>
    `${indent}${head} {\n${printAcl(body as Tree, `${indent}  `)}${indent}}\n`;
  const statement = ([key, value]: [string, unknown]): string => {
    if (!isTree(value)) return `${indent}${/^\w+$/.test(key) ? key : JSON.stringify(key)} = ${JSON.stringify(value)}\n`;
    if (!LABELLED.includes(key)) return block(key, value);
    return Object.entries(value)
      .map(([label, body]) => block(`${key} ${JSON.stringify(label)}`, body))
      .join('');
  };
  return Object.entries(tree).map(statement).join('');
}
