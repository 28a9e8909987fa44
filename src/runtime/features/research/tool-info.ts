import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  research: { title: 'Research', kind: 'fetch', subject: ['query'], isUnreserved: true },
});
