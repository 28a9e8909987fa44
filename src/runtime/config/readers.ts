import { closestMatch } from 'leven';
import type { Environment } from '../base/home.ts';
import type { Integer } from '../base/integer.ts';
import { isSecure } from '../base/net/loopback.ts';
import type { ToolTable } from '../protocol/tool-info.ts';
import { type AclEntry, AclError, type AclNode } from './acl.ts';

/** Readers turn ACL nodes into typed values, or throw an `AclError` at the offending node. */
export type Reader<T> = (node: AclNode, path: string, scope: Scope) => T | undefined;

export interface Scope {
  env: Environment;
  /** For a document that holds rules. */
  tools?: ToolTable;
  /** Filled while reading: the variable that each `env()` key names, by the key's path. */
  variables: Map<string, string>;
}

export type Shape<Fields> = { [Key in keyof Fields]?: Fields[Key] extends Reader<infer T> ? T : never };

export const snakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
export const folded = (key: string): string => key.replaceAll('_', '').toLowerCase();

/** A scalar that `convert` accepts. `null`, and an `env()` that is unset or empty, leave the key absent. */
export function scalar<T>(wanted: string, convert: (value: string | number | boolean) => T | undefined): Reader<T> {
  return (node, path, scope) => {
    const value = node.kind === 'call' ? evaluate(node, path, scope) : node.kind === 'scalar' ? node.value : undefined;
    if (value === null) return undefined;
    const converted = value === undefined ? undefined : convert(value);
    if (converted !== undefined) return converted;
    const variable = scope.variables.get(path);
    throw new AclError(node.at, `${path} must be ${wanted}`, variable && `Its value comes from ${variable}.`);
  };
}

function evaluate(call: AclNode & { kind: 'call' }, path: string, scope: Scope): string | null {
  const args = call.args.map((arg) => text(arg, path, scope));
  if (call.name === 'concat') return args.includes(undefined) ? null : args.join('');
  if (call.name !== 'env') throw new AclError(call.at, `unknown function ${call.name}`, 'Use env() or concat().');
  const [name] = args;
  if (!name || args.length > 1) throw new AclError(call.at, 'env() takes one name', 'Write env("NAME").');
  scope.variables.set(path, name);
  return (Object.hasOwn(scope.env, name) && scope.env[name]?.trim()) || null;
}

export const text: Reader<string> = scalar('text in double quotes', (value) =>
  typeof value === 'string' ? value : undefined,
);

export const matching = (pattern: RegExp, wanted: string): Reader<string> =>
  scalar(wanted, (value) => (typeof value === 'string' && pattern.test(value.trim()) ? value.trim() : undefined));

export const url: Reader<string> = scalar('an address that starts with http:// or https://', (value) => {
  const address = String(value).trim();
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? address : undefined;
});

/** For an address that is sent a login. */
export const secureUrl: Reader<string> = scalar(
  'an address that starts with https://, or http:// on this machine',
  (value) => {
    const address = String(value).trim();
    return /^https?:\/\//i.test(address) && URL.canParse(address) && isSecure(new URL(address)) ? address : undefined;
  },
);

export const flag: Reader<boolean> = scalar('true or false', (value) =>
  [true, false].find((choice) => String(choice) === String(value)),
);

export const number = (wanted: string, valid: (value: number) => boolean): Reader<number> =>
  scalar(wanted, (value) => (/\d/.test(String(value)) && valid(Number(value)) ? Number(value) : undefined));

export const count: Reader<Integer> = number(
  'a whole number above 0',
  (value) => Number.isSafeInteger(value) && value > 0,
);
export const whole: Reader<Integer> = number(
  'a whole number, 0 or more',
  (value) => Number.isSafeInteger(value) && value >= 0,
);
export const duration: Reader<Integer> = number(
  'milliseconds, from 1 to 2147483647',
  (value) => value >= 1 && value < 2 ** 31,
);
export const amount = number('a number, 0 or more', (value) => Number.isFinite(value) && value >= 0);
export const headerValue = matching(/^[ -~]*$/, 'text of printable ASCII characters');

