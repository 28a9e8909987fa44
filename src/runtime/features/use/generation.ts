import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** The registry's generation is the length of one file: appending needs no lock, and reading is one `stat`. */
export const generationFile = (useFolder: string): string => join(useFolder, 'generation.v1');

export const generationOf = (useFolder: string): number =>
  statSync(generationFile(useFolder), { throwIfNoEntry: false })?.size ?? 0;

export function advanceGeneration(useFolder: string): void {
  mkdirSync(useFolder, { recursive: true, mode: 0o700 });
  appendFileSync(generationFile(useFolder), '.');
}
