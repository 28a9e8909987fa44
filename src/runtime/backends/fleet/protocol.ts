import type { Limits } from '../../config/schema.ts';
import type { Outcome, Step } from '../../features/flows/steps.ts';
import type { Restriction } from '../../permissions/policy/restrictions.ts';
import type { ControlErrorCode } from '../../protocol/control.ts';
import type { Effort } from '../../protocol/effort.ts';
import type { ConfirmationRequest, Question, RunFailure } from '../../protocol/events.ts';
import type { Mode } from '../../protocol/modes.ts';
import type { Prompt } from '../../protocol/prompt.ts';
import type { Spending } from '../../protocol/spending.ts';

/** What a submitter and a worker say to each other. All but the `Ticket` goes through the shared store. */

export const JOB_FORMAT = 1;

/** All that Temporal learns of a job. */
export interface Ticket {
  id: string;
  kind: Work['kind'];
  /** A worker that is silent for this long counts as dead. */
  timeoutMs: number;
  pollMs: number;
}

/** What the submitter would like. A worker grants no more than its own config and flags allow. */
export interface JobOptions {
  model?: string;
  effort?: Effort;
  sandbox?: 'on' | 'off';
  verify?: string[];
  verifierEnabled?: boolean;
  workspace: string;
  mode: Mode;
  offline: boolean;
  /** Someone answers approvals and questions. */
  isAttended: boolean;
  /** False if that someone handles only approvals. */
  answersQuestions?: boolean;
  limits: Limits;
  deny: string[];
  ask: string[];
  /** Session options that widen nothing. */
  shaping: object;
}

export type Work =
  /** The run is in the session's log. */
  | { kind: 'run'; projectKey: string; sessionId: string; runId: string }
  /** `seen`: the digests of files as the script knows them. */
  | { kind: 'step'; step: Step; parentId: string; seen: Record<string, string>; restrictions: Restriction[] };

export interface Job {
  format: number;
  terms: JobOptions;
  work: Work;
}

export interface StepResult {
  outcome: Outcome;
  spent: Spending;
  changedFiles: string[];
}

/** The worker waits for the answer to each of these. */
export type Ask =
  | { about: 'approval'; request: ConfirmationRequest }
  | { about: 'question'; request: Question }
  /** A step is about to change something, which the flow's journal has to know first. */
  | { about: 'change' };

export interface Answer {
  approved?: boolean;
  text?: string;
}

export type FromWorker =
  | { type: 'taken'; worker: string }
  | { type: 'alive' }
  | { type: 'event'; event: { type: string; payload: object } }
  | ({ type: 'ask'; id: string } & Ask)
  | { type: 'withdrawn'; id: string }
  | { type: 'refused'; requestId: string; code: ControlErrorCode; reason: string }
  | { type: 'end'; result?: unknown; error?: RunFailure };

export type FromSubmitter =
  | { type: 'alive' }
  | ({ type: 'answer'; id: string } & Answer)
  | { type: 'steer'; requestId: string; prompt: Prompt; withinMs?: number }
  | { type: 'mode'; mode: Mode }
  | { type: 'interrupt'; reason: string; requestId?: string };
