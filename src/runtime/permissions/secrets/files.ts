import { isUtf8 } from 'node:buffer';
import { readFileSync, type Stats } from 'node:fs';
import { basename, relative } from 'node:path';
import { hideFromDiagnostics } from '../../base/diagnostics/redact.ts';
import { statOrNothing } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { CUE, privateKeysIn } from '../../base/secret-patterns.ts';
import type { CommittedContent } from './committed.ts';
import { applyMasks, loneSecretIn, type MaskedValue, valuesToMask } from './mask.ts';
import { isInTestFolder, kindOfName, type NameKind } from './names.ts';

/** Larger files are data. One whose name speaks of secrets is read up to the second limit, and withheld past it. */
const MAX_POSSIBLE_BYTES = 256 * 1024;
const MAX_NAMED_BYTES = 8 * 1024 * 1024;
const KEY_FILE = /PRIVATE KEY|^PuTTY-User-Key|^[\da-f]{32,}$/m;

export interface SecretFile {
  path: string;
  /** The path whose name tells its format: that of a symlink to it, or its own before a move. */
  namesake: string;
  size: number;
  text: string;
  /** Latin-1 keeps the bytes of any other encoding. */
  encoding: 'utf8' | 'latin1';
  /** Empty if it is withheld whole. */
  values: MaskedValue[];
  /** What would be masked in an edited text, if the file's format does not decide that. */
  findValues?(text: string): MaskedValue[];
}

export function textIn(bytes: Buffer): Pick<SecretFile, 'text' | 'encoding'> {
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  return { text: bytes.toString(encoding), encoding };
}

export const maskedBytes = ({ text, encoding, values }: SecretFile): Buffer =>
  Buffer.from(applyMasks(text, values), encoding);

const versionOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
const keyOf = ({ name, value }: MaskedValue): string => `${name}=${value.replaceAll('\r', '')}`;

/** Knows which files hold secrets, by name and by content. A file is read again only when it has changed. */
export class SecretFiles {
  /** As of the last scan of each. */
  readonly found = new Map<string, SecretFile>();
  /** The text of files that look secret, but hold only what was committed or what the agent wrote. */
  readonly cleared = new Map<string, string>();
  readonly #root: string;
  readonly #committed: CommittedContent;
  readonly #versions = new Map<string, string>();
  readonly #everFound = new Set<string>();
  readonly #namesakes = new Map<string, string>();
  /** What the agent wrote itself is no secret from it, even after the user has added to the file. */
  readonly #ownValues = new Set<string>();

  constructor(root: string, committed: CommittedContent) {
    this.#root = root;
    this.#committed = committed;
  }

