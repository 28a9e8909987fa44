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

export interface Track {
  question: string;
  where: Source['kind'];
  /** Web searches, or words to look for in files. */
  searches: string[];
}
