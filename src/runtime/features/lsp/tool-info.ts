import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  code_symbols: { title: 'Symbols', kind: 'search', lane: 'query', subject: ['query', 'path'] },
  code_navigation: { title: 'Navigate', kind: 'search', lane: 'query', subject: ['operation', 'path'] },
  code_diagnostics: { title: 'Diagnose', kind: 'read', lane: 'query', subject: ['path'] },
});