  kindOf(path: string): NameKind | undefined {
    return kindOfName(this.#nameOf(this.#namesakes.get(path) ?? path));
  }

  get(path: string): SecretFile | undefined {
    this.examine([path]);
    return this.found.get(path);
  }

  /** The name that a path was checked by, if it was ever secret. It may be gone since. */
  lastNamesake(path: string): string | undefined {
    return this.#everFound.has(path) ? (this.#namesakes.get(path) ?? path) : undefined;
  }

  examine(paths: Iterable<string>): void {
    const suspects = [...paths].flatMap((path) => this.#readIfChanged(path) ?? []);
    if (suspects.length === 0) return;
    const committed = this.#committed.read(suspects.map(({ path }) => path));
    for (const suspect of suspects) {
      const file = this.#withoutKnown(suspect, committed.get(suspect.path)?.toString(suspect.encoding));
      if (file) {
        this.found.set(file.path, file);
        this.#everFound.add(file.path);
        hideFromDiagnostics(file.values.map(({ value }) => value));
      } else this.cleared.set(suspect.path, suspect.text);
    }
  }

  /** Has `path` checked by another name. */
  alias(path: string, namesake: string): void {
    if (this.#namesakes.get(path) === namesake) return;
    this.#namesakes.set(path, namesake);
    this.#versions.delete(path);
    this.examine([path]);
  }

  /** Takes all that a file holds now for the agent's own writing. */
  markAsOwn(path: string): void {
    const file = this.#readIfChanged(path);
    if (!file) return;
    this.cleared.set(path, file.text);
    this.addOwnValues(path, file.values);
    if (file.values.length === 0) this.#ownValues.add(`${path} ${file.text}`);
  }

  addOwnValues(path: string, values: MaskedValue[]): void {
    for (const value of values) this.#ownValues.add(`${path} ${keyOf(value)}`);
  }

  #nameOf(path: string): string {
    return path.startsWith(this.#root) ? path.slice(this.#root.length) : relative(this.#root, path);
  }

  #readIfChanged(path: string): SecretFile | undefined {
    const kind = this.kindOf(path);
    const stats = kind && statOrNothing(path);
    if (stats && this.#versions.get(path) === versionOf(stats)) return undefined;
    this.found.delete(path);
    this.cleared.delete(path);
    this.#versions.delete(path);
    if (!kind || !stats?.isFile()) return undefined;
    this.#versions.set(path, versionOf(stats));
    try {
      return readSuspect(path, this.#namesakes.get(path) ?? path, kind, stats.size);
    } catch (error) {
      // What cannot be read gives nothing away.
      logSwallowed('read a secret file', error);
      return undefined;
    }
  }

  /** What was committed is no secret, except for a private key outside the folders of tests. */
  #withoutKnown(file: SecretFile, committed: string | undefined): SecretFile | undefined {
    const { path, namesake, text } = file;
    const keepsKeys = !isInTestFolder(this.#nameOf(path));
    if (file.values.length === 0) {
      const isKey = KEY_FILE.test(text) || /^id_|\.(p12|pfx|jks)$/i.test(basename(namesake));
      const isUnchanged = committed?.replaceAll('\r', '') === text.replaceAll('\r', '');
      return this.#ownValues.has(`${path} ${text}`) || (isUnchanged && !(isKey && keepsKeys)) ? undefined : file;
    }
    const known = new Set(valuesToMask(namesake, committed ?? '').map(keyOf));
    const keys = keepsKeys ? privateKeysIn(text) : [];
    const values = file.values.filter(
      (value) =>
        !this.#ownValues.has(`${path} ${keyOf(value)}`) &&
        (!known.has(keyOf(value)) || keys.some(({ start, end }) => start < value.end && end > value.start)),
    );
    return needsMasks(this.kindOf(path), values) ? { ...file, values } : undefined;
  }
}

const needsMasks = (kind: NameKind | undefined, values: MaskedValue[]): boolean =>
  values.some(({ isSecret }) => isSecret || kind === 'settings');

function readSuspect(path: string, namesake: string, kind: NameKind, size: number): SecretFile | undefined {
  const isSecretByName = kind === 'credentials' || kind === 'settings';
  const isTooLarge = size > (kind === 'possible' ? MAX_POSSIBLE_BYTES : MAX_NAMED_BYTES);
  const bytes = isTooLarge ? Buffer.alloc(0) : readFileSync(path);
  const { text, encoding } = textIn(bytes);
  const whole: SecretFile = { path, namesake, size, text, encoding, values: [] };
  if (kind === 'credentials' || (kind === 'key' && KEY_FILE.test(text))) return whole;
  if (isTooLarge || bytes.includes(0)) {
    // UTF-16, which PowerShell writes, cannot be masked.
    const narrow = /^(\xff\xfe|\xfe\xff)/.test(text) ? text.slice(2).replaceAll('\0', '') : '';
    return isSecretByName || needsMasks(kind, valuesToMask(namesake, narrow)) ? whole : undefined;
  }
  const values = isSecretByName || CUE.test(text) || loneSecretIn(namesake, text) ? valuesToMask(namesake, text) : [];
  return needsMasks(kind, values) ? { ...whole, values } : undefined;
}
