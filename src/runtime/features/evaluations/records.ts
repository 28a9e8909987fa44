import { SideLog, type SideLogOwner } from '../../agent/log/side-log.ts';
import { canonicalDigest, sha256Digest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { allFields, choice, fields, identifier, text, whole } from '../../base/validate.ts';
import type { StoreEntry } from '../../protocol/session-store.ts';
import { checkEvidenceOptions } from './checks.ts';
import type { EvaluationRecordV1, EvaluationResultV1 } from './types.ts';

const ENVELOPE = { schema: 'a3s.code.evaluation-wire.v1', version: 1, kind: 'evaluation_record' };

const RESULT = {
  evaluator_id: identifier,
  target: allFields({ session_id: identifier, run_id: identifier }),
  auxiliary_run_id: identifier,
  decision: identifier,
  evidence_digest: sha256Digest,
};
export const checkResult = fields(
  { ...RESULT, payload: () => {}, evidence_options: checkEvidenceOptions },
  Object.keys(RESULT),
);

const checkEntry = allFields({
  type: text,
  uuid: text,
  ...Object.fromEntries(Object.entries(ENVELOPE).map(([name, value]) => [name, choice([value])])),
  payload: allFields({ result: checkResult, observed_at_ms: whole, record_digest: sha256Digest }),
});

type Identity = Pick<EvaluationResultV1, 'target' | 'evaluator_id' | 'auxiliary_run_id'>;

const keyOf = ({ target, evaluator_id, auxiliary_run_id }: Identity) =>
  canonicalDigest([target, evaluator_id, auxiliary_run_id]);

export const conflictWith = ({ evaluator_id, auxiliary_run_id }: Identity) =>
  new A3sError(
    'VERSION_CONFLICT',
    `${evaluator_id} has another record for this run under the id ${auxiliary_run_id}.`,
    'A record never changes. Use a new id.',
  );

/** A session's evaluation records: at most one for each run, evaluator and id. */
export class Records {
  readonly #log: SideLog<Map<string, EvaluationRecordV1>>;
  readonly #now: () => number;

  constructor(owner: SideLogOwner) {
    this.#log = new SideLog(owner, 'evaluations', (entries) => new Map(entries.map(readEntry)));
    this.#now = () => owner.log.env.now();
  }

  all(): Promise<EvaluationRecordV1[]> {
    return this.#log.use((records) => structuredClone([...records.values()]));
  }

  find(identity: Identity): Promise<EvaluationRecordV1 | undefined> {
    return this.#log.use((records) => structuredClone(records.get(keyOf(identity))));
  }

  add(result: EvaluationResultV1): Promise<{ record: EvaluationRecordV1; isNew: boolean }> {
    return this.#log.use((records, save) => {
      const uuid = keyOf(result);
      const earlier = records.get(uuid);
      if (earlier && canonicalDigest(earlier.result) !== canonicalDigest(result)) throw conflictWith(result);
      const body = { result, observed_at_ms: this.#now() };
      const record = earlier ?? { ...body, record_digest: canonicalDigest(body) };
      records.set(uuid, record);
      if (!earlier) save({ type: 'evaluation', uuid, ...ENVELOPE, payload: record });
      return { record: structuredClone(record), isNew: !earlier };
    });
  }
}

function readEntry(entry: StoreEntry, n: number): [string, EvaluationRecordV1] {
  try {
    checkEntry(entry, 'entry');
    const { record_digest, ...body } = entry.payload as EvaluationRecordV1;
    if (canonicalDigest(body) !== record_digest) throw new Error('Its digest is wrong.');
    return [keyOf(body.result), { ...body, record_digest }];
  } catch (error) {
    const message = `Evaluation record ${n + 1} cannot be read. ${A3sError.from(error).message}`;
    throw new A3sError('SESSION_CORRUPT', message, 'Repair or remove it. If a later a3s wrote it, update this one.');
  }
}
