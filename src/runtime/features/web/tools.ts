import * as z from 'zod/mini';
import type { Extension } from '../../agent/extension.ts';
import { defineTool, locate, type Tool } from '../../agent/tool.ts';
import type { Config } from '../../config/load.ts';
import { webAccess } from './access.ts';
import type { Page } from './fetch.ts';
import { searchQuery, webAddress } from './input.ts';
import { TOOL_INFO } from './tool-info.ts';

const calls = () => import('./calls.ts');
const upTo = (most: number) => z.optional(z.int().check(z.minimum(1), z.maximum(most)));

/** What models are told of. The other arguments are for hosts, and would cost every request. */
const modelSchema = (required: string[], optional = {}) => ({
  type: 'object',
  properties: { ...Object.fromEntries(required.map((name) => [name, { type: 'string' }])), ...optional },
  required,
});

const FLAG = { type: 'boolean' };

const fetchArguments = z.object({
  url: z.string(),
  offset: z.optional(z.int().check(z.minimum(0))),
  links: z.optional(z.boolean()),
  full: z.optional(z.boolean()),
  format: z.optional(z.enum(['markdown', 'text', 'html'])),
  timeout: upTo(120),
  // Other agents ask a second model about the page. Here the caller reads it itself.
  prompt: z.optional(z.string()),
});
export type FetchArguments = z.infer<typeof fetchArguments>;

export function web(config: Config): Extension {
  /** The latest long pages, so that reading on neither asks the server again nor meets a changed text. */
  const pages = new Map<string, Page>();
  const offeredTo = () => !config.offline;
  const tools: Tool[] = [
    defineTool({
      ...TOOL_INFO.web_fetch,
      description: 'Read a web page or PDF as text.',
      parameters: fetchArguments,
      schema: modelSchema(['url'], { offset: { type: 'integer' }, links: FLAG, full: FLAG }),
      offeredTo,
      prepare: (args, { secrets }) => {
        const url = webAddress(args.url, secrets).href;
        return {
          access: webAccess({ url }),
          run: async (execution) => (await calls()).runFetch({ ...args, url }, pages, config, execution),
        };
      },
    }),
    defineTool({
      ...TOOL_INFO.web_search,
      description: 'Search the web.',
      parameters: z.object({
        query: z.string(),
        limit: upTo(50),
        engines: z.optional(z.array(z.string())),
        timeout: upTo(60),
      }),
      schema: modelSchema(['query']),
      offeredTo,
      prepare({ query: given, ...options }, { secrets }) {
        const query = searchQuery(given, secrets);
        return {
          access: webAccess({}),
          run: async (execution) => (await calls()).runSearch(query, options, config, execution),
        };
      },
    }),
    defineTool({
      ...TOOL_INFO.download,
      description: 'Save a URL to a file.',
      parameters: z.object({ url: z.string(), file_path: z.string().check(z.minLength(1)) }),
      offeredTo,
      prepare(args, toolContext) {
        const url = webAddress(args.url, toolContext.secrets).href;
        const file = locate(args.file_path, toolContext);
        return {
          access: webAccess({ url, saveTo: file.path }),
          run: async (execution) => (await calls()).runDownload(url, file, config, execution),
        };
      },
    }),
  ];
  return { tools: () => tools };
}
