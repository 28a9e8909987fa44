import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  remember: { title: 'Remember', subject: ['fact'], isExtra: true },
  search_knowledge: { title: 'Look up', kind: 'search', subject: ['query'], isExtra: true },
});
