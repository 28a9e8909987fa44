import { A3sError } from '../runtime/base/errors.ts';

/** `use.` and then the domain and the cause, such as `use.office.save_conflict`. */
export type UseErrorCode = `use.${string}`;

/** A typed failure. Its code reaches the model, and `error.code` of `--json`. */
export class UseError extends A3sError {
  /** Evidence, as JSON. */
  readonly details: Record<string, unknown>;

  constructor(code: UseErrorCode, message: string, suggestion?: string, details: Record<string, unknown> = {}) {
    super(code, message, suggestion);
    this.details = details;
  }
}
