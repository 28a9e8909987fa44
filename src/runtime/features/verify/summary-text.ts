import type { Verification } from '../../protocol/events.ts';

/** A status as plain text: a line for it, one for each check, and what else a reader should know. */
export function summaryText({ status, reason, checks, reports = [], review, ...lists }: Verification): string {
  const listed = (title: string, items: string[] = []) => (items.length > 0 ? `${title}: ${items.join(', ')}` : []);
  return [
    reason ? `${status}: ${reason}` : status,
    checks.map(({ command, ran, status }) => `- ${ran ?? command}: ${status.replace('_', ' ')}`),
    reports.map(({ subject, status }) => `- ${subject}: ${status.replace('_', ' ')}`),
    review ? `Verifier: ${review.approved ? 'accepted the change' : review.text}` : [],
    listed('Changed files', lists.changed_files),
    listed('Changed tests', lists.changed_tests),
    listed('Removed tests', lists.removed_tests),
    listed('Changed meanwhile, and left out', lists.doubtful_files),
  ]
    .flat()
    .join('\n');
}
