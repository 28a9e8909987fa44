import { TimeoutError, withTimeout } from '../../base/async/timeout.ts';
import { A3sError, systemCode } from '../../base/errors.ts';

/** Runs web work for at most `seconds`. However it fails, it throws an `A3sError` that names `what`. */
export async function withDeadline<T>(
  seconds: number,
  what: string,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  try {
    return await withTimeout(seconds * 1000, work, stop);
  } catch (error) {
    if (stop.aborted) throw new A3sError('CANCELLED', `Stopped before ${what} had answered in full.`);
    if (error instanceof TimeoutError)
      throw new A3sError('TOOL_FAILED', `${what} did not answer in full within ${seconds} s.`);
    if (error instanceof A3sError) throw error;
    const cause = (error as Error).message || systemCode(error);
    throw new A3sError('TOOL_FAILED', `Could not read ${what}: ${cause}`, 'Check the address and the network.');
  }
}
