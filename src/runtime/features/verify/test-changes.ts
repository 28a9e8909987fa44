import { hasTestName } from './project/file-kinds.ts';
import type { ProjectFiles } from './project/project-files.ts';
import { ASSERTION, mayHoldTests, type TestCase, testsIn } from './test-cases.ts';

export interface TestChanges {
  /** Each existing test that no longer runs, in words. */
  removed: string[];
  /** The files in which an existing test lost or changed an assertion. */
  changed: string[];
}

type Located = TestCase & { file: string };

const assertionsOf = ({ statements }: TestCase) => statements.filter((each) => ASSERTION.test(each));
/** A formatter changes none of what is left. */
const squeezed = (statements: string[]): string => statements.join('').replace(/[\s'"`,()]/g, '');

/** The share of some statements that is in `now`. */
function shareKept(wanted: string[], now: TestCase): number {
  if (wanted.length === 0) return 1;
  const text = squeezed(now.statements);
  return wanted.filter((each) => text.includes(squeezed([each]))).length / wanted.length;
}

/** Under another name, or merged into another test. */
const livesOnIn = (old: TestCase, now: TestCase): boolean =>
  old.statements.length > 0 && shareKept(old.statements, now) > 0.5 && shareKept(assertionsOf(old), now) > 0.5;

function isEmptied(old: TestCase, now: TestCase): boolean {
  if (now.statements.length === 0) return old.statements.length > 0;
  const gainedNothing = now.statements.every((each) => old.statements.includes(each));
  return assertionsOf(old).length > 0 && assertionsOf(now).length === 0 && gainedNothing;
}

function takeFirst(cases: Located[], wanted: (each: Located) => boolean): Located | undefined {
  const index = cases.findIndex(wanted);
  return index < 0 ? undefined : cases.splice(index, 1)[0];
}

/** Compares the tests in `names`. One that was added, moved, renamed or merged is no loss. */
export function testChanges(names: string[], before: ProjectFiles, after: ProjectFiles): TestChanges {
  const removed: string[] = [];
  const changed = new Set<string>();
  const pairs: [old: Located, now: Located | undefined][] = [];
  const spare: Located[] = [];

  for (const file of names.filter(mayHoldTests)) {
    const oldText = before.read(before.root, file);
    const newText = after.read(after.root, file);
    // One that is too large to read is not gone.
    if (newText === undefined && after.find(after.root, file)) continue;
    const text = oldText ?? newText ?? '';
    const isScript =
      testsIn(file, text).cases.length === 0 &&
      (hasTestName(file) || (/^(.*\/)?tests?\/[^/]+$/.test(file) && ASSERTION.test(text)));
    const [old, now] = [oldText, newText].map((each) =>
      each === undefined ? undefined : testsIn(file, each, isScript),
    );
    if (old?.cases.length && now && now.skips > old.skips) removed.push(`tests in ${file} were skipped`);

    const byName = new Map<string, Located[]>();
    for (const each of now?.cases ?? []) byName.set(each.name, [...(byName.get(each.name) ?? []), { ...each, file }]);
    // Of several with one name, those that are unchanged are paired first.
    const open = (old?.cases ?? []).filter(
      (each) =>
        !takeFirst(
          byName.get(each.name) ?? [],
          ({ statements, skips }) => skips === each.skips && statements.join() === each.statements.join(),
        ),
    );
    for (const each of open) pairs.push([{ ...each, file }, byName.get(each.name)?.shift()]);
    spare.push(...[...byName.values()].flat());
  }

  for (const [old, inPlace] of pairs) {
    const now =
      inPlace ??
      takeFirst(spare, (each) => each.name !== '' && each.name === old.name) ??
      spare.find((each) => livesOnIn(old, each) && (hasTestName(each.file) || !hasTestName(old.file)));
    const subject = old.name ? `"${old.name}" in ${old.file}` : old.file;
    if (!now) removed.push(...(old.statements.length > 0 || old.name ? [`${subject} was removed`] : []));
    else if (now.skips > old.skips) removed.push(`${subject} was skipped`);
    else if (isEmptied(old, now)) removed.push(`${subject} was emptied`);
    else if (shareKept(assertionsOf(old), now) < 1) changed.add(old.file);
  }
  return { removed, changed: [...changed] };
}
