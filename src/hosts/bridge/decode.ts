import { swallow } from '../../runtime/base/logger.ts';
import { isObject, unknownKey } from '../../runtime/base/validate.ts';
import { A3sError } from '../../runtime/index.ts';
import { CALLBACK_TIMEOUTS_MS } from './api.ts';
import type { Callbacks } from './callbacks.ts';
import { encode, resembles, tagOf, variantOf } from './encode.ts';
import { failure, type Json } from './frames.ts';
import { type Field, type FunctionShape, fieldsOf, type Shape } from './schema.ts';

export interface DecoderContext {
  callbacks: Callbacks;
  /** Aborted when the client cancels the request. */
  signal: AbortSignal;
  /** Makes an in-process object from its value. */
  make(name: string, value: unknown): unknown;
}

const isAbsent = (value: unknown) => value === undefined || value === null;

/** Checks what a client sent against the schema, and gives it as Node takes it. */
export class Decoder {
  readonly #context: DecoderContext;
  /** The `timeout_ms` that stands nearest to the function being decoded. */
  #timeoutMs: unknown;

  constructor(context: DecoderContext) {
    this.#context = context;
  }

  arguments(params: Json, fields: Field[]): unknown[] {
    const problem = problemWith(params, fields, 'params');
    if (problem) throw failure('INVALID_REQUEST', problem.message, problem.suggestion);
    const named = this.#fields(params, fields, '');
    return fields.map(({ name, key = name }) => named[key]);
  }

  #value(value: unknown, shape: Shape, path: string): unknown {
    // It is how Go writes an empty list.
    if (value === null && shape.kind === 'array') return [];
    if (!resembles(value, shape)) throw mismatch(shape, path);
    switch (shape.kind) {
      case 'void':
        return undefined;
      case 'array':
        return (value as unknown[]).map((each, index) => this.#value(each, shape.of, `${path}[${index}]`));
      case 'map': {
        const entries = Object.entries(value as Json);
        return Object.fromEntries(entries.map(([key, each]) => [key, this.#value(each, shape.of, `${path}.${key}`)]));
      }
      case 'union': {
        const variant = variantOf(value, shape, 'wire');
        if (!variant) throw mismatch(shape, path);
        return this.#value(value, variant, path);
      }
      case 'object': {
        const fields = fieldsOf(shape.name);
        const problem = problemWith(value as Json, fields, path);
        if (problem) throw problem;
        return this.#fields(value as Json, fields, `${path}.`);
      }
      case 'made':
        return this.#context.make(shape.name, this.#value(value, shape.of, path));
      case 'function':
        return this.#standIn((value as Json).handler_id as string, shape);
      default:
        return value;
    }
  }

  #fields(given: Json, fields: Field[], prefix: string): Json {
    const outer = this.#timeoutMs;
    this.#timeoutMs = given.timeout_ms ?? (isObject(given.config) ? given.config.timeout_ms : undefined);
    const object: Json = {};
    for (const { name, key = name, shape, optional } of fields) {
      const value = given[name];
      if (shape.kind === 'signal') object[key] = this.#context.signal;
      else if (!isAbsent(value)) object[key] = this.#value(value, shape, prefix + name);
      else if (!optional) object[key] = this.#value(null, shape, prefix + name);
    }
    this.#timeoutMs = outer;
    return object;
  }

  /** The function that the runtime calls in place of the client's. One parameter is the payload; more are named in it, in order. */
  #standIn(handler_id: string, { method, params, result, awaited }: FunctionShape): (...args: unknown[]) => unknown {
    const timeout_ms = typeof this.#timeoutMs === 'number' ? this.#timeoutMs : (CALLBACK_TIMEOUTS_MS[method] ?? null);
    const call = async (args: unknown[]) => {
      let signal: AbortSignal | undefined;
      const onSignal = (found: AbortSignal) => {
        signal = found;
      };
      const named = params
        .map(({ name, shape }, index) => [name, encode(args[index], shape, onSignal) ?? null])
        .filter((_, index) => params[index]?.shape.kind !== 'signal');
      const payload = named.length > 1 ? Object.fromEntries(named) : (named[0]?.[1] ?? null);
      const answer = await this.#context.callbacks.call({ handler_id, method, payload, timeout_ms }, signal);
      return result.kind === 'void' ? undefined : this.#value(answer ?? null, result, `The result of ${method}`);
    };
    const standIn = (...args: unknown[]) =>
      awaited ? call(args) : void call(args).catch(swallow('call the client back'));
    this.#context.callbacks.watch(standIn, handler_id);
    return standIn;
  }
}

function problemWith(given: Json, all: Field[], path: string): A3sError | undefined {
  const fields = all.filter(({ shape }) => shape.kind !== 'signal');
  const names = fields.map(({ name }) => name);
  const stranger = Object.keys(given).find((key) => given[key] !== null && !names.includes(key));
  if (stranger !== undefined) return unknownKey(stranger, path, names);
  const missing = fields.find(
    ({ name, shape, optional }) => !optional && given[name] === undefined && !resembles(null, shape),
  );
  return missing && new A3sError('INVALID_ARGUMENT', `${missing.name} is missing from ${path}.`);
}

/** It never quotes the value, which may be a secret. */
const mismatch = (shape: Shape, path: string) =>
  new A3sError('INVALID_ARGUMENT', `${path} must be ${describe(shape)}.`);

function describe(shape: Shape): string {
  switch (shape.kind) {
    case 'enum':
      return shape.values.map((value) => JSON.stringify(value)).join(' or ');
    case 'union':
      return [...new Set(shape.of.map(describe))].join(' or ').replace(/(?<=") or an object whose type is/g, ' or');
    case 'made':
      return describe(shape.of);
    case 'object': {
      const tag = tagOf(shape);
      return tag ? `an object whose ${tag.name} is ${describe(tag.shape)}` : 'an object';
    }
    case 'map':
    case 'event':
      return 'an object';
    case 'array':
      return 'a list';
    case 'integer':
      return 'a number';
    case 'null':
    case 'void':
      return 'null';
    default:
      return `a ${shape.kind}`;
  }
}
