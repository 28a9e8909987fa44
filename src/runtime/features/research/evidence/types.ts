import type { Spending } from '../../../protocol/spending.ts';

export interface Source {
  /** `S1`, `S2` and so on. */
  id: string;
  kind: 'web' | 'workspace';
  /** A URL, or a path in the workspace. */
  address: string;
  title: string;
  retrievedAt: string;
  /** Of `text` as UTF-8. */
  sha256: string;
  truncated: boolean;
  /** What the model reads from, what quotes are found in, and what is stored. */
  text: string;
}

/** Always the source's own words, never the model's copy of them. */
export interface Quote {
  text: string;
  /** Offsets into the stored text, in UTF-16 units. */
  start: number;
  end: number;
  line: number;
  /** What stands around it, which may qualify it. */
  before: string;
  after: string;
}

export interface Finding {
  claim: string;
  source: Source;
  quote: Quote;
}

export interface Claim {
  text: string;
  evidence: Finding[];
  /** A second model call judged that the quotes support it. */
  isSupported: boolean;
}

export type DropReason = 'unknown_source' | 'not_found' | 'fragment' | 'too_long' | 'uncited' | 'unsupported';

export interface Dropped {
  claim: string;
  reason: DropReason;
}

export interface Draft {
  summary: Claim[];
  sections: { heading: string; claims: Claim[] }[];
  openQuestions: string[];
}

export interface Track {
  question: string;
  where: Source['kind'];
  /** Web searches, or words to look for in files. */
  searches: string[];
}

export type RecoveryCause = 'stopped' | 'no_sources' | 'no_findings' | 'not_written' | 'untraceable';

export interface Report extends Draft {
  query: string;
  /** Why this is a Recovery Report, if it is one. */
  recovery?: RecoveryCause;
  web: boolean;
  path: 'direct' | 'tracks';
  rounds: number;
  model: string;
  createdAt: string;
  sources: Source[];
  dropped: Dropped[];
  problems: string[];
}

export type ResearchProgress =
  | { kind: 'stage'; stage: string }
  | {
      kind: 'track';
      track: number;
      question: string;
      where: Source['kind'];
      state: 'running' | 'done' | 'failed';
      findings: number;
    }
  | { kind: 'source'; source: string; title: string; address: string }
  | { kind: 'problem'; message: string };

export interface ResearchResult extends Spending {
  status: 'completed' | 'recovery';
  /** Why it is a Recovery Report. */
  reason?: string;
  stopped: boolean;
  /** The summary's claims, a line each, with their citations' numbers. */
  summary: string;
  slug: string;
  reportPath: string;
  htmlPath: string;
  path: Report['path'];
  rounds: number;
  web: boolean;
  counts: { sources: number; citations: number; claims: number; supported: number; dropped: number };
  problems: string[];
}
