import type { SideLogOwner } from '../../agent/log/side-log.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { canonicalDigest, sha256Digest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { fields, identifier, optional } from '../../base/validate.ts';
import { copyAsJson } from '../../protocol/json-value.ts';
import { EVALUATOR } from './checks.ts';
import { readEvidence } from './evidence.ts';
import { judge } from './judge.ts';
import { checkResult, conflictWith, Records } from './records.ts';
import type {
  AuxiliaryRunSpecV1,
  EvaluationRecordV1,
  EvaluationResultV1,
  EvidenceOptions,
  EvidenceSnapshotV1,
} from './types.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

const checkSpec = fields({ ...EVALUATOR, parentRunId: identifier, id: identifier, evidenceDigest: sha256Digest }, [
  'evaluatorId',
  'instruction',
  'parentRunId',
]);

export type EvaluationHost = SideLogOwner & Pick<SessionServices, 'config' | 'emit' | 'secrets'>;

/** Ties verdicts, a model's or the program's own, to the evidence that they were given on. */
export class EvaluationService {
  readonly #host: EvaluationHost;
  readonly #records: Records;
  /** By identity, so that two calls at once ask the model once. */
  readonly #underWay = new Map<string, Promise<unknown>>();

  constructor(host: EvaluationHost) {
    this.#host = host;
    this.#records = new Records(host);
  }

  readEvidence(runId: string, options: EvidenceOptions = {}): Promise<EvidenceSnapshotV1> {
    return readEvidence(this.#host.log, runId, options);
  }

  async list(runId?: string): Promise<EvaluationRecordV1[]> {
    optional(identifier)(runId, 'The run id');
    return (await this.#records.all()).filter(({ result }) => !runId || result.target.run_id === runId);
  }

  async record(given: EvaluationResultV1): Promise<EvaluationRecordV1> {
    checkResult(given, 'result');
    const result = copyAsJson(given, 'The result');
    if (result.target.session_id !== this.#host.log.sessionId)
      throw new A3sError('INVALID_ARGUMENT', 'result.target is a run of another session.', 'Record it there.');
    const evidence = await this.readEvidence(result.target.run_id, result.evidence_options);
    if (result.evidence_options) assertDigest(evidence, result.evidence_digest);
    return this.#add(result);
  }

  async evaluate(services: RunServices, spec: AuxiliaryRunSpecV1, stop: AbortSignal): Promise<EvaluationRecordV1> {
    checkSpec(spec, 'spec');
    const { id, parentRunId, evidenceDigest, timeoutMs = DEFAULT_TIMEOUT_MS, evidence: options, ...question } = spec;
    const evidence = await this.readEvidence(parentRunId, { ...options, includeText: options?.includeText ?? true });
    const { target, snapshot_digest: evidence_digest, options: evidence_options } = evidence;
    if (evidenceDigest) assertDigest(evidence, evidenceDigest);
    const auxiliary_run_id = id ?? canonicalDigest([question, evidence_digest]);
    const identity = { evaluator_id: spec.evaluatorId, target, auxiliary_run_id };

    return this.#afterOthers(canonicalDigest(identity), async () => {
      const earlier = await this.#records.find(identity);
      if (earlier && earlier.result.evidence_digest !== evidence_digest) throw conflictWith(identity);
      if (earlier) return earlier;
      const deadline = new Deadline(
        timeoutMs,
        stop,
        () =>
          new A3sError(
            'LIMIT_REACHED',
            `${spec.evaluatorId} gave no verdict within ${timeoutMs} ms.`,
            'Raise timeoutMs.',
          ),
      );
      const { decision, payload } = await judge(services, this.#host.config, spec, evidence, deadline.signal).finally(
        () => deadline.clear(),
      );
      return this.#add({ ...identity, decision, payload, evidence_digest, evidence_options });
    });
  }

  #afterOthers<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#underWay.get(key) ?? Promise.resolve()).then(work, work);
    this.#underWay.set(key, result);
    return result.finally(() => this.#underWay.get(key) === result && this.#underWay.delete(key));
  }

  async #add(result: EvaluationResultV1): Promise<EvaluationRecordV1> {
    const { secrets, emit } = this.#host;
    const { record, isNew } = await this.#records.add(secrets.redactAll(result));
    const { evaluator_id, auxiliary_run_id, decision, target } = record.result;
    if (isNew) emit('evaluation_recorded', { run_id: target.run_id, evaluator_id, auxiliary_run_id, decision });
    return record;
  }
}

function assertDigest({ snapshot_digest, target }: EvidenceSnapshotV1, expected: string): void {
  if (snapshot_digest === expected) return;
  const message = `The evidence of run ${target.run_id} does not have that digest.`;
  throw new A3sError('VERSION_CONFLICT', message, 'Pass the `options` of the snapshot that the digest came from.');
}
