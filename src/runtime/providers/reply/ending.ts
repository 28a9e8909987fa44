import type { StopReason } from '../../protocol/messages.ts';
import { ModelFailure } from './failure.ts';

/** Why a reply ended, in the words of every protocol and of the servers that add to them. */

const STOPS: [RegExp, StopReason][] = [
  [/^(stop(_sequence)?|end(_turn)?|eos(_token)?|completed?|tool_(calls?|use)|function_call)$/i, 'end'],
  [/^(length|max_(output_)?tokens)$/i, 'length'],
  [/^pause_turn$/i, 'pause'],
  [/refusal|content_filter|sensitive|safety|recitation|prohibited|blocklist|spii|guardrail/i, 'refusal'],
];
const OVERFLOW = /context_(window|length)|^model_length$/i;
const BROKEN = /error|malformed|unexpected_tool_call|insufficient_system_resource|abort|timeout|failed|^other$/i;

export const isBrokenEnding = (reason: string): boolean => BROKEN.test(reason);

/** Throws for a reply that is not to be kept. A reason that nobody has seen before is no success. */
export function stopFor(reason: string): StopReason {
  const stop = STOPS.find(([pattern]) => pattern.test(reason))?.[1];
  if (stop) return stop;
  const message = `the server ended the reply with ${JSON.stringify(String(reason).slice(0, 100))}`;
  if (OVERFLOW.test(reason)) throw new ModelFailure('overflow', message);
  if (isBrokenEnding(reason)) throw new ModelFailure('transient', message);
  const next = 'a3s does not know that reason, so the reply may be incomplete. Try again, or choose another model.';
  throw new ModelFailure('rejected', message, next);
}
