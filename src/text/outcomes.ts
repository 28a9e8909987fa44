import { cut } from '../runtime/base/strings.ts';
import type { CheckResult, FileDiff, Restoration, Verification } from '../runtime/index.ts';
import { oneLine } from './sanitize.ts';
import { style } from './style.ts';

/** How a turn's status, an undo and a change are reported. */

const MAX_PATHS = 40;
const CHECK_WORDS = { passed: 'passed', stale: 'ran before the last change', not_run: 'not run' };

const some = (rows: string[]): string[] =>
  rows.length > MAX_PATHS ? [...rows.slice(0, MAX_PATHS), `  … and ${rows.length - MAX_PATHS} more`] : rows;

export const isWorthShowing = ({ status, only_prose, doubtful_files }: Verification): boolean =>
  (status !== 'unchanged' && !only_prose) || doubtful_files !== undefined;

function checkRow({ command, status, exit_code, ran }: CheckResult): string {
  const code = exit_code === null ? 'timed out' : `exit code ${exit_code}`;
  if (status === 'partial')
    return `  ${oneLine(ran ?? command)} ${style.quiet(`${exit_code === 0 ? 'passed' : `failed (${code})`}, and is only part of ${oneLine(command)}`)}`;
  const isCutShort = status === 'not_run' && exit_code !== null;
  const words =
    status === 'failed' ? `failed (${code})` : isCutShort ? `gave no result (${code})` : (CHECK_WORDS[status] ?? '');
  return `  ${oneLine(ran ?? command)} ${style.quiet(words)}`;
}

/** `howToWaive` is the way to accept a removal of tests, if this client has one. */
export function verificationRows(verification: Verification, howToWaive = 'type /waive'): string[] {
  const { status, reason, checks, changed_tests = [], removed_tests, doubtful_files, review } = verification;
  const doubts = doubtful_files
    ? [
        style.quiet(
          `  Changed meanwhile, perhaps by you, and left out: ${cut(oneLine(doubtful_files.join(', ')), 400)}`,
        ),
      ]
    : [];
  if (status === 'unchanged' || verification.only_prose) return doubts;
  const heading = {
    verified: style.good('✓ verified'),
    failed: style.bad('✗ failed'),
    unverified: style.caution('! unverified'),
    waived: style.caution('! waived'),
  };
  return [
    `${heading[status]}${reason ? ` ${oneLine(reason)}` : ''}`,
    ...checks.map(checkRow),
    ...(review
      ? [
          `  verifier ${style.quiet(review.approved ? 'accepted the change' : `said: ${cut(oneLine(review.text), 400)}`)}`,
        ]
      : []),
    ...(changed_tests.length > 0
      ? [style.caution(`  Existing tests were changed: ${oneLine(changed_tests.join(', '))}`)]
      : []),
    ...(removed_tests && howToWaive && status === 'unverified'
      ? [style.quiet(`  If the tests were meant to go, ${howToWaive}.`)]
      : []),
    ...doubts,
  ];
}

export function restorationRows(
  title: string,
  { paths, notCovered, prompt, movesConversation }: Restoration,
): string[] {
  const verbs = {
    restore: 'restore ',
    delete: 'delete  ',
    recreate: 'recreate',
    'move back': 'put back',
    git: 'restore ',
  };
  const rows = paths
    .toSorted((a, b) => Number(!a.conflict) - Number(!b.conflict))
    .map(({ path, action, conflict }) => {
      const name = action === 'git' ? `${oneLine(path)} (branches and index)` : oneLine(path);
      return conflict
        ? `  ${style.caution('conflict')} ${name} ${style.quiet(`(${conflict})`)}`
        : `  ${style.quiet(verbs[action])} ${name}`;
    });
  return [
    `${style.strong(title)}${prompt ? ` ${style.quiet(cut(oneLine(prompt), 60))}` : ''}`,
    ...(movesConversation ? [`  ${style.quiet('move    ')} the conversation`] : []),
    ...some(rows),
    ...some(notCovered.map(({ path, reason }) => style.quiet(`  not covered: ${oneLine(path)} (${oneLine(reason)})`))),
  ];
}

export function diffHeading({ path, action, added, removed, remark }: FileDiff): string {
  const notes = [action === 'update' ? [] : `${action}d`, remark ?? []].flat().join(', ');
  return `${style.strong(oneLine(path))} ${style.good(`+${added}`)} ${style.bad(`-${removed}`)}${notes ? style.quiet(` (${notes})`) : ''}`;
}
