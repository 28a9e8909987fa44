import type { Integer } from '../../../base/integer.ts';
import type { Spending } from '../../../protocol/spending.ts';
import type { Claim, Dropped, Source } from '../evidence/types.ts';

export interface Draft {
  summary: Claim[];
  sections: { heading: string; claims: Claim[] }[];
  openQuestions: string[];
}

export const claimsOf = ({ summary, sections }: Draft): Claim[] => [
  ...summary,
  ...sections.flatMap(({ claims }) => claims),
];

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
  rounds: Integer;
  web: boolean;
  counts: { sources: Integer; citations: Integer; claims: Integer; supported: Integer; dropped: Integer };
  problems: string[];
}
