import { byName } from '../../protocol/tool-info.ts';

export const TOOL_INFO = byName({
  web_fetch: { title: 'Fetch', kind: 'fetch', lane: 'query', subject: ['url'], isExtra: true },
  web_search: { title: 'Search the web', kind: 'fetch', lane: 'query', subject: ['query'], isExtra: true },
  download: { title: 'Download', kind: 'fetch', subject: ['url', 'file_path'], isExtra: true },
});
