import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, ifExists } from '../base/errors.ts';
import { digestOf, writeAtomically } from '../base/fs/bytes.ts';
import { statOrNothing } from '../base/fs/paths.ts';
import type { Home } from '../base/home.ts';

interface TrustRecord {
  version: 1;
  path: string;
  sha256: string;
  /** A fingerprint of each script that the content names. */
  scripts?: Record<string, string>;
}

/** A larger program would slow every start if it were read. No command can set a file's ctime. */
const MAX_HASHED_BYTES = 1 << 20;

/**
 * Remembers, outside any workspace, which content the user trusts at which path.
 * Each path has a file of its own, so that two instances never overwrite each other's answers.
 */
export class TrustStore {
  readonly #folder: string;

  constructor(home: Home) {
    this.#folder = join(home.state, 'trust', 'v1');
  }

  has(path: string, content: string): boolean {
    return this.#recordOf(path, content) !== undefined;
  }

  /**
   * For content that names `scripts` to run outside the sandbox. They are noted when it is first obeyed, and it is
   * trusted only while they stay so. `wishes` names those that have not.
   */
  check(path: string, content: string, scripts: () => string[]): { isTrusted: boolean; wishes: string[] } {
    const record = this.#recordOf(path, content);
    if (!record) return { isTrusted: false, wishes: [] };
    const now = Object.fromEntries(scripts().map((script) => [script, fingerprintOf(script)]));
    // A home that takes no writes is no reason to distrust.
    if (!record.scripts) attempt(() => this.#write({ ...record, scripts: now }));
    const changed = Object.keys(now).filter((script) => (record.scripts ?? now)[script] !== now[script]);
    const wishes = changed.length > 0 ? [`run what has changed since you trusted it: ${changed.join(', ')}`] : [];
    return { isTrusted: changed.length === 0, wishes };
  }

  add(path: string, content: string): void {
    this.#write({ version: 1, path, sha256: digestOf(content) });
  }

  remove(path: string): void {
    rmSync(this.#fileFor(path), { force: true });
  }

  #recordOf(path: string, content: string): TrustRecord | undefined {
    const text = ifExists(() => readFileSync(this.#fileFor(path), 'utf8'));
    const record: TrustRecord | undefined = text && attempt(() => JSON.parse(text));
    return record?.version === 1 && record.path === path && record.sha256 === digestOf(content) ? record : undefined;
  }

  #write(record: TrustRecord): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeAtomically(this.#fileFor(record.path), `${JSON.stringify(record)}\n`, { mode: 0o600, flush: false });
  }

  #fileFor(path: string): string {
    return join(this.#folder, `${digestOf(path)}.json`);
  }
}

function fingerprintOf(script: string): string {
  const { size = 0, ctimeMs } = statOrNothing(script) ?? {};
  return (size <= MAX_HASHED_BYTES && attempt(() => digestOf(readFileSync(script)))) || `${size} ${ctimeMs}`;
}
