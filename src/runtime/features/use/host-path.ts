import { createRequire } from 'node:module';

/** The script of the A3S Use host, which Node runs as a process of its own. */
export const useHostPath = (): string => createRequire(import.meta.url).resolve('#use-host');
