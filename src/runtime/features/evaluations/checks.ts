import {
  anyObject,
  choice,
  count,
  duration,
  fields,
  flag,
  identifier,
  listOf,
  number,
  whole,
  words,
} from '../../base/validate.ts';

export const checkEvidenceOptions = fields({
  includeText: flag,
  maxTextBytes: number('1 to 1048576 bytes', (value) => Number.isInteger(value) && value > 0 && value <= 1 << 20),
  maxEvents: count,
  throughSequence: whole,
});

export const EVALUATOR = {
  evaluatorId: identifier,
  instruction: words,
  decisions: listOf(identifier),
  outputSchema: anyObject,
  capabilities: choice(['tool_free', 'read_only']),
  timeoutMs: duration,
  evidence: checkEvidenceOptions,
};

export const checkPlan = fields({ ...EVALUATOR, on: choice(['every_event', 'turn_end', 'run_end']) }, [
  'evaluatorId',
  'instruction',
]);
