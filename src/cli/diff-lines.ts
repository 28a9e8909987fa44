import { plural } from '../runtime/base/strings.ts';
import type { FileDiff } from '../runtime/index.ts';

export const diffLines = ({ action, path, remark, hunks, omitted }: FileDiff): string[] => [
  `${action} ${path}${remark ? ` (${remark})` : ''}`,
  ...hunks.flatMap(({ oldStart, newStart, lines }) => [`@@ -${oldStart} +${newStart} @@`, ...lines]),
  ...(omitted ? [`… ${plural(omitted, 'more line')}`] : []),
];
