import type { Integer } from '../../base/integer.ts';

export interface EvaluationTarget {
  session_id: string;
  run_id: string;
}

export interface EvidenceOptions {
  /** Adds each event's payload, as JSON text. */
  includeText?: boolean;
  /** For all of that text together. Default: 64 KiB. At most 1 MiB. */
  maxTextBytes?: Integer;
  /** Of a longer run, the first and the last are kept. Default: 1,000. */
  maxEvents?: Integer;
  /** Leaves out what came after this event. */
  throughSequence?: Integer;
}

export interface EvidenceEvent {
  sequence: Integer;
  type: string;
  /** The size and the digest are of the whole payload. */
  bytes: Integer;
  digest: string;
  text?: string;
}

export interface EvidenceSnapshotV1 {
  target: EvaluationTarget;
  /** With these, `readEvidence` gives the same snapshot again, in any process. */
  options: EvidenceOptions;
  events: EvidenceEvent[];
  /** The events reach the end of the run. */
  ended: boolean;
  /** No event and no text was cut to fit a limit. */
  complete: boolean;
  /** The log keeps every run, so this is never true. */
  retention_gap: boolean;
  snapshot_digest: string;
}

/** How a model is to judge a run. */
export interface Evaluator {
  evaluatorId: string;
  instruction: string;
  /** The verdicts that it may give. By default, any word. */
  decisions?: string[];
  /** A JSON Schema for the payload. By default that is `{ reason }`. */
  outputSchema?: Record<string, unknown>;
  /** `read_only` lets it read the workspace, as a subagent. Default: `tool_free`. */
  capabilities?: 'tool_free' | 'read_only';
  /** Default: two minutes. */
  timeoutMs?: Integer;
  /** Here `includeText` is on unless you turn it off. */
  evidence?: EvidenceOptions;
}

export interface AuxiliaryRunSpecV1 extends Evaluator {
  parentRunId: string;
  /** By default it is derived from the rest and the evidence, so that the same question is paid for once. */
  id?: string;
  /** It refuses to judge any other evidence. */
  evidenceDigest?: string;
}

export interface EvaluationPlanV1 extends Evaluator {
  /** Default: `run_end`. */
  on?: 'every_event' | 'turn_end' | 'run_end';
}

export interface EvaluationResultV1 {
  evaluator_id: string;
  target: EvaluationTarget;
  auxiliary_run_id: string;
  decision: string;
  payload?: unknown;
  evidence_digest: string;
  /** A snapshot's `options`. With them the digest is checked. Without them it is of evidence from outside the log. */
  evidence_options?: EvidenceOptions;
}

export interface EvaluationRecordV1 {
  result: EvaluationResultV1;
  observed_at_ms: Integer;
  record_digest: string;
}
