import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { withLock } from '../../base/fs/lock.ts';
import { realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { expandPath } from '../../base/home.ts';
import { grantsPath, readGrantsFile } from '../../config/grants-file.ts';
import type { Config } from '../../config/load.ts';
import { printAcl } from '../../config/print.ts';
import type { GrantKind } from '../../config/rule-syntax.ts';
import { TrustStore } from '../../config/trust.ts';

export const GRANT_SCOPES = ['session', 'project'] as const;
export type GrantScope = (typeof GRANT_SCOPES)[number];

export interface Grant {
  /** A class, such as `prefix(npm test)` or `host(example.com)`, or one call, such as `unsandboxed(git push)`. */
  rule: string;
  scope: GrantScope;
}

/** What the user has approved for longer than one call. */
export class Grants {
  readonly #root: string;
  readonly #config: Config;
  readonly #session = new Set<string>();
  readonly #temporary = new Set<string[]>();
  #project = new Set<string>();

  constructor(root: string, config: Config) {
    this.#root = root;
    this.#config = config;
  }

  has(rule: string): boolean {
    return this.#session.has(rule) || this.#project.has(rule);
  }

  /** What is open of one kind, by grants and by allow rules. Folders are absolute. It is read anew at each call. */
  of(kind: GrantKind): string[] {
    const { settings, home } = this.#config;
    const values = [
      ...(settings.permissions?.allow ?? []),
      ...this.#project,
      ...this.#session,
      ...[...this.#temporary].flat(),
    ]
      .filter((rule) => rule.startsWith(`${kind}(`) && rule.endsWith(')'))
      .map((rule) => rule.slice(kind.length + 1, -1));
    const isFolder = kind === 'readable' || kind === 'writable';
    return [...new Set(isFolder ? values.map((path) => expandPath(path, this.#root, home)) : values)];
  }

  /** Runs `work` with `rules` counted by `of`. */
  async withTemporary<T>(rules: string[] | undefined, work: () => Promise<T>): Promise<T> {
    const held = [...(rules ?? [])];
    this.#temporary.add(held);
    return work().finally(() => this.#temporary.delete(held));
  }

  /** Reads the project's grants again, since another instance may have changed them. Untrusted ones count for nothing. */
  async load(): Promise<Grant[]> {
    const file = await readGrantsFile(this.#root, this.#config);
    this.#project = new Set(file?.trusted ? file.grants : []);
    const listed = (rules: Set<string>, scope: GrantScope) => [...rules].map((rule) => ({ rule, scope }));
    return [...listed(this.#session, 'session'), ...listed(this.#project, 'project')];
  }

  async add(rules: string[], scope: GrantScope): Promise<void> {
    if (scope === 'project') await this.#update((saved) => [...saved, ...rules]);
    else for (const rule of rules) this.#session.add(rule);
  }

  async remove({ rule, scope }: Grant): Promise<void> {
    if (scope === 'project') await this.#update((saved) => saved.filter((each) => each !== rule));
    else this.#session.delete(rule);
  }

  /** Locks, reads again, and replaces the file, so that two instances lose nothing of each other's. */
  async #update(change: (saved: string[]) => string[]): Promise<void> {
    const path = grantsPath(this.#root);
    const lock = { folder: join(this.#config.home.state, 'locks'), name: digestOf(this.#root).slice(0, 24) };
    await withLock(lock, async () => {
      const file = await readGrantsFile(this.#root, this.#config);
      // Writing to it would vouch for what the repository put there.
      if ((file && !file.trusted) || realLocation(path) !== path) {
        throw new A3sError(
          'CONFIG_INVALID',
          `${path} is not trusted, so it is left as it is.`,
          'Trust or delete it first.',
        );
      }
      const grants = [...new Set(change(file?.grants ?? []))];
      const text = `# Approved for this project. /permissions lists and removes these.\n${printAcl({ version: 1, grants })}`;
      mkdirSync(dirname(path), { recursive: true });
      // One user's answers are no part of the project, and `git add -A` would commit them.
      const ignoreFile = join(dirname(path), '.gitignore');
      if (!file && !statOrNothing(ignoreFile))
        writeFileSync(ignoreFile, '/.gitignore\n/permissions.acl\n', { flag: 'wx' });
      writeAtomically(path, text, { mode: 0o600 });
      new TrustStore(this.#config.home).add(path, text);
      this.#project = new Set(grants);
    });
  }
}
