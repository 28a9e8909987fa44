import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  program: { title: 'Script', kind: 'execute', subject: ['path'], isExtra: true },
  batch: { title: 'Batch', kind: 'execute' },
  flow: { title: 'Flow', kind: 'execute', subject: ['name', 'path'] },
});
