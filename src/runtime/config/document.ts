import { readFileSync, statSync } from 'node:fs';
import { A3sError, ifExists } from '../base/errors.ts';
import { decodeText } from '../workspace/edit/encoding.ts';
import { AclError, parseAcl, positionOf } from './acl.ts';
import type { Reader, Scope } from './readers.ts';

const MAX_BYTES = 1024 * 1024;

export class DocumentError extends A3sError {
  readonly position: { line: number; column: number };
  readonly reason: string;

  constructor(path: string, position: DocumentError['position'], { message, suggestion }: AclError) {
    super('CONFIG_INVALID', `${path}:${position.line}:${position.column}: ${message}`, suggestion);
    this.position = position;
    this.reason = message;
  }
}

/** The text of a settings file, or `undefined` if there is none. */
export async function readDocument(path: string): Promise<string | undefined> {
  const stats = ifExists(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  const decoded = stats.isFile() && stats.size <= MAX_BYTES && (await decodeText(readFileSync(path)));
  if (decoded) return decoded.text;
  throw new A3sError('CONFIG_INVALID', `${path} is not a text file of at most 1 MiB.`, 'Replace or remove it.');
}

export function parseDocument<T>(path: string, text: string, read: Reader<T>, scope: Scope): T | undefined {
  try {
    return read(parseAcl(text), '', scope);
  } catch (error) {
    if (!(error instanceof AclError)) throw error;
    throw new DocumentError(path, positionOf(text, error.at), error);
  }
}
