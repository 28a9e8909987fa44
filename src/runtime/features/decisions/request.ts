import { A3sError } from '../../base/errors.ts';
import { anyObject, byName, type Check, choice, fields, is, listOf, number, text, words } from '../../base/validate.ts';
import { copyAsJson } from '../../protocol/json-value.ts';
import type { DecisionQuestion, DecisionRequest } from './types.ts';

const MAX_OPTIONS = 255;
const MAX_QUESTIONS = 64;

const sized =
  (check: Check, least: number, most: number, noun: string): Check =>
  (value, path) => {
    check(value, path);
    const { length } = Object.keys(value as object);
    if (length < least || length > most)
      throw new A3sError('INVALID_ARGUMENT', `${path} must have ${least} to ${most} ${noun}, not ${length}.`);
  };

const CRITERIA: Record<DecisionQuestion['type'], Check> = {
  choice: sized(byName(text), 2, MAX_OPTIONS, 'options'),
  score: sized(listOf(words), 2, MAX_OPTIONS, 'levels'),
  noul: fields({ true: text, false: text }),
};

const checkQuestion: Check = (value, path) => {
  anyObject(value, path);
  const { type } = value as DecisionQuestion;
  choice(Object.keys(CRITERIA))(type, `${path}.type`);
  const required = type === 'noul' ? ['instructions'] : ['instructions', 'criteria'];
  fields({ type: text, instructions: words, criteria: CRITERIA[type] }, required)(value, path);
};

const checkRequest = fields(
  {
    model: words,
    state: is('text or JSON', (value) => value !== undefined && value !== null),
    questions: sized(byName(checkQuestion), 1, MAX_QUESTIONS, 'questions'),
  },
  ['state', 'questions'],
);

export const probability = number('a number from 0 to 1', (value) => value >= 0 && value <= 1);
export const checkPolicy = fields({ minConfidence: probability, minNoulExtremity: probability });

export function readRequest(request: DecisionRequest): DecisionRequest {
  checkRequest(request, 'request');
  return copyAsJson(request, 'The request');
}

/** The description of each option, by its name. */
export function optionsOf({ type, criteria }: DecisionQuestion): Record<string, string> {
  return type === 'noul' ? { true: '', false: '', ...criteria } : ({ ...criteria } as Record<string, string>);
}
