import { displayPath } from '../../base/fs/paths.ts';
import type { Integer } from '../../base/integer.ts';
import { plural } from '../../base/strings.ts';
import type { ChangedFile, SkippedFile } from './change.ts';

const SEVERITIES = ['high', 'medium', 'low'] as const;
const MAX_SKIPPED_SHOWN = 10;

export interface ReviewFinding {
  /** From the workspace. */
  file: string;
  /** In the file as it is now, or as it was if it is deleted. */
  line: Integer;
  severity: (typeof SEVERITIES)[number];
  reason: string;
}

export interface Review {
  /** The worst first. Each is on a line that the diff shows. */
  findings: ReviewFinding[];
  /** What the reviewer put on a line that the diff does not show. */
  dropped: ReviewFinding[];
  /** The files that the reviewer was given. */
  files: string[];
  skipped: SkippedFile[];
}

export const FINDINGS_SCHEMA = {
  type: 'object',
  required: ['findings'],
  properties: {
    findings: {
      type: 'array',
      items: {
        type: 'object',
        required: ['file', 'line', 'severity', 'reason'],
        properties: {
          file: { type: 'string' },
          line: { type: 'integer' },
          severity: { enum: SEVERITIES },
          reason: { type: 'string', minLength: 1 },
        },
      },
    },
  },
};

export function checkFindings(
  claimed: ReviewFinding[],
  change: ChangedFile[],
  root: string,
): Pick<Review, 'findings' | 'dropped'> {
  // A file that became a symlink is there twice: deleted, and new.
  const shown = new Map<string, Set<number>>();
  for (const { file, lines } of change) shown.set(file, new Set([...(shown.get(file) ?? []), ...lines]));
  const all = claimed.map(({ file, line, severity, reason }) => {
    const spellings = [file, file.replace(/^[ab.]\//, ''), displayPath(root, file)];
    return { file: spellings.find((each) => shown.has(each)) ?? file, line, severity, reason };
  });
  const rank = ({ severity }: ReviewFinding) => SEVERITIES.indexOf(severity);
  all.sort((a, b) => rank(a) - rank(b) || a.file.localeCompare(b.file) || a.line - b.line);
  const isShown = ({ file, line }: ReviewFinding) => shown.get(file)?.has(line);
  return { findings: all.filter(isShown), dropped: all.filter((each) => !isShown(each)) };
}

export const tallyOf = ({ findings, files }: Review): string =>
  files.length === 0
    ? 'There is nothing to review.'
    : `${plural(findings.length, 'finding')} in ${plural(files.length, 'file')}.`;

const entryOf = ({ file, line, severity, reason }: ReviewFinding): string => `${file}:${line}: ${severity}: ${reason}`;

export function describeReview(review: Review): string {
  const { findings, dropped, skipped } = review;
  const left = skipped.slice(0, MAX_SKIPPED_SHOWN).map(({ file, reason }) => `${file} (${reason})`);
  if (skipped.length > left.length) left.push(`${skipped.length - left.length} more`);
  const footer = [tallyOf(review)];
  if (dropped.length > 0) footer.push('Not counted, as the diff does not show the line:', ...dropped.map(entryOf));
  if (left.length > 0) footer.push(`Not reviewed: ${left.join(', ')}.`);
  return [...findings.map(entryOf), footer.join('\n')].join('\n\n');
}
