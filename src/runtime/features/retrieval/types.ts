/** What programs give to semantic search, and get from it. */

import type { Integer } from '../../base/integer.ts';

/** Your own embedding model. Vectors are cached under its provider, model and revision. */
export interface Embedder {
  provider: string;
  model: string;
  revision?: string;
  dimension: Integer;
  /** With `unit`, a vector whose length is not 1 is refused. */
  normalization?: 'none' | 'unit';
  /** Gives a vector for each text, in the same order. */
  embed(texts: string[], signal: AbortSignal): number[][] | Promise<number[][]>;
}

/** It is laid over the config's `workspace_retrieval` block. */
export interface WorkspaceRetrievalOptions {
  /** Giving the option turns semantic search on, unless this is `false`. */
  enabled?: boolean;
  /** In place of `model`. */
  embedder?: Embedder;
  /** An embedding model, as `provider/id`. */
  model?: string;
  /** Lets source code go to a `model` that is not on this machine. */
  allowSourceEgress?: boolean;
  /** A vector of another size is refused. */
  dimension?: Integer;
  normalization?: 'none' | 'unit';
  /** For a model that was trained with them, such as `query: ` and `passage: `. */
  queryPrefix?: string;
  documentPrefix?: string;
  /** How many texts one request holds. Default: 32. */
  batchSize?: Integer;
  /** How long a search waits for vectors that are still being made. Default: 5000. */
  semanticReadinessTimeoutMs?: Integer;
}

export interface RetrievalRequest {
  query: string;
  /** A folder or a file in the workspace. */
  path?: string;
  /** A glob that files must match. */
  include?: string;
  /** From 1 to 100. Default: 10. */
  limit?: Integer;
}

export interface WorkspaceChunk {
  id: string;
  /** Relative to the workspace. */
  path: string;
  /** Lines count from 1, and the last is included. */
  startLine: Integer;
  endLine: Integer;
  /** Where those lines are in the file. The end is not included. */
  startByte: Integer;
  endByte: Integer;
  text: string;
  /** The file was read again for this search, and had not changed. */
  digestVerified: boolean;
}

export interface SemanticHit {
  chunk: WorkspaceChunk;
  /** Cosine similarity. */
  score: number;
}

export interface ChannelRank {
  channel: 'literal' | 'bm25' | 'symbol' | 'vector';
  /** From 1. */
  rank: Integer;
}

export interface HybridHit {
  chunk: WorkspaceChunk;
  fusedScore: number;
  /** The chunk defines an identifier that the query names. */
  exactIdentifier: boolean;
  channels: ChannelRank[];
}

export interface RetrievalOutcome {
  /** There were more hits than `limit`. */
  truncated: boolean;
  /** Why some or all of the workspace was not searched by meaning. */
  fallback?: 'building' | 'degraded';
  status: WorkspaceRetrievalStatus;
}

export interface SemanticSearchResult extends RetrievalOutcome {
  hits: SemanticHit[];
}

export interface HybridSearchResult extends RetrievalOutcome {
  hits: HybridHit[];
}

export interface WorkspaceRetrievalStatus {
  phase: 'disabled' | 'building' | 'ready' | 'degraded' | 'closed';
  /** The files whose chunks all have vectors. */
  indexedFiles: Integer;
  indexedChunks: Integer;
  /** Their share of the files to index, in hundredths of a percent. */
  coverageBps: Integer;
  failedFiles: Integer;
  /** What went wrong, if the phase is `degraded`. */
  error?: string;
}
