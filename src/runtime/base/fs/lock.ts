import { setTimeout as sleep } from 'node:timers/promises';
import { A3sError } from '../errors.ts';
import { tryLease } from './lease.ts';

interface Lock {
  folder: string;
  name: string;
  timeoutMs?: number;
  timeoutError?: A3sError;
}

/** Does `work` under a lease, waiting for another instance that is between its reading and its writing. */
export async function withLock<T>(
  { folder, name, timeoutMs = 5000, timeoutError }: Lock,
  work: () => Promise<T>,
): Promise<T> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(10 + Math.random() * 40)) {
    const release = tryLease(folder, name);
    if (release) return work().finally(release);
    if (Date.now() > deadline)
      throw timeoutError ?? new A3sError('PERSISTENCE_FAILED', 'Another a3s is still writing the file.');
  }
}
