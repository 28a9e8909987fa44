import { createHash } from 'node:crypto';
import { canonicalJson } from './json.ts';
import { spelled } from './validate.ts';

/** `sha256:` and the hash of a JSON value, whatever the order of its keys. */
export const canonicalDigest = (value: unknown): string =>
  `sha256:${createHash('sha256').update(canonicalJson(value)).digest('hex')}`;

export const sha256Digest = spelled('sha256: and 64 hex digits in lower case', /^sha256:[\da-f]{64}$/);
