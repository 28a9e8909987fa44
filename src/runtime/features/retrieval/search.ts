import { join, sep } from 'node:path';
import type { RunServices } from '../../agent/services.ts';
import { locate, type ToolContext } from '../../agent/tool.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import { getOrInsert } from '../../base/collections.ts';
import { A3sError } from '../../base/errors.ts';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import { inclusionTest } from '../../tools/ripgrep.ts';
import { queryTermsOf } from '../../workspace/search/terms.ts';
import { fuse } from './ranking.ts';
import { type Chunk, redact, type SourceFile, verifyChunk } from './source-files.ts';
import { namedSymbols } from './symbols.ts';
import type {
  HybridSearchResult,
  RetrievalOutcome,
  RetrievalRequest,
  SemanticSearchResult,
  WorkspaceChunk,
} from './types.ts';
import type { WorkspaceIndex } from './workspace-index.ts';

const DEFAULT_HITS = 10;
/** More than the most hits, as some may be dropped. */
const NEAREST = 120;
const SPARE_HITS = 5;
/** The query's very text is looked for in this many of the chunks that have its words. */
const LITERAL_DEPTH = 1000;
const MAX_TERMS = 64;

export type SearchServices = Pick<RunServices, 'toolContext' | 'run'> & { signal?: AbortSignal };

export async function semanticSearch(
  index: WorkspaceIndex,
  request: RetrievalRequest,
  services: SearchServices,
): Promise<SemanticSearchResult> {
  const { nearest } = await searchByMeaning(index, request, services);
  return resultOf(index, nearest, request, services, ({ score }, chunk) => ({ chunk, score }));
}

export async function hybridSearch(
  index: WorkspaceIndex,
  request: RetrievalRequest,
  services: SearchServices,
): Promise<HybridSearchResult> {
  const { nearest, accepts } = await searchByMeaning(index, request, services);
  const query = request.query.trim();
  const phrase = query.toLowerCase();
  const byWords = index.keywords.search(queryTermsOf(query).slice(0, MAX_TERMS), LITERAL_DEPTH, accepts);
  // With long rankings, a chunk that is poor in two would beat one that is the best in one.
  const depth = (request.limit ?? DEFAULT_HITS) + SPARE_HITS;
  const fused = fuse({
    literal: byWords.filter(({ text }) => text.toLowerCase().includes(phrase)).slice(0, depth),
    bm25: byWords.slice(0, depth),
    symbol: index.keywords.search(namedSymbols(query).slice(0, MAX_TERMS), depth, accepts),
    vector: nearest.slice(0, depth).map(({ item }) => item),
  });
  return resultOf(index, fused, request, services, ({ score, channels }, chunk) => ({
    chunk,
    fusedScore: score,
    exactIdentifier: channels.some(({ channel }) => channel === 'symbol'),
    channels,
  }));
}

async function searchByMeaning(index: WorkspaceIndex, request: RetrievalRequest, services: SearchServices) {
  const { toolContext, run, signal = run.signal } = services;
  const accepts = await filterFor(request, toolContext);
  await unlessAborted(signal, index.scan());
  const nearest = await index.semantic.nearest(redact(request.query, toolContext), NEAREST, signal, accepts);
  return { nearest, accepts };
}

async function filterFor({ path = '.', include }: RetrievalRequest, toolContext: ToolContext) {
  const { root, workspace } = toolContext;
  const target = locate(path, toolContext);
  if (!contains(root, target.path))
    throw new A3sError('INVALID_ARGUMENT', `Only the workspace is indexed, and ${path} is outside it.`, 'Use grep.');
  if (!statOrNothing(target.path)) throw await workspace.notFound(path);
  if (target.path === root && !include) return undefined;
  const folder = join(target.path, sep);
  const isInTarget = (file: SourceFile) => file.path === target.path || file.path.startsWith(folder);
  const isIncluded = inclusionTest(root, target, include);
  const known = new Map<SourceFile, boolean>();
  return ({ file }: Chunk) => getOrInsert(known, file, () => isInTarget(file) && (!include || isIncluded(file.name)));
}

async function resultOf<Ranked extends { item: Chunk }, Hit>(
  index: WorkspaceIndex,
  ranking: Ranked[],
  { limit = DEFAULT_HITS }: RetrievalRequest,
  { toolContext, run }: SearchServices,
  hitOf: (ranked: Ranked, chunk: WorkspaceChunk) => Hit,
): Promise<RetrievalOutcome & { hits: Hit[] }> {
  const hits: Hit[] = [];
  for (const ranked of ranking) {
    const access = { kind: 'read' as const, paths: [ranked.item.file.path] };
    if (await refusalBy(run.restrictions, 'search', access, toolContext.files)) continue;
    const chunk = await verifyChunk(ranked.item, toolContext);
    if (chunk && hits.push(hitOf(ranked, chunk)) > limit) break;
  }
  const status = index.status();
  const fallback = status.phase === 'building' || status.phase === 'degraded' ? status.phase : undefined;
  return { hits: hits.slice(0, limit), truncated: hits.length > limit, ...(fallback && { fallback }), status };
}
