import type { Answer } from '../../base/async/awaitable.ts';
import type { Usage } from '../../protocol/messages.ts';

export type DecisionQuestion =
  /** `criteria` describes each of 2 to 255 options, by its name. */
  | { type: 'choice'; instructions: string; criteria: Record<string, string> }
  /** `criteria` describes each of 2 to 255 levels, the lowest first. */
  | { type: 'score'; instructions: string; criteria: string[] }
  /** Yes or no. `criteria` may say what counts as `true` and as `false`. */
  | { type: 'noul'; instructions: string; criteria?: Record<string, string> };

export interface DecisionRequest {
  /** `provider/id`, in place of the session's model. */
  model?: string;
  /** What the questions are about: text, or any JSON. */
  state: unknown;
  questions: Record<string, DecisionQuestion>;
}

export type DecisionAnswer =
  | { type: 'choice'; choice: string; probabilities: Record<string, number>; confidence: number }
  /** `score` is the expected level, counted from 0. `legend` and `probabilities` are by level. */
  | {
      type: 'score';
      score: number;
      legend: Record<string, string>;
      probabilities: Record<string, number>;
      confidence: number;
    }
  /** `noul` is the probability of yes. */
  | { type: 'noul'; noul: number };

export interface DecisionReply {
  model: string;
  answers: Record<string, DecisionAnswer>;
  /** Why a question has no answer, by its id. */
  unanswered: Record<string, string>;
  usage: Usage;
}

export interface GatePolicy {
  /** What the confidence of a choice or a score must reach. Default: 0.7. */
  minConfidence?: number;
  /** What the probability of yes, or of no, must reach. Default: 0.7. */
  minNoulExtremity?: number;
}

export interface DecisionReceipt {
  schema: 'a3s-code/typed-decision-receipt/v1';
  model: string;
  request_digest: string;
  response_digest: string;
  min_confidence: number;
  min_noul_extremity: number;
  gates: Record<string, 'auto' | 'escalate'>;
  /** Some question needs a person or a stronger model. */
  escalate: boolean;
}

export interface GatedDecision {
  reply: DecisionReply;
  receipt: DecisionReceipt;
}

export interface EngineQuestion {
  state: unknown;
  instructions: string;
  /** Each option's description, by its name. A score's are named 0, 1, …, and a noul's `true` and `false`. */
  options: Record<string, string>;
  signal: AbortSignal;
}

/** Your own classifier, in place of a model's log-probabilities. */
export interface DecisionEngine {
  /** What replies and receipts call it. */
  id: string;
  /** Gives the probability of each option, by its name, or nothing if it cannot tell. */
  classify(question: EngineQuestion): Answer<Record<string, number>>;
}
