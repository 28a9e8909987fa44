import { escapeRegExp } from '../runtime/base/strings.ts';

/** Letter case counts only if the query has a capital. */
export const patternFor = (query: string, flags = ''): RegExp =>
  new RegExp(escapeRegExp(query), `${flags}${query === query.toLowerCase() ? 'i' : ''}`);
