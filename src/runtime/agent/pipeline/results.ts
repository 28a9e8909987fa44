import { reportIfBug } from '../../base/diagnostics/crash-report.ts';
import { A3sError } from '../../base/errors.ts';
import { textPart } from '../../protocol/content.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { shorten } from '../output/truncate.ts';
import { type ToolContext, textResult } from '../tool.ts';

/** Whatever becomes of a call, it ends as a result of bounded size with no key in it. */
export async function settle(
  running: Promise<ToolResult>,
  toolContext: ToolContext,
  signal?: AbortSignal,
): Promise<ToolResult> {
  return bound(await running.catch((error) => failure(error, toolContext, signal)), toolContext);
}

export const withRemarks = (result: ToolResult, remarks: string[]): ToolResult => ({
  ...result,
  content: [...result.content, ...remarks.map((text) => textPart(text))],
});

function failure(error: unknown, { home }: ToolContext, signal?: AbortSignal): ToolResult {
  if (signal?.aborted)
    return textResult('Interrupted by the user; this call changed nothing.', undefined, 'interrupted');
  const { code, message: reason, explanation } = A3sError.from(error);
  const hint = reportIfBug(error, 'a tool call', home);
  if (hint) return textResult(explanation, { hint }, 'failed');
  if (code === 'BUDGET_EXHAUSTED')
    return textResult(
      `Not run. ${reason}`,
      { denial: { type: 'budget_exhausted', reason, retryable: false } },
      'denied',
    );
  if (code === 'VERSION_CONFLICT') return textResult(explanation, undefined, 'version_conflict');
  return textResult(explanation, undefined, code === 'INVALID_ARGUMENT' ? 'invalid_call' : 'failed');
}

function bound(result: ToolResult, { secrets, files, showsSecrets, outputLimit }: ToolContext): ToolResult {
  const redact = (text: string) => secrets.redact(showsSecrets ? text : files.secrets.released.apply(text));
  let { details } = result;
  const content = result.content.map((part, n) => {
    if (part.type !== 'text') return part;
    // What the tool has saved itself is its output, which comes first.
    const { text, ...saved } = shorten(redact(part.text), outputLimit(), n === 0 ? details : undefined);
    if (saved.loss && (n === 0 || !details?.loss)) details = { ...details, ...saved };
    return textPart(text.toWellFormed());
  });
  return { ...result, content, details };
}
