import type { DocumentSymbol, Location, LocationLink, SymbolInformation } from 'vscode-languageserver-types';
import * as z from 'zod/mini';
import { defineTool, locate, textResult, type Workbench } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, displayPath } from '../../base/paths.ts';
import { plural } from '../../base/strings.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { snapshot, textOf } from '../../workspace/change.ts';
import { describeDiagnostic } from './servers.ts';
import { pathOf } from './uri.ts';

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
const read = async (path: string, { root }: Workbench) => textOf(await snapshot(path, displayPath(root, path)));

function listing(rows: string[], noun: string, limit = MAX_ROWS): ToolResult {
  const shown = rows.length > limit ? [...rows.slice(0, limit), `[${rows.length - limit} more.]`] : rows;
  return textResult(shown.join('\n') || `No ${noun}s.`, { summary: plural(rows.length, noun) });
}

async function ask<T>(
  path: string,
  method: string,
  params: object,
  bench: Workbench,
  signal: AbortSignal,
): Promise<T[]> {
  const text = await read(path, bench);
  return [
    (await bench.languages.use(path, signal, (client) => client.request<T | T[]>(path, text, method, params))) ?? [],
  ].flat() as T[];
}

/** A place as `path:line:column`, unless its file is withheld. */
function placeOf(place: Location | LocationLink, bench: Workbench): string[] {
  const [uri, range] = 'uri' in place ? [place.uri, place.range] : [place.targetUri, place.targetSelectionRange];
  const path = pathOf(uri);
  return bench.files.withholds(path)
    ? []
    : [`${displayPath(bench.root, path)}:${(range?.start.line ?? 0) + 1}:${(range?.start.character ?? 0) + 1}`];
}

function symbolRows(symbols: (DocumentSymbol | SymbolInformation)[], bench: Workbench, indent = ''): string[] {
  return symbols.flatMap((symbol) => {
    const label = `${indent}${SYMBOL_KINDS[symbol.kind] ?? 'symbol'} ${symbol.name}`;
    if ('location' in symbol) return placeOf(symbol.location, bench).map((place) => `${label} ${place}`);
    const { line, character } = symbol.selectionRange.start;
    return [`${label} ${line + 1}:${character + 1}`, ...symbolRows(symbol.children ?? [], bench, `${indent}  `)];
  });
}

/** One file of each language in the workspace: a server learns of a project from a file in it. */
async function sampleFiles(bench: Workbench): Promise<string[]> {
  await bench.tree.refresh();
  const samples = new Map<unknown, string>();
  for (const path of bench.tree.paths()) {
    const kind = bench.languages.kindFor(path);
    const isBetter = !samples.has(kind) || (path.includes('/src/') && !samples.get(kind)?.includes('/src/'));
    if (
      kind &&
      isBetter &&
      !bench.tree.isIgnored(path) &&
      !bench.files.withholds(path) &&
      locate(path, bench).path === path
    )
      samples.set(kind, path);
  }
  return [...samples.values()];
}

export const codeSymbols = defineTool({
  name: 'code_symbols',
  description: "A file's outline (path), or a search of symbols (query).",
  canWork: ({ bench }) => bench.languages.isAvailable,
  parameters: z.object({
    operation: z.enum(['outline', 'search']),
    path: z.optional(z.string()),
    query: z.optional(z.string()),
    limit: z.optional(z.int().check(z.gte(1))),
  }),
  prepare({ operation, path: given, query = '', limit = 100 }, bench) {
    if (operation === 'outline' && !given) throw new A3sError('INVALID_ARGUMENT', 'outline needs a path.');
    const { path } = locate(given ?? '.', bench);
    return {
      access: { kind: 'read', paths: [path] },
      async run({ signal }) {
        if (operation === 'outline') {
          const rows = symbolRows(await ask(path, 'textDocument/documentSymbol', {}, bench, signal), bench);
          return listing(
            rows.filter((row) => row.toLowerCase().includes(query.toLowerCase())),
            'symbol',
            limit,
          );
        }
        const files = bench.languages.kindFor(path) ? [path] : await sampleFiles(bench);
        const answers = await Promise.allSettled(
          files.map((file) => ask<SymbolInformation>(file, 'workspace/symbol', { query }, bench, signal)),
        );
        // A file picks the server, and a folder narrows the search.
        const isInPath = ({ location }: SymbolInformation) =>
          !given || files[0] === path || contains(path, pathOf(location.uri));
        const failure = answers.find((answer) => answer.status === 'rejected');
        if (failure && answers.every(({ status }) => status === 'rejected')) throw failure.reason;
        return listing(
          symbolRows(
            answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : [])).filter(isInPath),
            bench,
          ),
          'symbol',
          limit,
        );
      },
    };
  },
});

export const codeNavigation = defineTool({
  name: 'code_navigation',
  description: 'Where a symbol is defined or used. line and character are 0-based.',
  canWork: ({ bench }) => bench.languages.isAvailable,
  parameters: z.object({
    operation: z.enum(['definition', 'declaration', 'references', 'implementations']),
    path: z.string(),
    line: position,
    character: position,
  }),
  prepare({ operation, path: given, line, character }, bench) {
    const { path } = locate(given, bench);
    const params = { position: { line, character }, context: { includeDeclaration: true } };
    return {
      access: { kind: 'read', paths: [path] },
      async run({ signal }) {
        const places = await ask<Location | LocationLink>(
          path,
          `textDocument/${METHODS[operation]}`,
          params,
          bench,
          signal,
        );
        return listing(
          places.flatMap((place) => placeOf(place, bench)),
          'place',
        );
      },
    };
  },
});

export const codeDiagnostics = defineTool({
  name: 'code_diagnostics',
  description: 'Errors and warnings in a file, or in those you have read or changed.',
  canWork: ({ bench }) => bench.languages.isAvailable,
  parameters: z.object({ path: z.optional(z.string()) }),
  prepare({ path: given }, bench) {
    const known = [...bench.seen().keys()].filter((path) => bench.languages.kindFor(path)).slice(-20);
    const paths = (given ? [given] : known).map((path) => locate(path, bench).path);
    if (paths.length === 0) throw new A3sError('INVALID_ARGUMENT', 'No source file has been read yet.', 'Give a path.');
    return {
      access: { kind: 'read', paths },
      async run({ signal }) {
        const rows: string[] = [];
        for (const path of paths) {
          const text = await read(path, bench);
          const found = await bench.languages.use(path, signal, (client, limit) =>
            client.diagnostics(path, text, limit),
          );
          rows.push(
            ...found
              .filter(({ severity = 1 }) => severity <= 2)
              .map((each) => describeDiagnostic(displayPath(bench.root, path), each)),
          );
        }
        return listing(rows, 'problem');
      },
    };
  },
});
