import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  code_symbols: {
    title: 'Symbols',
    kind: 'search',
    lane: 'query',
    subject: ['query', 'path'],
    aliases: ['read'],
    isExtra: true,
  },
  code_navigation: {
    title: 'Navigate',
    kind: 'search',
    lane: 'query',
    subject: ['operation', 'path'],
    aliases: ['read'],
    isExtra: true,
  },
  code_diagnostics: {
    title: 'Diagnose',
    kind: 'read',
    lane: 'query',
    subject: ['path'],
    aliases: ['read'],
    isExtra: true,
  },
});
