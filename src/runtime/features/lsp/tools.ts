import { sep } from 'node:path';
import type { DocumentSymbol, Location, LocationLink, SymbolInformation } from 'vscode-languageserver-types';
import * as z from 'zod/mini';
import { defineTool, locate, type ToolContext, textResult } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/fs/paths.ts';
import { plural } from '../../base/strings.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { snapshot, textOf } from '../../workspace/edit/change.ts';
import { describeDiagnostic } from './servers.ts';
import { TOOL_INFO } from './tool-info.ts';
import { pathOf } from './uri.ts';

const SOURCES = `${sep}src${sep}`;

/** Code intelligence: what the user's language servers know. */

const MAX_ROWS = 200;
const SYMBOL_KINDS =
  '- file module namespace package class method property field constructor enum interface function variable constant'.split(
    ' ',
  );
const METHODS = {
  definition: 'definition',
  declaration: 'declaration',
  references: 'references',
  implementations: 'implementation',
};

const position = z.int().check(z.gte(0));
const read = async (path: string, { root }: ToolContext) => textOf(await snapshot(path, displayPath(root, path)));

function listing(rows: string[], noun: string, limit = MAX_ROWS): ToolResult {
  const shown = rows.length > limit ? [...rows.slice(0, limit), `[${rows.length - limit} more.]`] : rows;
  return textResult(shown.join('\n') || `No ${noun}s.`, { summary: plural(rows.length, noun) });
}

async function ask<T>(
  path: string,
  method: string,
  params: object,
  toolContext: ToolContext,
  signal: AbortSignal,
): Promise<T[]> {
  const text = await read(path, toolContext);
  const answer = await toolContext.languages.use(path, signal, (client) => client.request(path, text, method, params));
  return [answer ?? []].flat() as T[];
}

/** A place as `path:line:column`, unless its file is withheld. */
function placeOf(place: Location | LocationLink, toolContext: ToolContext): string[] {
  const [uri, range] = 'uri' in place ? [place.uri, place.range] : [place.targetUri, place.targetSelectionRange];
  const path = pathOf(uri);
  return toolContext.files.withholds(path)
    ? []
    : [`${displayPath(toolContext.root, path)}:${(range?.start.line ?? 0) + 1}:${(range?.start.character ?? 0) + 1}`];
}

function symbolRows(symbols: (DocumentSymbol | SymbolInformation)[], toolContext: ToolContext, indent = ''): string[] {
  return symbols.flatMap((symbol) => {
    const label = `${indent}${SYMBOL_KINDS[symbol.kind] ?? 'symbol'} ${symbol.name}`;
    if ('location' in symbol) return placeOf(symbol.location, toolContext).map((place) => `${label} ${place}`);
    const { line, character } = symbol.selectionRange.start;
    return [`${label} ${line + 1}:${character + 1}`, ...symbolRows(symbol.children ?? [], toolContext, `${indent}  `)];
  });
}

/** One file of each language in the workspace: a server learns of a project from a file in it. */
async function sampleFiles(toolContext: ToolContext): Promise<string[]> {
  await toolContext.watcher.refresh();
  const samples = new Map<unknown, string>();
  for (const path of toolContext.watcher.paths()) {
    const kind = toolContext.languages.kindFor(path);
    const isBetter = !samples.has(kind) || (path.includes(SOURCES) && !samples.get(kind)?.includes(SOURCES));
    if (
      kind &&
      isBetter &&
      !toolContext.watcher.isIgnored(path) &&
      !toolContext.files.withholds(path) &&
      locate(path, toolContext).path === path
    )
      samples.set(kind, path);
  }
  return [...samples.values()];
}

export const codeSymbols = defineTool({
  ...TOOL_INFO.code_symbols,
  description: "A file's outline (path), or a search of symbols (query).",
  canWork: ({ toolContext }) => toolContext.languages.isAvailable,
  parameters: z.object({
    operation: z.enum(['outline', 'search']),
    path: z.optional(z.string()),
    query: z.optional(z.string()),
    limit: z.optional(z.int().check(z.gte(1))),
  }),
  prepare({ operation, path: given, query = '', limit = 100 }, toolContext) {
    if (operation === 'outline' && !given) throw new A3sError('INVALID_ARGUMENT', 'outline needs a path.');
    const { path } = locate(given ?? '.', toolContext);
    return {
      access: { kind: 'read', paths: [path] },
      async run({ signal }) {
        if (operation === 'outline') {
          const rows = symbolRows(await ask(path, 'textDocument/documentSymbol', {}, toolContext, signal), toolContext);
          const matching = rows.filter((row) => row.toLowerCase().includes(query.toLowerCase()));
          return listing(matching, 'symbol', limit);
        }
        const files = toolContext.languages.kindFor(path) ? [path] : await sampleFiles(toolContext);
        const answers = await Promise.allSettled(
          files.map((file) => ask<SymbolInformation>(file, 'workspace/symbol', { query }, toolContext, signal)),
        );
        // A file picks the server, and a folder narrows the search.
        const isInPath = ({ location }: SymbolInformation) =>
          !given || files[0] === path || contains(path, pathOf(location.uri));
        const failure = answers.find((answer) => answer.status === 'rejected');
        if (failure && answers.every(({ status }) => status === 'rejected')) throw failure.reason;
        const symbols = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
        return listing(symbolRows(symbols.filter(isInPath), toolContext), 'symbol', limit);
      },
    };
  },
});

export const codeNavigation = defineTool({
  ...TOOL_INFO.code_navigation,
  description: 'Where a symbol is defined or used. line and character are 0-based.',
  canWork: ({ toolContext }) => toolContext.languages.isAvailable,
  parameters: z.object({
    operation: z.enum(['definition', 'declaration', 'references', 'implementations']),
    path: z.string(),
    line: position,
    character: position,
  }),
  prepare({ operation, path: given, line, character }, toolContext) {
    const { path } = locate(given, toolContext);
    const params = { position: { line, character }, context: { includeDeclaration: true } };
    return {
      access: { kind: 'read', paths: [path] },
      async run({ signal }) {
        const method = `textDocument/${METHODS[operation]}`;
        const places = await ask<Location | LocationLink>(path, method, params, toolContext, signal);
        const rows = places.flatMap((place) => placeOf(place, toolContext));
        return listing(rows, 'place');
      },
    };
  },
});

export const codeDiagnostics = defineTool({
  ...TOOL_INFO.code_diagnostics,
  description: 'Errors and warnings in a file, or in those you have read or changed.',
  canWork: ({ toolContext }) => toolContext.languages.isAvailable,
  parameters: z.object({ path: z.optional(z.string()) }),
  prepare({ path: given }, toolContext) {
    const known = [...toolContext.seen().keys()].filter((path) => toolContext.languages.kindFor(path)).slice(-20);
    const paths = (given ? [given] : known).map((path) => locate(path, toolContext).path);
    if (paths.length === 0) throw new A3sError('INVALID_ARGUMENT', 'No source file has been read yet.', 'Give a path.');
    return {
      access: { kind: 'read', paths },
      async run({ signal }) {
        const rows: string[] = [];
        for (const path of paths) {
          const text = await read(path, toolContext);
          const found = await toolContext.languages.use(path, signal, (client, limit) =>
            client.diagnostics(path, text, limit),
          );
          rows.push(
            ...found
              .filter(({ severity = 1 }) => severity <= 2)
              .map((each) => describeDiagnostic(displayPath(toolContext.root, path), each)),
          );
        }
        return listing(rows, 'problem');
      },
    };
  },
});
