import type { Entry } from '../transcript/record.ts';
import { withSpilled } from '../transcript/spill-file.ts';

/** A read that failed has a reason to show. */
export function isFoldable(entry: Entry | undefined): boolean {
  const result = entry?.kind === 'call' && entry.name === 'read' ? withSpilled(entry).result : undefined;
  return result !== undefined && !result.error_kind;
}

/** Which reads show no text: at first, all. */
export class Folds {
  #areOpen = false;
  readonly #opened = new Set<Entry | undefined>();

  has(entry: Entry): boolean {
    return !this.#areOpen && !this.#opened.has(entry) && isFoldable(entry);
  }

  open(entry: Entry | undefined): void {
    if (isFoldable(entry)) this.#opened.add(entry);
  }

  toggleAll(): void {
    this.#areOpen = !this.#areOpen;
    this.#opened.clear();
  }
}
