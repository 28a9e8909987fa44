import { systemCode } from '../runtime/base/errors.ts';
import { A3sError } from '../runtime/index.ts';

/** Exit status 0 means that the command finished and that its output arrived, or that the reader closed the pipe. */

let outputError: Error | undefined;

/** A reader that has gone away, such as `head`, is no error. */
export const isClosedPipe = (error: unknown): boolean =>
  ['EPIPE', 'ECONNRESET', 'EOF'].includes(systemCode(error) ?? '');

export function watchOutput(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (!isClosedPipe(error)) outputError ??= error;
  });
}

/**
 * Node exits with 0 when its event loop empties, even if a promise is still pending, and with a line of minified code
 * when an error is uncaught. This rejects instead.
 */
export function rejectOnFault<T>(work: () => Promise<T>): Promise<T> {
  const message = 'a3s was left waiting for something that can no longer happen, so the work is unfinished.';
  return new Promise((resolve, reject) => {
    process.once('beforeExit', () =>
      reject(new A3sError('INTERNAL', message, 'This is a bug in a3s. Resume the session to go on.')),
    );
    process.on('uncaughtException', (error) => {
      // Whoever holds the terminal listens too, and rejects once that is restored.
      if (process.listenerCount('uncaughtException') === 1) reject(error);
    });
    work().then(resolve, reject);
  });
}

export async function flushAndExit(): Promise<never> {
  const write = (stream: NodeJS.WriteStream, text: string) => new Promise((resolve) => stream.write(text, resolve));
  await write(process.stdout, '');
  await write(process.stderr, outputError ? `a3s: The output could not be written: ${outputError.message}\n` : '');
  return process.exit(outputError ? 1 : process.exitCode);
}
