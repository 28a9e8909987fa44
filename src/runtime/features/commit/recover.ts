import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { A3sError, attempt } from '../../base/errors.ts';
import { namesIn } from '../../base/fs/files.ts';
import { tryLease } from '../../base/fs/lease.ts';
import type { Home } from '../../base/home.ts';
import { type Checkout, type Entry, type Part, sameEntry } from './checkout.ts';

/** git moves HEAD first and the index after. A crash between the two would leave the commit staged in reverse. */

const PREFIX = 'a3s-commit-';

interface Intent {
  parent: string;
  entries: { name: string; from?: Entry; to?: Entry }[];
}

const leases = (home: Home): string => join(home.state, 'commits');

/** Runs `work` with a folder for one commit's files. The folder stays, with a record of what to stage, until `work` removes it. */
export async function withCommitFolder<T>(
  { checkout, staged }: Part,
  home: Home,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const name = PREFIX + randomUUID();
  const release = tryLease(leases(home), name);
  try {
    const folder = join(checkout.repository.own, name);
    const entries = [...staged].map(([name, to]) => ({ name, from: checkout.index.get(name), to }));
    mkdirSync(folder);
    writeFileSync(join(folder, 'intent'), JSON.stringify({ parent: checkout.head, entries } satisfies Intent));
    return await work(folder);
  } finally {
    release?.();
  }
}

/** Completes the index for a commit that was cut short, where nobody has staged anything else since. */
export async function recoverCommits(checkout: Checkout, home: Home): Promise<void> {
  const { own } = checkout.repository;
  for (const name of namesIn(own).filter((each) => each.startsWith(PREFIX))) {
    const release = tryLease(leases(home), name);
    if (!release)
      throw new A3sError('SESSION_BUSY', `Another session is committing in ${checkout.top}.`, 'Wait for that.');
    release();
    const intent: Intent | undefined = attempt(() => JSON.parse(readFileSync(join(own, name, 'intent'), 'utf8')));
    if (intent && intent.parent === (await checkout.beforeOwnCommit())) {
      const behind = intent.entries.filter(({ name, from }) => sameEntry(checkout.index.get(name), from));
      await checkout.stage(behind.map(({ name, to }) => [name, to]));
    }
    rmSync(join(own, name), { recursive: true, force: true });
  }
}
