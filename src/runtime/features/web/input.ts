import { A3sError } from '../../base/errors.ts';
import type { Secrets } from '../../config/secrets.ts';

/** Checks of what is about to leave the machine. */

const MAX_URL_LENGTH = 8192;
const MAX_QUERY_LENGTH = 2000;

const invalid = (message: string, next?: string) => new A3sError('INVALID_ARGUMENT', message, next);

export function webAddress(given: string, secrets: Secrets): URL {
  if (given.length > MAX_URL_LENGTH) throw invalid(`An address may have at most ${MAX_URL_LENGTH} characters.`);
  const text = given.trim();
  const address = /^[\p{L}\d.-]+(:\d+)?([/?]|$)/u.test(text) ? `https://${text}` : text;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (secrets.leaksIn(`${text} ${url?.href}`)) throw invalid('The address holds a key, so it was not requested.');
  if (!url || !/^https?:$/.test(url.protocol))
    throw invalid(`${JSON.stringify(text)} is not a web address.`, 'It must start with http:// or https://.');
  if (url.username || url.password) throw invalid('An address may not hold a user name or a password.');
  url.hash = '';
  return url;
}

export function searchQuery(given: string, secrets: Secrets): string {
  const query = given.trim().toWellFormed();
  if (!query || query.length > MAX_QUERY_LENGTH) throw invalid(`A query has 1 to ${MAX_QUERY_LENGTH} characters.`);
  if (secrets.leaksIn(query)) throw invalid('The query holds a key, so it was not sent.');
  return query;
}
