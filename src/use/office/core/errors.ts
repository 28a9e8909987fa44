import { UseError } from '../../errors.ts';

export const officeError = (
  cause: string,
  message: string,
  suggestion?: string,
  details?: Record<string, unknown>,
): UseError => new UseError(`use.office.${cause}`, message, suggestion, details);

export const corrupt = (reason: string): UseError =>
  officeError(
    'document_corrupt',
    `The document is damaged: ${reason}.`,
    'Repair it in an Office program, or use another copy.',
  );

export const tooLarge = (reason: string): UseError =>
  officeError('document_too_large', `The document is too large: ${reason}.`, 'Split it into smaller files.');

export const unsupported = (message: string, suggestion: string): UseError =>
  officeError('format_unsupported', message, suggestion);

export const invalid = (message: string, suggestion?: string): UseError =>
  officeError('operation_invalid', message, suggestion);

export const notFound = (node: string, suggestion = 'office_get lists the nodes.'): UseError =>
  officeError('node_not_found', `Nothing is at ${node}.`, suggestion);
