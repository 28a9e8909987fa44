import type { Integer } from '../../base/integer.ts';

/** One version of a knowledge base. */
export interface CognitivePackageBinding {
  schema: 'a3s.code.cognitive-package-session-binding.v1';
  /** `publisher/name`. */
  packageId: string;
  packageVersion: string;
  lifecycleGeneration: Integer;
  generationDigest: string;
  capabilitySnapshotDigest: string;
  knowledge: { surfaceId: string; formatVersion: string; contentDigest: string };
  /** For each prompt: at most 4 documents and 6 KiB. */
  limits: { maxResults: Integer; maxDocumentBytes: Integer; maxTotalBytes: Integer };
}

/** Which package and version a folder is. */
export interface CognitivePackageIdentity {
  /** `publisher/name`. */
  packageId: string;
  packageVersion: string;
  /** Default: 1. */
  lifecycleGeneration?: Integer;
}

export interface CognitiveRequest {
  sessionId: string;
  /** The prompt, up to 4 KiB of it. */
  query: string;
  binding: CognitivePackageBinding;
  requestDigest: string;
  signal: AbortSignal;
}

/** A piece of Markdown, and where in the package it is from. */
export interface CognitivePassage {
  content: string;
  /** Within the package, with forward slashes. */
  documentPath: string;
  heading: string;
  evidenceIds?: string[];
}

export interface CognitiveCitation {
  packageId: string;
  packageVersion: string;
  lifecycleGeneration: Integer;
  generationDigest: string;
  surfaceId: string;
  contentDigest: string;
  documentPath: string;
  heading: string;
  evidenceIds: string[];
  /** Of the other fields and the document's content. */
  citationDigest: string;
}

export interface CognitiveDocument {
  content: string;
  citation: CognitiveCitation;
}

export interface CognitiveProvider {
  /** Gives the documents that bear on a prompt, each made by `citeDocument`. */
  retrieve(request: CognitiveRequest): CognitiveDocument[] | Promise<CognitiveDocument[]>;
  /** Default: 30 seconds. */
  timeoutMs?: Integer;
}

/** A binding, and either the folder that holds its Markdown or a provider of your own. */
export interface CognitiveContext {
  binding: CognitivePackageBinding;
  /** Absolute, or from the workspace. */
  folder?: string;
  provider?: CognitiveProvider;
}
