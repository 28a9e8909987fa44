/** What a line of a build or test log is about. Every pattern takes time linear in the line. */

export type LineKind = 'pass' | 'filler' | 'failure' | 'warning' | 'suspect' | 'plain';

const anyOf = (patterns: RegExp[], flags = ''): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

/** Something went well, or is under way. A test's name may hold any word, so these are tried first. */
const PASS = anyOf([
  /^(ok\s|[✓✔√]\s|PASS\b|--- (PASS|SKIP):|=== (RUN|PAUSE|CONT)\s|# Subtest: |\[ +(RUN|OK) +\])/,
  / (\.\.\. (ok|ignored)|PASSED( +\[ *\d+%\])?|SKIPPED .{0,200}\[ *\d+%\])$/,
  /^(\S+\.py )?[.s]+ +\[ *\d+%\]$/,
  /^(Start +\d+: |\d+\/\d+ Test +#\d+: .* Passed )/,
  /^(\[INFO\] )?(Running [\w.$]+$|Tests run: \d+, Failures: 0, Errors: 0.* in )/,
  /^(\[INFO\] )?(Compiling|Checking|Download(ing|ed)|Collecting|Unpacking|Fresh|Using cached|Setting up) \S/,
  /^(go: downloading |Requirement already satisfied: |Progress \(|(Get|Hit):\d+ |npm (warn deprecated|http) )/,
  /^\[ *(\d+%|\d+\/\d+)\] (Building|Built|Linking|Compiling|Generating) /,
]);

/** It says nothing by itself: TAP's bookkeeping, a stack frame in a library, a progress bar. */
const FILLER = anyOf([
  /^(---|\.\.\.|type: '(test|suite)'|duration_ms: [\d.]+|\[INFO\])$/,
  /^(at )?([\w.<>[\] ]{1,100}\()?node:[\w/]+:\d+:\d+/,
  /^(at \/rustc\/|\d+: (__rustc|core|std)::)/,
  /^(at |❯ ).{0,300}\/node_modules\//,
  /^at (org\.(junit|apache\.maven|gradle)|java\.base|jdk\.internal|sun\.reflect)[./]/,
  /\d% ?[|[][ #=>.\-▀-▟]{5}|[[|][#=>▀-▟][ #=>.\-▀-▟]{4,100}[\]|] *\d|━{5} +\d/,
]);

/** How runners, compilers and runtimes report a failure. Source code that handles errors does not look like this. */
const FAILURE = anyOf([
  /^(not ok\b|[✗✘✕✖×●]\s|--- FAIL|E {3}|\d+\) \S|\d+ failing|failures:$|panic: |Traceback \(|Caused by: |_{3,} \S.* _{3,}$)/,
  /\b(FAIL|FAILED|FAILURES?|FATAL)\b|\*\*\*(Failed|Timeout|Exception)|\bpanicked at\b/,
  /(^|: |- )(fatal error|error|fatal)(\[\w+\]| [A-Z]+\d+)?: /,
  /^([\w.$]{1,200}(Error|Exception)|Error)( \[\w+\])?(: |$)/,
  /^(\[ERROR\]|ERROR[: ]|npm (error|ERR!)|CMake Error|g?make(\[\d+\])?: \*\*\*|\d+:\d+ +error )/,
  /^[\w./-]{1,200}\.go:\d+:\d+: |undefined reference to|Segmentation fault|Sanitizer: |: command not found/,
]);

/** What a build tool ends every failed run with, whatever the failure. */
const BOILERPLATE = anyOf([
  /^\[ERROR\] *($|(-> )?\[Help \d\]|Please refer to |To see the full stack trace|Re-run Maven|For more information about)/,
  /^\[INFO\] *($|-{10}|Total time: |Finished at: )/,
  /^(info Visit https:\/\/yarnpkg\.com|error Command failed with exit code|npm (error|ERR!) A complete log)/,
]);

export const isBoilerplate = (line: string): boolean => BOILERPLATE.test(line);

const WARNING = /(^|: )warning(\[\w+\]| [A-Z]+\d+)?: /;

/** What compilers print around a warning: the source, notes, and the function of the next one. */
export const continuesWarning = (line: string): boolean =>
  /^(\d* *\||--> |= (note|help)|(note|help): |\.\.\.|$)|: (note: |In function )/.test(line);

/** It may report a failure, in a form that is not known. */
const SUSPECT =
  /\b(err(ors?)?|fail(s|ed|ures?|ing)?|exception|fatal|critical|panic|assert(ion)?|abort(ed)?|crash(ed)?|cannot|can't|could not|unable to|denied|refused|not found|no such|timed out|(un)?expected|mismatch|invalid|missing)\b|失败|失敗|错误|异常|エラー|ошибк|fehler|erreur|❌/i;

const FAILURE_IN_BLOCK = /not ok|[✗✘✕✖×●]|Error|Exception|Traceback|panicked|\*\*\*|Segmentation|undefined|\.go:/;

/** For skipping a large block at once. */
export const mayReportFailure = (block: string): boolean => SUSPECT.test(block) || FAILURE_IN_BLOCK.test(block);

export function kindOf(line: string): LineKind {
  if (PASS.test(line)) return 'pass';
  if (FILLER.test(line)) return 'filler';
  if (FAILURE.test(line)) return 'failure';
  return WARNING.test(line) ? 'warning' : SUSPECT.test(line) ? 'suspect' : 'plain';
}

/** The start of what marks a line as a failure, such as `not ` or `ERRO`. */
export const markOf = (line: string): string =>
  shapeOf((FAILURE.exec(line) ?? SUSPECT.exec(line))?.[0] ?? '').slice(0, 4);

/** Equal for lines that differ only in their numbers. */
export const shapeOf = (line: string): string => line.slice(0, 200).replace(/\d[\da-f.]*/gi, '0');

const PROGRESS = /^\s*$|\d ?%|\d ?(\/|of) ?\d|\d ?[kMG]i?B|[\u2800-\u28ff▀-▟]|[#=]{3}|^\W?[|/\\-]( |$)/;

/** A line as a terminal would leave it. Only progress is taken to be overwritten, as old files end lines with CR. */
export function withoutOverwritten(line: string): string {
  const parts = line.split('\r').filter(Boolean);
  const isOverwritten = (part: string, next: string | undefined) =>
    next !== undefined && !FAILURE.test(part) && (PROGRESS.test(part) || shapeOf(part) === shapeOf(next));
  return parts.filter((part, n) => !isOverwritten(part, parts[n + 1])).join('\r');
}

const VIEWER =
  /^(cat|sed|head|tail|nl|bat|diff|grep|rg|awk|jq|ls|find|tree|git +(-C +\S+ +|--no-pager +)?(diff|(stash +)?show|log|blame|grep|status|ls-files))(\s|$)/;
const PRINTS_LITTLE = /^((builtin )?cd|exit|echo|printf|pwd|wc|true|for|done|fi)(\s|$)|^$|^cat *(>|<<)|^sed +-i/;

/** What a command prints: `files` are sources, diffs and listings, where lines that look alike are no less wanted. */
export type OutputKind = 'log' | 'mixed' | 'files';

export function outputKindOf(command: string): OutputKind {
  const steps = command
    .replace(/'[^']*'|"[^"]*"/g, (quoted) => quoted.replace(/[^\w./]/g, '_'))
    .split(/[;()\n]|&&|\|\|/)
    .map((step) => step.trim().replace(/^(do|then) +/, ''))
    .filter((step) => !PRINTS_LITTLE.test(step));
  const viewers = steps.filter((step) => VIEWER.test(step) && !/\.(log|out)\b/.test(step));
  if (viewers.length === 0) return 'log';
  return viewers.length < steps.length || /\.txt\b|\/tmp\//.test(viewers.join()) ? 'mixed' : 'files';
}
