import { getOrInsert } from '../collections.ts';
import { encodedForms, replaceSpans, type Span, spansOf, suspectsIn } from '../secret-patterns.ts';

/** Logs and reports get sent to strangers, so they lose every secret that this process has met, and all that looks like one. */

const MASK = '[redacted]';
/** A shorter value would turn up in ordinary text. */
const MIN_LENGTH = 6;
const SECRET_NAME =
  /key|token(?!_?(type|url|endpoint))|secret|passw|passphrase|credential|cookie|_(auth|pass|pat|pwd)$/i;
const LIKELY_SECRETS = [
  // A URL's user and password, and its query.
  /(?<=:\/\/)[^\s/]{1,500}(?=@)/g,
  /(?<=\?)(?<=:\/\/\S{1,500})[^\s"']+/g,
  /(?<=\b(?:authorization|cookie|[\w-]{0,40}api-key)["']?: ?)[^\n]+/gi,
  // JSON.parse quotes a few characters of its input, too few to be recognised.
  /(?<=Unexpected token ).{1,80}(?= is not valid JSON)/gs,
];

const known = new Set<string>();

export function hideFromDiagnostics(values: (string | undefined)[]): void {
  for (const value of values) if (value && value.length >= MIN_LENGTH) known.add(value);
}

/** Hides what settings or variables hold under a name that speaks of secrets, in a header, or as a URL's password. */
export function hideCredentialsIn(tree: unknown, isSecret = false): void {
  if (typeof tree === 'string')
    hideFromDiagnostics(isSecret ? [tree, tree.replace(/^\w+ /, '')] : [/:\/\/[^/\s:]*:([^/\s]+)@/.exec(tree)?.[1]]);
  else if (tree && typeof tree === 'object')
    for (const [name, value] of Object.entries(tree))
      hideCredentialsIn(
        value,
        isSecret || /^(headers|env)$/.test(name) || (typeof value === 'string' && SECRET_NAME.test(name)),
      );
}

function occurrences(text: string, value: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length))
    spans.push({ start, end: start + value.length });
  return spans;
}

const forms = new Map<string, string[]>();

export function redactDiagnostics(text: string): string {
  const spans = [...suspectsIn(text), ...LIKELY_SECRETS.flatMap((pattern) => spansOf(text, pattern))];
  for (const value of known) {
    const spellings = getOrInsert(forms, value, () => [...new Set([value, ...encodedForms(value)])]);
    for (const form of spellings) spans.push(...occurrences(text, form));
  }
  return replaceSpans(text, spans, () => MASK);
}
