/** What `--debug` records. Nothing is formatted or written unless someone listens. */

export type LogFields = Record<string, unknown>;
export type LogSink = (event: string, fields: LogFields) => void;

let sink: LogSink | undefined;

export function setLogSink(next: LogSink | undefined): void {
  sink = next;
}

/** `event` is `subject.verb`, such as `model.retry`. Fields hold names, counts and timings, and no content. */
export function debug(event: string, fields: LogFields = {}): void {
  sink?.(event, fields);
}

/** For an error that is caught and not passed on. `action` is what failed, such as `save the history`. */
export function logSwallowed(action: string, error: unknown): undefined {
  debug('error.swallowed', { action, error });
}

/** The same for a promise: `.catch(swallow('save the history'))`. */
export const swallow = (action: string) => (error: unknown) => logSwallowed(action, error);

/** Logs `event.start`, and later `event.end` with the time taken and either the result's summary or the error. */
export function timed<T>(
  event: string,
  fields: LogFields,
  work: () => Promise<T>,
  summarise?: (result: T) => LogFields,
): Promise<T> {
  if (!sink) return work();
  const began = performance.now();
  const end = (outcome?: LogFields) =>
    debug(`${event}.end`, { ...fields, ms: Math.round(performance.now() - began), ...outcome });
  debug(`${event}.start`, fields);
  const running = work();
  running.then(
    (result) => end(summarise?.(result)),
    (error) => end({ error }),
  );
  return running;
}
