/** Stands for a model key in any text that a model or a log gets. */
export const REDACTED = '[model key hidden by a3s]';
