import type { Outcome } from './steps.ts';

/**
 * The host and the script's thread take turns. The host hands over one outcome; the script runs until it can go no
 * further, and answers with all that it has asked for meanwhile. So the same outcomes in the same order give the same run.
 */

export const MEMORY_MIB = 64;

export interface Setup {
  source: string;
  /** For positions in errors. */
  name: string;
  inputs: unknown;
  maxSteps: number;
  maxOutputBytes: number;
  /** A flow has agents, and its clock and its random numbers start from this time, so that it can be replayed. */
  flowBegan?: number;
}

export interface Delivery {
  id: number;
  outcome: Outcome;
  /** When the step ended. */
  at?: number;
}

export interface Turn {
  /** Each is a `Step` as JSON, from code that is not trusted. */
  steps: { id: number; json: string }[];
  logs: string[];
  /** `blamed`: the steps whose failure nothing caught. */
  end?: { json?: string; error?: string; isLimit?: boolean; blamed?: number[] };
}
