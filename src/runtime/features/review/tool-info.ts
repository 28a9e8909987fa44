import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  review: { title: 'Review', subject: ['base'], isUnreserved: true },
});
