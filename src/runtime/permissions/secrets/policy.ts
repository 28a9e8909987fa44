import { readFileSync } from 'node:fs';
import { readSmallFile } from '../../base/fs/files.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { Rule } from '../rules/rule.ts';
import type { CommittedContent } from './committed.ts';
import { CopiedSecrets, MAX_COPY_BYTES } from './copies.ts';
import { maskedBytes, type SecretFile, SecretFiles } from './files.ts';
import { applyMasks, type MaskedValue, valuesToMask } from './mask.ts';
import { blankContent, FILE_MASK, type MaskedCopy } from './masked-copies.ts';
import { Redactions, type Redactor, tokenRedactor } from './redact.ts';
import { secretsGrant } from './reveal.ts';
import { SecretScan } from './scan.ts';

/** A value this long is in no ordinary text by chance. */
const DISTINCT_LENGTH = 12;
const GIT_CONFIG = /\.git[\\/](modules[\\/].+[\\/])?config$/;

const secretsOf = ({ values }: SecretFile): MaskedValue[] => values.filter(({ isSecret }) => isSecret);

export interface SecretPolicyOptions {
  root: string;
  committed: CommittedContent;
  isTracked(path: string): boolean;
  /** What stands in the brackets of each `secrets(…)` grant or allow rule. */
  granted(): string[];
  matches(rule: Rule, path: string): boolean;
  /** The user lets the model itself read it. */
  isOpen(path: string): boolean;
  /** It is out of reach for another reason, so not even its masked form is shown. */
  isBarred(path: string): boolean;
}

/** Decides who gets which values of a secret file, and keeps track of what output must be cleared of. */
export class SecretPolicy {
  readonly files: SecretFiles;
  readonly scan: SecretScan;
  readonly copies: CopiedSecrets;
  /** Values that commands were given. They may have been copied anywhere, so all results are cleared of them. */
  readonly released = new Redactions();
  /** Values that a command should not have, but might: outside the sandbox, or from git's index. */
  readonly #withheld = new Redactions();
  /** By command, the grants for want of which it may have gone wrong. */
  readonly #missed = new Map<string, string[]>();
  readonly #options: SecretPolicyOptions;

