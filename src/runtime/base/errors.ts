export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'CONFIG_INVALID'
  | 'MODEL_NOT_CONFIGURED'
  | 'MODEL_FAILED'
  | 'CONTEXT_OVERFLOW'
  | 'LIMIT_REACHED'
  | 'NOT_VERIFIED'
  | 'LOOP_INCOMPLETE'
  | 'LOOP_BUDGET'
  | 'LOOP_KILLED'
  | 'LOOP_BUSY'
  | 'LOOP_UNTRUSTED'
  | 'LOOP_DENIED'
  | 'RESEARCH_INCOMPLETE'
  | 'APPROVAL_REQUIRED'
  | 'HOOK_DENIED'
  | 'BUDGET_EXHAUSTED'
  | 'CANCELLED'
  | 'TOOL_FAILED'
  | 'CALLBACK_FAILED'
  | 'VERSION_CONFLICT'
  | 'MCP_FAILED'
  | 'LOGIN_FAILED'
  | 'PUBLISH_FAILED'
  | `a3s.code.${string}`
  | `use.${string}`
  | `update.${string}`
  | 'FLEET_UNAVAILABLE'
  | 'FLEET_REFUSED'
  | 'OUTCOME_UNKNOWN'
  | 'SANDBOX_UNAVAILABLE'
  | 'SESSION_BUSY'
  | 'SESSION_CLOSED'
  | 'SESSION_LOCKED'
  | 'SESSION_NOT_FOUND'
  | 'SESSION_CORRUPT'
  | 'RUN_NOT_FOUND'
  | 'RUN_NOT_RESUMABLE'
  | 'RUN_IDENTITY_CONFLICT'
  | 'RUN_ABANDONED'
  | 'PERSISTENCE_FAILED'
  | 'INTERNAL';

/** A failure that a person can act on: `message` names the cause and `suggestion` the next step. */
export class A3sError extends Error {
  override name = 'A3sError';
  readonly code: ErrorCode;
  readonly suggestion: string | undefined;

  constructor(code: ErrorCode, message: string, suggestion?: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.suggestion = suggestion;
  }

  /** Anything else becomes `INTERNAL`, with the original as its cause and with the original's stack. */
  static from(error: unknown): A3sError {
    if (error instanceof A3sError) return error;
    const message = error instanceof Error ? error.message : String(error);
    return withFrames(new A3sError('INTERNAL', message, undefined, { cause: error }), error);
  }

  /** Cause and next step as one text. */
  get explanation(): string {
    return this.suggestion ? `${this.message}\n${this.suggestion}` : this.message;
  }
}

/** The frames of an error's stack, each after a line break. */
export const framesOf = ({ stack }: Error): string => /\n {4}at .*/s.exec(stack ?? '')?.[0] ?? '';

function withFrames<E extends Error>(error: E, origin: unknown): E {
  if (origin instanceof Error) error.stack = `${error.name}: ${error.message}${framesOf(origin)}`;
  return error;
}

/** The same failure in other words. Its stack and its cause stay. */
export function reword(
  error: A3sError,
  changes: Partial<Pick<A3sError, 'message' | 'suggestion' | 'cause'>>,
): A3sError {
  const { message = error.message, suggestion = error.suggestion, cause = error.cause } = changes;
  return withFrames(new A3sError(error.code, message, suggestion, cause === undefined ? {} : { cause }), error);
}

/** The same failure without secrets. Programs print causes too, so one that holds a secret is replaced by a clean copy. */
export function redactError(error: A3sError, redact: (text: string) => string): A3sError {
  const clean = (cause: unknown, depth: number): unknown => {
    const printed = process.getBuiltinModule('node:util').inspect(cause, { depth: 8, maxStringLength: null });
    if (redact(printed) === printed) return cause;
    if (!(cause instanceof Error) || depth === 0) return redact(String(cause));
    const copy = new Error(
      redact(cause.message),
      cause.cause === undefined ? {} : { cause: clean(cause.cause, depth - 1) },
    );
    return Object.assign(copy, { name: cause.name, stack: redact(cause.stack ?? '') });
  };
  const redacted = reword(error, { message: redact(error.message), cause: clean(error.cause, 8) });
  // A message of several lines can hold what looks like a frame.
  return Object.assign(redacted, { stack: redact(redacted.stack ?? '') });
}

export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(systemCode(error) ?? '');

/** Runs a file operation, giving `undefined` where the path does not exist. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Gives `undefined` if `operation` throws. It is for failures that are expected and hide no fault. */
export function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

export function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}
