import type { Integer } from '../base/integer.ts';

/** One version of a knowledge base. It is here because an event carries it. */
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
