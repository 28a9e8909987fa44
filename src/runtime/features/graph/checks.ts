import { A3sError } from '../../base/errors.ts';
import { tryParseJson } from '../../base/json.ts';
import { anyObject, type Check, choice, count, fields, identifier, listOf, text, whole } from '../../base/validate.ts';
import type { GraphOperation } from './types.ts';

const anything: Check = () => {};
const exactly = (required: Record<string, Check>, more: Record<string, Check> = {}) =>
  fields({ ...required, ...more }, Object.keys(required));

const ITEM = { op: text, id: identifier };
const DATA = { data: anything };
const checkUpdate = exactly({ ...ITEM, expected_version: count }, DATA);
const checkRemoval = exactly({ ...ITEM, expected_version: count });
const OPERATIONS: Record<GraphOperation['op'], Check> = {
  add_object: exactly({ ...ITEM, type: identifier }, DATA),
  update_object: checkUpdate,
  remove_object: checkRemoval,
  add_relation: exactly({ ...ITEM, type: identifier, source: identifier, target: identifier }, DATA),
  update_relation: checkUpdate,
  remove_relation: checkRemoval,
};
const checkOp = choice(Object.keys(OPERATIONS));

const checkOperation: Check = (value, path) => {
  anyObject(value, path);
  const { op } = value as GraphOperation;
  checkOp(op, `${path}.op`);
  OPERATIONS[op](value, path);
  if (op.startsWith('update') && !Object.hasOwn(value as object, 'data'))
    throw new A3sError('INVALID_ARGUMENT', `${path}.data is missing.`, 'An update replaces the data whole.');
};

export const checkPatch = exactly({ expected_graph_version: whole, operations: listOf(checkOperation) });

export const checkExternalEvent = exactly(
  { source: identifier, stream_id: identifier, sequence: count, event_id: identifier, name: identifier },
  { payload: anything },
);

export function parseArgument<T>(json: string, name: string): T {
  text(json, name);
  const value = tryParseJson(json.replace(/^\ufeff/, ''));
  if (value === undefined) throw new A3sError('INVALID_ARGUMENT', `${name} is not JSON.`, 'Pass JSON text.');
  return value as T;
}
