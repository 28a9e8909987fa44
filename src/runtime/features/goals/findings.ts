import { cut } from '../../base/strings.ts';

const GIST_LINES = 3;

/** The work has passed if there is no gap. */
export interface Findings {
  evidence: string[];
  gaps: string[];
}

/** A heading and its list, or nothing. */
export const section = (title: string, items: string[]): string =>
  items.length > 0 ? `\n## ${title}\n\n${items.map((item) => `- ${item.replaceAll('\n', '\n  ')}\n`).join('')}` : '';

export const findingsText = ({ evidence, gaps }: Findings): string =>
  section('Evidence', evidence) + section('Gaps', gaps);

/** What failed, and the end of what it printed. */
export function gistOf(gap: string): string {
  const [head, ...output] = gap.split('\n').flatMap((line) => cut(line.trim(), 200) || []);
  return [`✗ ${head}`, ...output.slice(-GIST_LINES)].join('\n  ');
}
