import { digestOf } from '../../base/fs/bytes.ts';

const MAX_NAME = 64;
const MAX_SERVER = 32;

const marked = (name: string, original: string, length: number): string =>
  `${name.slice(0, length - 7).replace(/_+$/, '')}-${digestOf(original).slice(0, 6)}`;

/** `mcp__server__`. The server's part never holds `__` or ends in `_`, so that rules can match it whole. */
export function prefixOf(server: string): string {
  const plain = server.replace(/[^a-z\d-]+/gi, '_').replace(/^_|_$/g, '');
  const fits = plain && plain.length <= MAX_SERVER && /^[ -~]+$/.test(server);
  return `mcp__${fits ? plain : marked(plain, server, MAX_SERVER)}__`;
}

/** Gives names that every provider takes, and that differ in more than case, which rules ignore. */
export function namer(server: string): (name: string) => string {
  const prefix = prefixOf(server);
  const taken = new Set<string>();
  return (original) => {
    const plain = original.replace(/[^\w-]/g, '_');
    const maxLength = MAX_NAME - prefix.length;
    const fits = plain && plain.length <= maxLength && /^[ -~]+$/.test(original) && !taken.has(plain.toLowerCase());
    const name = fits ? plain : marked(plain, original, maxLength);
    taken.add(name.toLowerCase());
    return prefix + name;
  };
}