  constructor(options: SecretPolicyOptions) {
    this.#options = options;
    this.files = new SecretFiles(options.root, options.committed);
    this.scan = new SecretScan(this.files, options.isTracked);
    this.copies = new CopiedSecrets({
      root: options.root,
      committed: options.committed,
      valuesIn: (text) => [this.released, this.#withheld].flatMap((known) => known.spansIn(text)),
      isReadable: (value) => this.#isReadable(value),
    });
  }

  /** The file, if the model may not have its real content. */
  closed(path: string): SecretFile | undefined {
    this.noteGitConfig(path);
    const file = this.files.get(path);
    return file && !this.#options.isOpen(path) ? file : undefined;
  }

  /** The file, if the model is shown its masked form. */
  masked(path: string): SecretFile | undefined {
    const file = this.closed(path);
    return file?.values.length && !this.#options.isBarred(path) ? file : undefined;
  }

  /** Any other file, if it holds a token or a secret file's value. Only the file tools mask it, as it has to run. */
  withCopies(path: string): SecretFile | undefined {
    const stats = statOrNothing(path);
    if (!stats?.isFile() || stats.size > MAX_COPY_BYTES || this.#options.isOpen(path)) return undefined;
    // The user was asked for one that is secret or barred.
    if (this.files.get(path) || this.#options.isBarred(path)) return undefined;
    this.#learnAround([path]);
    return this.copies.in(path, readFileSync(path));
  }

  #learnAround(paths: string[]): void {
    this.scan.runAround(this.#options.root, paths);
    for (const file of this.list()) this.#withheld.add(file, secretsOf(file), DISTINCT_LENGTH);
  }

  /** The closed files that are known of now. */
  list(): SecretFile[] {
    const { isOpen, isBarred } = this.#options;
    return [...this.files.found.values()].filter(({ path }) => !isOpen(path) && !isBarred(path));
  }

  /** Git needs its real config, so a password in a remote's URL is taken out of results instead. */
  noteGitConfig(path: string): void {
    if (!path.endsWith('config') || !GIT_CONFIG.test(path) || this.#options.isOpen(path)) return;
    const text = readSmallFile(path) ?? '';
    const values = valuesToMask('.gitconfig', text);
    this.released.add(
      { text },
      values.filter(({ isSecret, end }) => isSecret || text[end] === '@'),
    );
  }

  /** A rename onto a masked file takes its bind mount away, so a command that is running can read the new one. */
  noteReplaced(path: string): void {
    if (!this.files.found.has(path) || !statOrNothing(path)) return;
    const file = this.closed(path);
    if (file?.values.length === 0) this.released.addWhole(file);
    else if (file) this.released.add(file, secretsOf(file), DISTINCT_LENGTH);
  }

  /** Whether commands may have all of a file, or else one of its entries. */
  isGranted(path: string, entry?: string): boolean {
    return this.#options.granted().some((grant) => {
      const [, pattern = grant, name] = /^(..+):([^/\\:]+)$/.exec(grant) ?? [];
      return (name === undefined || name === entry) && this.#options.matches(new Rule(`secrets(${pattern})`), path);
    });
  }

  /** The values that are still masked for commands. */
  maskedForCommands({ path, values }: SecretFile): MaskedValue[] {
    return this.#options.granted().length === 0 ? values : values.filter(({ name }) => !this.isGranted(path, name));
  }

  noteMissed(command: string, grants: string[]): void {
    this.#missed.set(command, grants);
  }

  /** What to ask the user for when such a command is run again, with or without what its output was piped into. */
  neededBy(command: string): string[] {
    const core = command.replace(/\s*(2>&1|\|(?!\|)).*/s, '').trim();
    const granted = this.#options.granted().map((file) => secretsGrant(file));
    const grants = [...this.#missed].flatMap(([earlier, missed]) => (core && earlier.includes(core) ? missed : []));
    return [...new Set(grants)].filter((grant) => !granted.includes(grant));
  }

  /** What a command's output passes through. A token that the model may read, or wrote in `command`, is let through. */
  redactors(command = ''): Redactor[] {
    const isKnown = (token: string) => command.includes(token) || this.#isReadable(token);
    return [this.released, this.#withheld, tokenRedactor(isKnown)];
  }

  /** Clears text that is only shown, never edited, as a command's output is cleared. It comes from `paths`. */
  redact(text: string, paths: string[] = []): string {
    this.#learnAround(paths);
    return this.redactors().reduce((rest, redactor) => redactor.apply(rest), text);
  }

  /** No mask holds outside the sandbox, so there output is all that can be guarded. */
  prepareUnsandboxed(): void {
    this.prepareMaskedCopies();
    for (const file of this.list()) if (file.values.length === 0) this.#withheld.addWhole(file);
  }

  #isReadable(token: string): boolean {
    const { found, cleared } = this.files;
    const shown = [...found.values()].flatMap(({ path, text, values }) =>
      this.#options.isOpen(path) ? text : values.length > 0 ? applyMasks(text, values) : [],
    );
    return this.copies.isOwn(token) || [...cleared.values(), ...shown].some((text) => text.includes(token));
  }

  /** Scans for secret files again, and gives what the next command is to find in their places. */
  prepareMaskedCopies(): MaskedCopy[] {
    this.scan.run();
    return this.list().map((file) => {
      const values = this.maskedForCommands(file);
      const isBlank = file.values.length === 0 && !this.isGranted(file.path);
      this.#withheld.add(file, secretsOf(file), DISTINCT_LENGTH);
      if (file.values.length === 0 && !isBlank) this.released.addWhole(file);
      if (values !== file.values)
        this.released.add(
          file,
          file.values.filter((value) => !values.includes(value)),
        );
      if (isBlank) return { path: file.path, content: blankContent(file.size), masks: [FILE_MASK] };
      const masks = values.map(({ mask }) => mask.replaceAll('"', ''));
      return { path: file.path, content: maskedBytes({ ...file, values }), masks };
    });
  }
}
