import { appendFileSync, renameSync } from 'node:fs';
import { A3sError } from '../errors.ts';
import type { Home } from '../home.ts';
import { type LogFields, setLogSink } from '../logger.ts';
import { writeDiagnostic } from './files.ts';
import { redactDiagnostics } from './redact.ts';
import { formatError } from './stack.ts';

/** The log is rotated at this size, and one earlier part is kept. */
const MAX_BYTES = 10 * 1024 * 1024;
const MAX_FIELD_LENGTH = 1000;

let current: string | undefined;

/** One line of JSON values, which can hold no control character. An error follows it, indented. */
function formatEntry(event: string, { error, ...fields }: LogFields): string {
  const clean = (_: string, value: unknown) =>
    typeof value === 'string' ? redactDiagnostics(value).slice(0, MAX_FIELD_LENGTH) : value;
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : ` ${name}=${JSON.stringify(value, clean)}`,
  );
  const stack = error === undefined ? '' : `\n${redactDiagnostics(formatError(error)).replace(/^/gm, '  ')}`;
  return `${new Date().toISOString()} ${event}${pairs.join('')}${stack}\n`;
}

function open(home: Home): string {
  const path = writeDiagnostic(home, 'debug', '');
  let bytes = 0;
  setLogSink((event, fields) => {
    try {
      // Each entry is written at once, so that the last ones survive a crash.
      const entry = formatEntry(event, fields);
      appendFileSync(path, entry, { mode: 0o600 });
      bytes += Buffer.byteLength(entry);
      if (bytes < MAX_BYTES) return;
      bytes = 0;
      renameSync(path, `${path}.1`);
    } catch {
      // A full disk must not fail the work that is being logged.
    }
  });
  return path;
}

/** Starts the process's one debug log, unless that has been done. Gives the line that tells the user where it is. */
export function startDebugLog(home: Home): string {
  try {
    current ??= open(home);
    return `Writing a debug log to ${current}`;
  } catch (error) {
    return `No debug log can be written: ${A3sError.from(error).message}`;
  }
}
