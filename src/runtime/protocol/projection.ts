import { isDeepStrictEqual } from 'node:util';
import { A3sError } from '../base/errors.ts';
import type { Integer } from '../base/integer.ts';

/** The policy by which `truncate.ts` shortens a result. */

export const POLICY_SCHEMA = 'a3s.code.tool-result-transform-policy.v1';
export const OUTPUT_SCHEME = 'a3s://tool-output/';
const KIB = 1024;
const MARKER_BYTES = 512;
const MAX_OUTPUT_BYTES = 1024 * KIB;

export interface ToolResultTransformPolicy {
  schema?: typeof POLICY_SCHEMA;
  maxOutputBytes?: Integer;
  headBytes?: Integer;
  tailBytes?: Integer;
  foldRepeatedLines?: boolean;
  repeatedLineThreshold?: Integer;
  /** How many items are kept of a JSON array that is too large. 0 samples nothing. */
  structuredSampleItems?: Integer;
}

export type Projection = Required<ToolResultTransformPolicy>;

export const CONTEXT_EFFICIENT: Readonly<Projection> = Object.freeze({
  schema: POLICY_SCHEMA,
  maxOutputBytes: 100 * KIB,
  headBytes: 64 * KIB,
  tailBytes: 32 * KIB,
  foldRepeatedLines: true,
  repeatedLineThreshold: 3,
  structuredSampleItems: 32,
});

export type LossMode = 'none' | 'bounded_preview' | 'head_tail' | 'deterministic_transform' | 'composite';

/** What cannot be told from a shortened result itself. Only this much is stored. */
export interface Loss {
  mode: LossMode;
  bytes: Integer;
  sha256: string;
}

/** The policy in force: the given one in full. A stored session keeps its own, and refuses another. */
export function pinProjection(
  given: ToolResultTransformPolicy | undefined,
  stored: { projection?: Projection } | undefined,
): Projection | undefined {
  const policy = given && completed(given);
  if (!stored) return policy;
  if (!policy || isDeepStrictEqual(policy, { ...stored.projection })) return stored.projection;
  const message = 'This session was stored with a different toolResultTransformPolicy.';
  throw new A3sError('INVALID_ARGUMENT', message, 'Leave the option out to keep that policy, or start a new session.');
}

function completed(given: ToolResultTransformPolicy): Projection {
  const {
    maxOutputBytes = 100 * KIB,
    tailBytes = 0,
    headBytes = Math.max(0, maxOutputBytes - tailBytes - MARKER_BYTES),
  } = given;
  const { foldRepeatedLines = false, repeatedLineThreshold = 3, structuredSampleItems = 0 } = given;
  const refuse = (problem: string) => new A3sError('INVALID_ARGUMENT', `options.toolResultTransformPolicy: ${problem}`);
  if (maxOutputBytes <= MARKER_BYTES || maxOutputBytes > MAX_OUTPUT_BYTES)
    throw refuse(`maxOutputBytes must be above ${MARKER_BYTES}, and at most ${MAX_OUTPUT_BYTES}.`);
  if (headBytes + tailBytes > maxOutputBytes)
    throw refuse('headBytes and tailBytes add up to more than maxOutputBytes.');
  const sizes = { maxOutputBytes, headBytes, tailBytes };
  return { schema: POLICY_SCHEMA, ...sizes, foldRepeatedLines, repeatedLineThreshold, structuredSampleItems };
}

/** How much of each end a cut keeps, once the marker is counted. */
export function endsOf({ maxOutputBytes, headBytes, tailBytes }: Projection): [head: number, tail: number] {
  const available = maxOutputBytes - MARKER_BYTES;
  const tail = Math.min(tailBytes, available);
  return [Math.min(headBytes, available - tail), tail];
}

export const referenceTo = (file: string): string => OUTPUT_SCHEME + file.slice(file.search(/[^\\/]*$/));
