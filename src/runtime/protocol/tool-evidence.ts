import { digestOf } from '../base/fs/bytes.ts';
import type { Integer } from '../base/integer.ts';
import { textIn } from './content.ts';
import type { ToolDetails, ToolResult } from './messages.ts';
import { type LossMode, referenceTo } from './projection.ts';

/** What clients are told of a result beside its text. */

export interface ToolResultEvidence {
  schema: 'a3s.code.tool-result-evidence.v1';
  original_bytes: Integer;
  projected_bytes: Integer;
  original_estimated_tokens: Integer;
  projected_estimated_tokens: Integer;
  /** Of the original. */
  content_digest: string;
  projected_digest: string;
  /** Equal for equal originals. */
  repeat_key: string;
  /** `a3s://tool-output/…` where the original was saved, and else `inline:` and the digest of what is shown. */
  content_ref: string;
  transform_algorithm: 'a3s.code.tool-result-transform.v1';
  loss_mode: LossMode;
}

export type ToolMetadata = Omit<ToolDetails, 'seen' | 'loss'> & { a3s_tool_result_evidence: ToolResultEvidence };

export const exitCodeOf = ({ details, error }: ToolResult): number => details?.exitCode || (error ? 1 : 0);

/** A result's details as clients get them. The evidence is worked out only if it is read, so a resume hashes nothing. */
export function metadataOf(result: ToolResult): ToolMetadata {
  const { seen: _, loss: __, ...shown } = result.details ?? {};
  let evidence: ToolResultEvidence | undefined;
  return {
    ...shown,
    get a3s_tool_result_evidence() {
      evidence ??= evidenceOf(result);
      return evidence;
    },
  };
}

function evidenceOf({ content, details: { loss, outputFile } = {} }: ToolResult): ToolResultEvidence {
  const text = textIn({ content });
  const projected = { mode: 'none', bytes: Buffer.byteLength(text), sha256: digestOf(text) } as const;
  const original = loss ?? projected;
  return {
    schema: 'a3s.code.tool-result-evidence.v1',
    original_bytes: original.bytes,
    projected_bytes: projected.bytes,
    original_estimated_tokens: Math.ceil(original.bytes / 4),
    projected_estimated_tokens: Math.ceil(projected.bytes / 4),
    content_digest: `sha256:${original.sha256}`,
    projected_digest: `sha256:${projected.sha256}`,
    repeat_key: `sha256:${original.sha256}`,
    content_ref: loss && outputFile ? referenceTo(outputFile) : `inline:sha256:${projected.sha256}`,
    transform_algorithm: 'a3s.code.tool-result-transform.v1',
    loss_mode: original.mode,
  };
}
