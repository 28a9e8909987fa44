import * as z from 'zod/mini';
import { defineTool, locate, type Tool, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { plural } from '../../base/strings.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { search, searchParameters } from '../../tools/search.ts';
import { TOOL_INFO } from '../../tools/tool-info.ts';
import type { Retrieval } from './retrieval.ts';
import type { HybridSearchResult, SemanticSearchResult } from './types.ts';

/** These often save the model a read. The rest are a line each. */
const SHOWN_WHOLE = 3;
const LEXICAL_ONLY = ['context', 'case_sensitive', 'output_mode', 'sort', 'cursor'] as const;

/** The built-in `search`, with two more modes. Unlike that one, it is offered to the model. */
export const searchTool = (retrieval: Pick<Retrieval, 'semanticSearch' | 'hybridSearch'>): Tool =>
  defineTool({
    ...TOOL_INFO.search,
    description:
      'Find code by what it does, when you do not know its names. The default mode, hybrid, goes by meaning and words.',
    parameters: z.extend(searchParameters, {
      mode: z.optional(z.enum(['hybrid', 'semantic', ...searchParameters.shape.mode.options])),
    }),
    unlisted: [...LEXICAL_ONLY],
    prepare(args, toolContext, call) {
      const { mode = 'hybrid', query, path, include, limit } = args;
      if (mode !== 'hybrid' && mode !== 'semantic') return search.prepare(args as never, toolContext, call);
      const stray = LEXICAL_ONLY.find((name) => args[name] !== undefined);
      if (stray) throw new A3sError('INVALID_ARGUMENT', `The ${mode} mode takes no ${stray}.`);
      return {
        access: { kind: 'read', paths: [locate(path ?? '.', toolContext).path], masked: true },
        async run({ context: { run }, signal }) {
          const found = await retrieval[`${mode}Search`]({ query, path, include, limit }, { toolContext, run, signal });
          return describe(found, query, mode);
        },
      };
    },
  });

async function describe(
  { hits, status }: SemanticSearchResult | HybridSearchResult,
  query: string,
  mode: string,
): Promise<ToolResult> {
  const { snippetOf } = await import('../../workspace/search/passages.ts');
  const rows = hits.map(({ chunk: { path, startLine, endLine, text } }, n) => {
    const body = n < SHOWN_WHOLE ? `\n${text.trimEnd()}\n` : ` ${snippetOf(text, query).snippet}`;
    return `${path}:${startLine}-${endLine}${body}`;
  });
  if (rows.length === 0) rows.push('No matches.');
  if (status.phase !== 'ready') {
    const cause = status.error ?? `${Math.floor(status.coverageBps / 100)}% of the files are indexed so far.`;
    const rest = mode === 'hybrid' ? 'The rest was searched by words.' : 'The hybrid mode searches the rest by words.';
    rows.push(`[Not all was searched by meaning. ${rest} ${cause}]`);
  }
  return textResult(rows.join('\n').trimEnd(), { summary: plural(hits.length, 'hit') });
}
