import { A3sError } from '../base/errors.ts';

export function noSandbox(message: string, suggestion = ''): A3sError {
  const wayOut = 'To run commands without a sandbox, at your own risk, start a3s with --sandbox off.';
  return new A3sError('SANDBOX_UNAVAILABLE', message, `${suggestion} ${wayOut}`.trim());
}
