import { randomUUID } from 'node:crypto';
import type { Integer } from '../../base/integer.ts';

export interface HostEnvOptions {
  /** Ids count up from `<prefix>-0`. */
  sequentialIdPrefix?: string;
  /** The time on every entry, event and receipt, in milliseconds since the epoch. Timeouts use the real clock. */
  fixedTimeMs?: Integer;
}

/** Where a session's ids and times come from. With both fixed, the same replies give the same log. */
export class HostEnv {
  readonly #options: HostEnvOptions;
  #next = 0;

  constructor(options: HostEnvOptions = {}) {
    this.#options = options;
  }

  now(): number {
    return this.#options.fixedTimeMs ?? Date.now();
  }

  newId(): string {
    const prefix = this.#options.sequentialIdPrefix;
    return prefix === undefined ? randomUUID() : `${prefix}-${this.#next++}`;
  }

  /** Eight letters or digits. */
  newShortId(): string {
    const isRandom = this.#options.sequentialIdPrefix === undefined;
    return isRandom ? randomUUID().slice(0, 8) : String(this.#next++).padStart(8, '0');
  }

  /** A store takes entries with one id for one entry, so a resumed session must count on from where it was. */
  skipPast(entries: { uuid: string }[]): void {
    if (this.#options.sequentialIdPrefix === undefined) return;
    for (const { uuid } of entries) this.#next = Math.max(this.#next, Number(/-(\d{1,9})$/.exec(uuid)?.[1] ?? -1) + 1);
  }
}
