import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';

const MAX_QUERY_CHARACTERS = 4000;
const DEFAULT_DEADLINE_S = 60;
const MIN_DEADLINE_S = 5;
const MAX_DEADLINE_S = 3600;
const NO_WEB =
  /(^|\s)--(local-only|offline)(?!\S)|\bno[\s_-]+web(search)?\b|\b(do\s+not|don['’]?t|never)\s+(use|search)\s+(the\s+)?(web|internet)\b|(不要|不用|请勿|請勿|禁止|[别別])\s*[联聯上连連][网網]/i;

export interface ResearchOptions {
  /** Whether the web is used beside the workspace. Left out, it is, unless the query forbids it or a3s is offline. */
  web?: boolean;
  /** For the whole run, writing the report included. */
  deadlineSeconds?: number;
  /** When the deadline began to run, in epoch milliseconds. By default, now. */
  startedAt?: Integer;
  /** Takes the place of `.a3s/research`. */
  reportDir?: string;
  /** Stops the run, as `session.interrupt` does. */
  signal?: AbortSignal;
}

export interface ResearchRequest extends ResearchOptions {
  query: string;
  web: boolean;
  deadlineSeconds: number;
  startedAt: number;
}

export function requestOf(given: string, options: ResearchOptions, isOffline: boolean): ResearchRequest {
  const { deadlineSeconds = DEFAULT_DEADLINE_S, startedAt = Date.now(), reportDir } = options;
  const invalid = (message: string, next: string) => new A3sError('INVALID_ARGUMENT', message, next);
  const query = given.trim().toWellFormed();
  if (!query) throw invalid('The query is empty.', 'Say what to find out.');
  if (query.length > MAX_QUERY_CHARACTERS)
    throw invalid(`The query is longer than ${MAX_QUERY_CHARACTERS} characters.`, 'Put the rest in a workspace file.');
  if (!(deadlineSeconds >= MIN_DEADLINE_S && deadlineSeconds <= MAX_DEADLINE_S))
    throw invalid('The deadline cannot be used.', `Give ${MIN_DEADLINE_S} to ${MAX_DEADLINE_S} seconds.`);
  if (options.web && isOffline)
    throw invalid('The web was asked for, but a3s is offline.', 'Leave out --web, or --offline and A3S_OFFLINE.');
  const web = options.web ?? !(isOffline || NO_WEB.test(query.normalize('NFKC')));
  return { query, web, deadlineSeconds, startedAt, reportDir };
}
