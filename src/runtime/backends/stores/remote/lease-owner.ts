import { randomUUID } from 'node:crypto';
import { isRunning, machineId, startTime } from '../../../base/fs/lease.ts';

/** Makes and reads the tokens of one store's leases. A token names its process, so that a neighbour can tell if that is dead. */
export class LeaseOwner {
  readonly #machine = machineId();
  readonly #own = [this.#machine, process.pid, startTime(process.pid), randomUUID().slice(0, 8), ''].join('.');
  #count = 0;

  newToken(): string {
    return this.#own + ++this.#count;
  }

  localPid(token: string): string | undefined {
    const [machine, pid] = token.split('.');
    return machine === this.#machine ? pid : undefined;
  }

  /** Asked only of a lease that this store does not know it holds, so one of its own is left over from an outage. */
  isAbandoned(token: string): boolean {
    const pid = this.localPid(token);
    return token.startsWith(this.#own) || (pid !== undefined && !isRunning(Number(pid), token.split('.')[2]));
  }
}
