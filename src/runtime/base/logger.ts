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
