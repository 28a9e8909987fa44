import { randomUUID } from 'node:crypto';
import { relative } from 'node:path';
import { mergeSpans, privateKeysIn, type Span, tokensIn } from '../../base/secret-patterns.ts';
import type { CommittedContent } from './committed.ts';
import { type SecretFile, textIn } from './files.ts';
import { type MaskedValue, maskFor } from './mask.ts';
import { isInTestFolder } from './names.ts';

export const MAX_COPY_BYTES = 8 * 1024 * 1024;

interface Options {
  root: string;
  committed: CommittedContent;
  /** Where the values of secret files stand in a text. */
  valuesIn(text: string): Span[];
  /** The model wrote it, or may read it elsewhere. */
  isReadable(value: string): boolean;
}

/** Finds secrets in files that are no secret files, such as source, so that the file tools can mask them there too. */
export class CopiedSecrets {
  readonly #options: Options;
  readonly #ownTokens = new Set<string>();
  readonly #masks = new Map<string, string>();
  readonly #taken = new Set<string>();

  constructor(options: Options) {
    this.#options = options;
  }

  /** The tokens that the model adds to a text are no secret from it. */
  noteWritten(text: string, before = ''): void {
    const tokens = tokensIn(text).map(({ start, end }) => text.slice(start, end));
    for (const token of tokens) if (!before.includes(token)) this.#ownTokens.add(token);
  }

  isOwn(token: string): boolean {
    return this.#ownTokens.has(token);
  }

  /** The file with its secrets marked, if it has any. What was committed is none, but for a private key outside tests. */
  in(path: string, bytes: Buffer): SecretFile | undefined {
    if (bytes.length > MAX_COPY_BYTES || bytes.includes(0) || bytes.subarray(0, 1024).includes('%PDF-1')) return;
    const { text, encoding } = textIn(bytes);
    const suspects = this.#suspectsIn(text);
    if (suspects.length === 0) return undefined;
    const { root, committed } = this.#options;
    const old = committed.read([path]).get(path)?.toString(encoding).replaceAll('\r', '') ?? '';
    const keys = new Set(isInTestFolder(relative(root, path)) ? [] : privateKeysIn(text).map(({ start }) => start));
    const values = suspects.filter(({ start, value }) => keys.has(start) || !old.includes(value.replaceAll('\r', '')));
    if (values.length === 0) return undefined;
    const findValues = (edited: string) => this.#suspectsIn(edited);
    return { path, namesake: path, size: bytes.length, text, encoding, values, findValues };
  }

  #suspectsIn(text: string): MaskedValue[] {
    const { valuesIn, isReadable } = this.#options;
    const tokens = tokensIn(text).filter(({ start, end }) => !isReadable(text.slice(start, end)));
    return mergeSpans([...valuesIn(text), ...tokens]).map(({ start, end }) => {
      const value = text.slice(start, end);
      return { start, end, name: '', value, mask: this.#maskOf(value), isSecret: true };
    });
  }

  /** A copy has no name to make its mask from, and one made from the value would let a guess be checked. */
  #maskOf(value: string): string {
    let mask = this.#masks.get(value);
    if (mask) return mask;
    do mask = maskFor(randomUUID());
    while (this.#taken.has(mask));
    this.#taken.add(mask);
    this.#masks.set(value, mask);
    return mask;
  }
}
