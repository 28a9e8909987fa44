import { stripVTControlCharacters } from 'node:util';
import { UseError } from '../errors.ts';

export const browserError = (cause: string, message: string, suggestion?: string): UseError =>
  new UseError(`use.browser.${cause}`, message, suggestion);

const linesOf = (error: unknown): string[] =>
  stripVTControlCharacters(error instanceof Error ? error.message : String(error))
    .split('\n')
    .map((line) => line.slice(0, 300));

/** Playwright's message, without the name of its method and its log. */
export const errorSummary = (error: unknown): string =>
  String(linesOf(error)[0]).replace(/^\w+\.[\w$]+: (Error: )?/, '');

export function toBrowserError(error: unknown): UseError {
  if (error instanceof UseError) return error;
  const message = errorSummary(error);
  if ((error as Error).name === 'TimeoutError') {
    const obstacle = linesOf(error).findLast((line) => /element is not|intercepts pointer|did not find/.test(line));
    const advice = 'Take a snapshot to see how the page is now, before you try again.';
    return browserError('timeout', [message, obstacle?.replace(/^\W*- /, '')].filter(Boolean).join(' '), advice);
  }
  if (/net::ERR_|^Download is starting/.test(message))
    return browserError('navigation_failed', message, 'Check that the address is a page, and that its server is up.');
  const matches = /^strict mode violation: .* resolved to (\d+) elements/.exec(message)?.[1];
  if (matches)
    return browserError('action_failed', `The selector fits ${matches} elements.`, 'Use a ref from a snapshot.');
  return browserError('action_failed', message);
}
