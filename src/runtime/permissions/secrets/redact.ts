import { openLength } from '../../base/open-length.ts';
import { encodedForms, openTokenLength, replaceSpans, type Span, tokensIn } from '../../base/secret-patterns.ts';
import { escapeRegExp } from '../../base/strings.ts';
import type { SecretFile } from './files.ts';
import { MASK, type MaskedValue, maskFor } from './mask.ts';
import { isPlaceholder, isSecretName } from './values.ts';

/** A shorter value, or a stock password, would turn up in ordinary text. It is known by what stands before it. */
const MIN_LENGTH = 6;
const CONTEXT_LENGTH = 24;
const TOKEN_MASK = maskFor('token');

/** Puts the masks of secret files in place of their values, wherever those turn up. A value once added stays. */
export class Redactions {
  readonly #masks = new Map<string, string>();
  readonly #added = new WeakSet<MaskedValue>();
  #pattern: RegExp | undefined;

  add({ text }: Pick<SecretFile, 'text'>, values: MaskedValue[], minLength = MIN_LENGTH): void {
    for (const each of values.filter((value) => !this.#added.has(value))) {
      const { name, value, start, isSecret } = each;
      const mask = each.mask.replaceAll('"', '');
      const isWord = /^\p{L}{0,15}$/u.test(value) && !isSecret && !isSecretName(name);
      this.#added.add(each);
      if (value.length >= minLength && !isWord && !isPlaceholder(value)) {
        for (const form of encodedForms(value)) this.#masks.set(form, mask);
      } else {
        const lead = /[\w.-]+\W{1,5}$/.exec(text.slice(Math.max(0, start - 80), start))?.[0];
        if (lead) this.#masks.set(lead + value, lead + mask);
      }
      this.#pattern = undefined;
    }
  }

  /** For a file that has no masked form: its long words, and whatever follows `password` or ends a line. */
  addWhole({ text }: SecretFile): void {
    for (const [word] of text.matchAll(
      /[A-Za-z\d+/]{32,200}|(?<=password\s)\S{6,200}|(?<=:)[^\s:@/]{6,200}(?=@|$)/gm,
    )) {
      if (!this.#masks.has(word)) this.#pattern = undefined;
      this.#masks.set(word, TOKEN_MASK);
    }
  }

  apply(text: string): string {
    if (this.#masks.size === 0) return text;
    return text.replace(this.#compiled(), (value) => this.#masks.get(value) ?? value);
  }

  /** Where the values stand, without the names that short ones are known by. */
  spansIn(text: string): Span[] {
    if (this.#masks.size === 0) return [];
    return [...text.matchAll(this.#compiled())].map(({ 0: found, index }) => ({
      start: index + (this.#masks.get(found)?.search(MASK) ?? 0),
      end: index + found.length,
    }));
  }

  #compiled(): RegExp {
    this.#pattern ??= new RegExp(
      [...this.#masks.keys()]
        .sort((a, b) => b.length - a.length)
        .map(escapeRegExp)
        .join('|'),
      'g',
    );
    return this.#pattern;
  }

  /** How many characters at the end of `text` may be the start of a value whose rest is still to come. */
  openLength(text: string): number {
    return openLength(text, this.#masks.keys());
  }
}

export interface Redactor {
  /** `before` is the end of what has been passed on already. */
  apply(text: string, before?: string): string;
  openLength(text: string): number;
  /** What it looks for has no set length, so an open end must be held back before it is redacted. */
  holdsFirst?: boolean;
}

/** The last net, for what commands print: private keys and tokens of well-known shapes, whatever file they come from. */
export const tokenRedactor = (isKnown: (token: string) => boolean): Redactor => ({
  apply(text, before = '') {
    const all = before + text;
    const unknown = tokensIn(all).filter(({ start, end }) => start >= before.length && !isKnown(all.slice(start, end)));
    return replaceSpans(all, unknown, () => TOKEN_MASK).slice(before.length);
  },
  openLength: openTokenLength,
  holdsFirst: true,
});

/** Redacts text that comes in pieces, holding back what may be the first part of a secret. */
export class RedactingStream {
  readonly #stages: { redactor: Redactor; held: string; before: string }[];

  constructor(redactors: Redactor[]) {
    this.#stages = redactors.map((redactor) => ({ redactor, held: '', before: '' }));
  }

  write(chunk: string, isLast = false): string {
    return this.#stages.reduce((piece, stage) => {
      const { redactor, held, before } = stage;
      const all = redactor.holdsFirst ? held + piece : redactor.apply(held + piece);
      const open = isLast ? 0 : redactor.openLength(redactor.holdsFirst ? before + all : all);
      const text = all.slice(0, Math.max(0, all.length - open));
      stage.held = all.slice(text.length);
      stage.before = (before + text.slice(-CONTEXT_LENGTH)).slice(-CONTEXT_LENGTH);
      return redactor.holdsFirst ? redactor.apply(text, before) : text;
    }, chunk);
  }
}
