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
    return wrap(error, 'INTERNAL', message);
  }

  /** Cause and next step as one text. */
  get explanation(): string {
    return this.suggestion ? `${this.message}\n${this.suggestion}` : this.message;
  }
}

function wrap(cause: unknown, code: ErrorCode, message: string, suggestion?: string): A3sError {
  const error = new A3sError(code, message, suggestion, { cause });
  const frames = cause instanceof Error && /\n {4}at .*/s.exec(cause.stack ?? '');
  if (frames) error.stack = `${error.name}: ${message}${frames[0]}`;
  return error;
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

export function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}
