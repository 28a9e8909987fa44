import { snakeCase } from './readers.ts';
import type { Settings } from './schema.ts';

/** Settings as ACL spells them. A key that is `undefined` is left out. */
export type AclTree = Record<string, unknown>;

/** A value such as `env("NAME")`. */
export class AclCall {
  readonly text: string;

  constructor(name: string, ...args: (string | AclCall)[]) {
    this.text = `${name}(${args.map(printValue).join(', ')})`;
  }
}

const MASK = '********';
const SECRET_KEYS = ['apiKey', 'clientSecret', 'privateKey', 'idToken', 'password', 'secretAccessKey', 'sessionToken'];
const ADDRESS_KEYS = ['baseUrl', 'url', 'os', 'endpoint'];

export const isTree = (value: unknown): value is AclTree =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof AclCall);
const mapValues = (tree: AclTree, change: (value: unknown) => unknown): AclTree =>
  Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, change(value)]));

/** An address without the password or query that may carry a key. */
export function publicAddress(address: string): string {
  const { protocol, host, pathname } = new URL(address);
  return `${protocol}//${host}${pathname.replace(/\/$/, '')}`;
}

/** The settings in force, in snake_case and safe to show. */
export function maskedSettings(settings: Settings, labelled: string[]): AclTree {
  const mask = (key: string, value: unknown): unknown => {
    if (SECRET_KEYS.includes(key)) return MASK;
    if (!isTree(value)) return ADDRESS_KEYS.includes(key) ? publicAddress(String(value)) : value;
    // In these three the user chooses the keys.
    if (key === 'attributes') return value;
    if (key === 'env' || key === 'headers') return mapValues(value, () => MASK);
    return labelled.includes(snakeCase(key)) ? mapValues(value, (each) => visit(each as AclTree)) : visit(value);
  };
  const visit = (tree: AclTree): AclTree =>
    Object.fromEntries(
      Object.entries(tree)
        .map(([key, value]) => [snakeCase(key), mask(key, value)] as const)
        .filter(([, value]) => !(typeof value === 'object' && Object.keys(value ?? {}).length === 0)),
    );
  return visit({ ...settings });
}

export function printValue(value: unknown): string {
  if (value instanceof AclCall) return value.text;
  return Array.isArray(value) ? `[${value.map(printValue).join(', ')}]` : JSON.stringify(value);
}

export function printAcl(tree: AclTree, labelled: string[] = [], indent = ''): string {
  const block = (head: string, body: unknown) => {
    const inner = printAcl(body as AclTree, labelled, `${indent}  `);
    return `${indent}${head} {${inner && `\n${inner}${indent}`}}\n`;
  };
  const statement = ([key, value]: [string, unknown]): string => {
    if (value === undefined) return '';
    if (!isTree(value)) return `${indent}${/^[a-z_]\w*$/i.test(key) ? key : printValue(key)} = ${printValue(value)}\n`;
    if (!labelled.includes(key)) return block(key, value);
    return Object.entries(value)
      .map(([label, body]) => block(`${key} ${printValue(label)}`, body))
      .join('');
  };
  return Object.entries(tree).map(statement).join('');
}
