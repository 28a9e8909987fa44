import type { Integer } from '../base/integer.ts';
import type { EventEnvelopeV1, Verification } from '../protocol/events.ts';

export interface RunResult {
  text: string;
  toolCallsCount: Integer;
  promptTokens: Integer;
  completionTokens: Integer;
  totalTokens: Integer;
  cost?: number;
  verificationStatus: Verification['status'];
  verification: Verification;
}

/** Adds a run's events up to its result. */
export class Tally {
  /** Present once the run has completed. */
  result: RunResult | undefined;
  toolCallsCount = 0;

  add({ type, payload }: EventEnvelopeV1): void {
    if (type === 'tool_end' && !payload.by_user) this.toolCallsCount++;
    if (type !== 'agent_end') return;
    const { text, usage, cost, verification_summary: verification } = payload;
    this.result = {
      text,
      toolCallsCount: this.toolCallsCount,
      promptTokens: usage.prompt_tokens,
      completionTokens: usage.completion_tokens,
      totalTokens: usage.total_tokens,
      cost,
      verificationStatus: verification.status,
      verification,
    };
  }
}
