import { posix } from 'node:path';
import { hasTestName, isFixture, isTestFile, type Language, languageOf } from './project/file-kinds.ts';

/** Finds the tests in a file by their text, as no parser for its language is at hand. */

export interface TestCase {
  /** Empty for a script that is one test. */
  name: string;
  statements: string[];
  skips: number;
}

export interface TestFile {
  cases: TestCase[];
  /** Marks outside any test that turn tests off, and marks that single some out. */
  skips: number;
}

const DECLARATIONS: Partial<Record<Language, RegExp>> = {
  javascript:
    /(?<![\w.$])(?:[xf]?it|x?test|specify|(?:t|Deno)\.test)(?:\.\w+)*(?:\((?:[^()]|\([^()]*\))*\))?\(\s*(['"`])(?<name>.+?)\1/g,
  python: /^[ \t]*(?:async )?def (?<name>test\w*)/gm,
  go: /^func (?:\([^)]*\) )?(?<name>(?:Test|Example|Fuzz)\w*)(?=\()/gm,
  rust: /(?:#\[(?:\w+::)*(?:test|rstest)\b[^{;]*?\bfn|#\[cfg\(test\)\]\s*mod(?= \w+;)) (?<name>\w+)/g,
  jvm: /@(?:Parameterized|Repeated)?Test\b[^;]{0,2000}?\b(?:void|fun|def)\s+(?<name>\w+|`[^`]+`)/g,
  c: /\b(?:TEST(?:_[FP]|_CASE)?|RUN_TEST)\s*\((?<name>[^)]+)|\badd_test\s*\(\s*(?:NAME\s+)?(?<other>[^\s)]+)|^(?:static )?void (?<third>test\w*)(?=\(.*\)\s*\{)/gm,
};
const COMMENT = /^[ \t]*(\/\/(?!go:build).*|#(?![[!]|if|end|include|define).*|\/\*[\s\S]*?\*\/)/gm;
const SKIP =
  /\b(it|test|describe|suite|context|t|this|ctx)(\.\w+)*\.(skip\w*|todo|fixme|fail(s|ing))\b|\bx(it|test|describe)\(|\b(skip|todo): *(?!false)\S|\b(mark|pytest|unittest)\.(skip|xfail|importorskip|expectedFailure)|@skip|\.skipTest\(|\bSkipTest\b|__test__ = False|\.Skip(f|Now)?\(|\/\/go:build|#!?\[(ignore|cfg\((any\(\)|FALSE|false))|@(Disabled|Ignore)|\bassume(True|False)\(|GTEST_SKIP|TEST_IGNORE|\bDISABLED|WILL_FAIL|#if 0|^(process\.exit|sys\.exit|exit)[( ]0\b/gm;
const FOCUS = /\b(it|test|describe|suite|context)\.only\b|(?<![\w.])f(it|describe)\(['"`]/g;
const BODY_START = /\)\s*(=>|(->.*)?:(?=\s)|[^{};\n=]*\s*\{)|\w\s*=>/;
const TRIVIAL =
  /^([\s(),.]*|pass|Ok\(\(\)\)|(assert!?|assert\.ok|assertTrue)[ (](true|1)\)?|expect\(true\).*|""".*""")$/i;
const LEAVES = /^return( (None|nil|0|Ok\(\(\)\)))?$/;
export const ASSERTION = /assert|expect|should|require\.|\bt\.\w+\(|raises|verify|throw|panic|\bcheck|\bfail|exit/i;

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

function statementsIn(body: string): string[] {
  const statements = body
    .split(/[\n;{}]/)
    .map((each) => each.trim())
    .filter((each) => !TRIVIAL.test(each));
  return LEAVES.test(statements[0] ?? '') ? [] : statements;
}

/** Where the block ends whose head is at `position`: at the next line that is no further in. */
function endOfBlock(text: string, position: number): number {
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', position - 1) + 1, position))?.[0].length ?? 0;
  const next = new RegExp(`\\n[ \\t]{0,${indent}}[^\\s){]`, 'g');
  next.lastIndex = position;
  return next.exec(text)?.index ?? text.length;
}

/** Where a declaration starts, with the decorators or attributes above it. */
function startOfHead(text: string, position: number, floor: number): number {
  const above = text.slice(floor, position);
  const paragraph = above.lastIndexOf('\n\n') + 1;
  const decorator = above.slice(paragraph).search(/^[ \t]*(@|#\[)/m);
  return decorator < 0 ? position : floor + paragraph + decorator;
}

/** Whether a runner would look for tests in a file of this name. */
export function mayHoldTests(name: string): boolean {
  const language = languageOf(name);
  if (language === 'rust' || posix.basename(name) === 'CMakeLists.txt') return true;
  if (language === 'python' || language === 'go') return hasTestName(name);
  return language !== undefined && !isFixture(name) && isTestFile(name) && !/\.(json|ya?ml|xml)$/.test(name);
}

/** `asScript` takes the whole file for one test. */
export function testsIn(name: string, content: string, asScript = false): TestFile {
  const text = content.replace(COMMENT, '');
  if (asScript) return { cases: [{ name: '', statements: statementsIn(text), skips: count(text, SKIP) }], skips: 0 };
  const pattern = DECLARATIONS[languageOf(name) ?? 'other'];
  const matches = pattern ? [...text.matchAll(pattern)] : [];
  let floor = 0;
  const cases = matches.map((match, index): TestCase => {
    const afterName = match.index + match[0].length;
    const end = Math.min(endOfBlock(text, afterName), matches[index + 1]?.index ?? text.length);
    const whole = text.slice(startOfHead(text, match.index, floor), end);
    floor = end;
    const rest = text.slice(afterName, end);
    const opening = BODY_START.exec(rest.slice(0, 2000));
    return {
      name: Object.values(match.groups ?? {}).find(Boolean) ?? '',
      statements: statementsIn(opening ? rest.slice(opening.index + opening[0].length) : rest),
      skips: count(whole, SKIP),
    };
  });
  const inCases = cases.reduce((sum, { skips }) => sum + skips, 0);
  return { cases, skips: count(text, SKIP) - inCases + count(text, FOCUS) };
}
