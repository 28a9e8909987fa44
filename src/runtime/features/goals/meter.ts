import type { SessionLog } from '../../agent/log/log.ts';
import { estimateTokens } from '../../protocol/content.ts';
import type { EventEnvelopeV1 } from '../../protocol/events.ts';
import type { Usage } from '../../protocol/messages.ts';

/** Each request reads the whole conversation again, mostly from the cache. That part is not counted. */
const countOf = ({ total_tokens, cache_read_tokens }: Usage): number => total_tokens - cache_read_tokens;

/** Gives a function that says how many new tokens each of a session's events brings. */
export function meter(log: SessionLog): (event: EventEnvelopeV1) => number {
  let logged = countOf(log.history.spent.usage);
  // A subagent's tokens reach the log only when it ends, so its replies are counted ahead of that.
  let ahead = 0;
  return (event) => {
    const { type, payload } = event;
    const inner = type === 'subagent_progress' ? (payload.event as EventEnvelopeV1 | undefined) : undefined;
    const early = inner?.type === 'turn_end' ? countOf(inner.payload.usage) : 0;
    const added = countOf(log.history.spent.usage) - logged;
    const counted = type === 'side_usage' ? Math.min(added, ahead) : 0;
    logged += added;
    ahead += early - counted;
    // A server that reports no usage must not make the budget endless.
    const reply = inner ?? event;
    const isUnreported = reply.type === 'turn_end' && reply.payload.usage.total_tokens === 0;
    return early + added - counted + (isUnreported ? estimateTokens(log.history.messages) : 0);
  };
}
