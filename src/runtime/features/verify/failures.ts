/** The lines in which test runners name a test that failed. */
const FAILED_TEST =
  /^\s*(not ok \d+|(FAILED|ERROR) \S+\.py|--- FAIL:|FAIL\b|test .* \.\.\. FAILED|[✕✖×✗●] |\(fail\) |\d+\) \S|\d+ - \S+ \((?!Skipped|Disabled)|\[ +FAILED +\]|\[ERROR\] {3}\S|\S.* > .* FAILED)/;
/** What runs a check says only that it failed. */
const WRAPPER = /^\s*(g?make\S*: |npm (error|ERR!)|ELIFECYCLE|error:? (Command|Recipe|script)\b|\[.*\]$|$)/;
const ERROR = /\b(error|fail(ed|ure|s)?|panic(ked)?|exception)\b|Error\b/i;

/** Without what differs between two runs that fail alike: times, counters, line numbers and addresses. */
const normalised = (line: string): string =>
  line
    .replace(/\(?\[?[\d.]+ ?(m?s|sec)\b[\])]?|0x[\da-f]+|:\d+|\/tmp\/\S+|\d{4}-\d\d-\d\dT\S+/gi, '')
    .replace(/^\s*(not ok )?\d+\)?/, '')
    .replace(/\s+/g, ' ')
    .trim();

/** Whether `output` reports no failure that `earlier` did not. The earlier one may have been cut, as by `tail`. */
export function failsAlike(output: string, earlier: string): boolean {
  const lines = output.split('\n').filter((line) => !WRAPPER.test(line));
  const telling = [FAILED_TEST, ERROR].map((pattern) => lines.filter((line) => pattern.test(line)));
  const known = new Set(earlier.split('\n').map(normalised));
  const compared = telling.find((some) => some.length > 0) ?? lines;
  return compared.every((line) => known.has(normalised(line)));
}

const NO_ACCESS =
  /\bE(NOTFOUND|AI_AGAIN|CONN(REFUSED|RESET)|NETUNREACH|ROFS|ACCES|NOENT)\b|connection (refused|reset)|socket hang up|(not|n't|failed to|unable to) (resolve|connect)|name resolution|no such (host|file)|not known|unreachable|read-only file system|permission denied|authentication failed|a3s-masked/i;
const WRONG_RESULT = /AssertionError|assertion.* failed|^E +assert|\berror( TS\d+|\[E\d+\])|SyntaxError|:\d+: error/im;
const LAST_LINES = 40;

/** Whether a run ended for want of a host or a file, and reports no more failures than that explains. */
export function failsOnlyByAccess(output: string): boolean {
  // The lines in brackets are a3s's own.
  const lines = output.split('\n').filter((line) => !/^(\[.*\])?$/.test(line));
  const count = (pattern: RegExp, some = lines) => some.filter((line) => pattern.test(line)).length;
  return (
    count(NO_ACCESS, lines.slice(-LAST_LINES)) > 0 &&
    count(FAILED_TEST) <= count(NO_ACCESS) &&
    !WRONG_RESULT.test(output)
  );
}
