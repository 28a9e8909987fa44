import { existsSync } from 'node:fs';
import { A3sError, reword } from '../errors.ts';
import { type Home, locateHome } from '../home.ts';
import { debug, logSwallowed } from '../logger.ts';
import { writeDiagnostic } from './files.ts';
import { formatError } from './stack.ts';

const LEAD = 'If this is a bug in a3s, send this report along: ';

let last: { text: string; path: string } | undefined;

/** Gives the line that tells the user where the report is, unless none can be written. `during` says what was going on. */
function writeCrashReport(error: unknown, during: string, home = locateHome(process.env)): string | undefined {
  try {
    const text = formatError(error);
    // An error that repeats must not push the other reports out.
    if (last?.text !== text || !last.path.startsWith(home.state) || !existsSync(last.path))
      last = { text, path: writeDiagnostic(home, 'crash', `Internal error in ${during}\n\n${text}\n`) };
    debug('crash', { during, report: last.path });
    return LEAD + last.path;
  } catch (failure) {
    return logSwallowed('write a crash report', failure);
  }
}

/**
 * `A3sError.from`, for an error that is about to be shown or sent. An internal one gets a crash report, once. Its
 * suggestion names the file, and so the path travels with it through events, the bridge and a fleet.
 */
export function reportIfInternal(thrown: unknown, during: string, home?: Home): A3sError {
  const error = A3sError.from(thrown);
  if (error.code !== 'INTERNAL' || error.suggestion?.includes(LEAD)) return error;
  const pointer = writeCrashReport(thrown, during, home);
  return pointer ? reword(error, { suggestion: [error.suggestion ?? [], pointer].flat().join('\n') }) : error;
}

/**
 * For an error that becomes a result for the model, which cannot read a report. Gives the line for the user, if it is a
 * bug: the system's refusals, such as EACCES, are none.
 */
export function reportIfBug(error: unknown, during: string, home: Home): string | undefined {
  const { code } = A3sError.from(error);
  debug('error', { during, code, error: code === 'INTERNAL' ? error : undefined });
  const isRefusal = error instanceof Error && 'syscall' in error;
  return code === 'INTERNAL' && !isRefusal ? writeCrashReport(error, during, home) : undefined;
}
