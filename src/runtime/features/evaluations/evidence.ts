import type { SessionLog } from '../../agent/log/log.ts';
import { clip } from '../../agent/output/truncate.ts';
import { RunIndex } from '../../agent/runs/run-index.ts';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { canonicalJson } from '../../base/json.ts';
import { identifier } from '../../base/validate.ts';
import { checkEvidenceOptions } from './checks.ts';
import type { EvidenceOptions, EvidenceSnapshotV1 } from './types.ts';

/** Room for what `clip` adds. */
const MARKER_BYTES = 24;

/** A run's events as the log has them, under one digest. */
export async function readEvidence(
  log: SessionLog,
  runId: string,
  given: EvidenceOptions,
): Promise<EvidenceSnapshotV1> {
  identifier(runId, 'The run id');
  checkEvidenceOptions(given, 'options');
  const { includeText = false, maxTextBytes = 64 * 1024, maxEvents = 1000, throughSequence = Infinity } = given;
  const index = new RunIndex(log.sessionId, runId);
  for (const entry of await log.entries()) index.add(entry);
  if (!index.runs.has(runId))
    throw new A3sError('RUN_NOT_FOUND', `This session has no run ${runId}.`, 'runs() lists them.');

  const all = index.kept.events
    .slice(0, throughSequence)
    .map(({ type, payload }, n) => ({ sequence: n + 1, type, payload }))
    // An evaluator's own cost is among these, and judging must not change the evidence.
    .filter(({ type }) => type !== 'side_usage');
  const kept = all.toSpliced(maxEvents >> 1, Math.max(0, all.length - maxEvents)).map(({ payload, ...event }) => {
    const text = canonicalJson(payload);
    return { ...event, bytes: Buffer.byteLength(text), digest: canonicalDigest(payload), text };
  });
  const cap = includeText ? capFor(kept, maxTextBytes) : Infinity;
  const shorten = (text: string) => (cap > MARKER_BYTES ? clip(text, cap - MARKER_BYTES) : '');
  const last = all.at(-1);
  const snapshot = {
    target: { session_id: log.sessionId, run_id: runId },
    options: { includeText, maxTextBytes, maxEvents, throughSequence: last?.sequence ?? 0 },
    events: kept.map(({ text, ...event }) =>
      includeText ? { ...event, text: event.bytes > cap ? shorten(text) : text } : event,
    ),
    ended: last?.type === 'agent_end' || last?.type === 'error',
    complete: kept.length === all.length && cap === Infinity,
    retention_gap: false,
  };
  return { ...snapshot, snapshot_digest: canonicalDigest(snapshot) };
}

/** The size to which the largest are cut so that all fit, so that one long output cannot crowd out the answer. */
function capFor(events: { bytes: number }[], budget: number): number {
  const sizes = events.map(({ bytes }) => bytes).sort((a, b) => a - b);
  let left = budget;
  for (const [n, size] of sizes.entries()) {
    const share = Math.floor(left / (sizes.length - n));
    if (size > share) return share;
    left -= size;
  }
  return Infinity;
}