export const oneOf = <T extends string>(choices: readonly T[]): Reader<T> =>
  scalar(`one of ${choices.join(', ')}`, (value) => choices.find((choice) => choice === String(value).toLowerCase()));

export const list =
  <T>(item: Reader<T>): Reader<T[]> =>
  (node, path, scope) => {
    if (node.kind !== 'list') throw new AclError(node.at, `${path} must be a list`, 'Write it as ["…", "…"].');
    return node.items.map((child) => item(child, path, scope)).filter((value) => value !== undefined);
  };

/** A block with known keys, spelled in snake_case or camelCase. */
export const block = <Fields extends Record<string, Reader<unknown>>>(fields: Fields): Reader<Shape<Fields>> => {
  const known = new Map(Object.keys(fields).map((key) => [folded(key), key]));
  return (node, path, scope) => {
    if (node.kind !== 'object') throw new AclError(node.at, `${path} must be a block in { }`, LABEL_HINT);
    const entries = node.entries.map((entry) => {
      const key = known.get(folded(entry.key));
      if (key) return { ...entry, key };
      throw unknownKey(entry, path, Object.keys(fields).map(snakeCase));
    });
    const read = ({ key, value }: AclEntry) => fields[key]?.(value, join(path, snakeCase(key)), scope);
    return collect(entries, read) as Shape<Fields>;
  };
};

/** A block in which a list that is given again adds to the earlier one. */
export const cumulative =
  <T>(read: Reader<T>): Reader<T> =>
  (node, path, scope) => {
    if (node.kind !== 'object') return read(node, path, scope);
    const items = new Map<string, AclNode[]>();
    const entries = node.entries.map((entry) => {
      const { key, value } = entry;
      if (value.kind !== 'list') return entry;
      const all = [...(items.get(folded(key)) ?? []), ...value.items];
      items.set(folded(key), all);
      return { ...entry, value: { ...value, items: all } };
    });
    return read({ ...node, entries }, path, scope);
  };

/** Labelled blocks, or an object whose keys the user chooses. */
export const named =
  <T>(item: Reader<T>): Reader<Record<string, T>> =>
  (node, path, scope) => {
    if (node.kind !== 'object') throw new AclError(node.at, `${path} must be a block in { }`, LABEL_HINT);
    return collect(node.entries, ({ key, value }) => item(value, join(path, key), scope));
  };

const LABEL_HINT = 'Blocks look like limit { … }, and named ones like providers "name" { … }.';
const join = (path: string, key: string): string => (path ? `${path}.${key}` : key);

/** Repeated blocks add up; for anything else the last assignment wins. */
function collect<T>(entries: AclEntry[], read: (entry: AclEntry) => T | undefined): Record<string, T> {
  const last = new Map<string, AclEntry>();
  for (const entry of entries) {
    const earlier = last.get(entry.key)?.value;
    const { value } = entry;
    if (earlier?.kind === 'object' && value.kind === 'object') earlier.entries.push(...value.entries);
    else last.set(entry.key, entry);
  }
  const values = [...last.values()].map((entry) => [entry.key, read(entry)] as const);
  return Object.fromEntries(values.filter((pair): pair is [string, T] => pair[1] !== undefined));
}

function unknownKey({ key, at }: AclEntry, path: string, keys: string[]): AclError {
  const typed = snakeCase(key).slice(0, 64);
  const guess =
    closestMatch(typed, keys, { maxDistance: Math.ceil(typed.length / 3) }) ??
    keys.find((candidate) => candidate.split('_').includes(typed));
  const suggestion = guess ? `Did you mean ${guess}?` : `Known keys: ${keys.join(', ')}.`;
  return new AclError(at, `unknown key ${key}${path ? ` in ${path}` : ''}`, suggestion);
}
