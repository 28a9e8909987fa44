import { Validator } from '@cfworker/json-schema';
import { A3sError } from '../../base/errors.ts';
import { firstLine } from '../../base/strings.ts';
import type { Secrets } from '../../config/secrets.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import type { AssistantMessage, Message } from '../../protocol/messages.ts';
import type { Extension, LoopHook } from '../extension.ts';
import type { RunServices } from '../services.ts';
import { jsonIn } from './json-in.ts';

const MAX_PROBLEMS = 8;

/** Gives the function that says what is wrong with a value, if anything is. */
export function checkerOf(schema: Record<string, unknown>): (value: unknown) => string | undefined {
  // The validator marks the schema that it is given.
  const validator = new Validator(structuredClone(schema), '2020-12', false);
  return (value) => {
    const { errors } = validator.validate(value);
    const problems = errors.slice(-MAX_PROBLEMS).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
    return problems.join(' ') || undefined;
  };
}

/** The validator finds a schema's mistakes, such as a `$ref` to nothing, only as it meets them. */
function blamingSchema<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    const message = `The schema is not a valid JSON Schema: ${firstLine((error as Error).message)}`;
    throw new A3sError('INVALID_ARGUMENT', message, 'Check its references, patterns and lists.');
  }
}

interface RepairOptions {
  maxRepairs?: number;
  /** Opens the error when the repairs are used up. */
  failure?: string;
  /** Corrects a value before it is validated. */
  coerce?(value: unknown): unknown;
}

/** A reply that has to be JSON of a given shape. What does not fit goes back to the model. */
export class CheckedAnswer {
  value: unknown;
  text: string | undefined;
  repairs = 0;
  readonly instruction: string;
  readonly #problemsIn: ReturnType<typeof checkerOf>;
  readonly #options: RepairOptions;

  constructor(schema: Record<string, unknown>, options: RepairOptions = {}) {
    const check = blamingSchema(() => checkerOf(schema));
    this.#problemsIn = (value) => blamingSchema(() => check(value));
    this.#options = options;
    this.instruction = `Your final reply must be only JSON that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  }

  hook = ({ log }: Pick<RunServices, 'log'>): LoopHook => ({
    shouldContinue: async (reply) => {
      const request = this.#review(textIn(reply));
      if (request) await log.tellModel(request);
      return request !== undefined;
    },
  });

  /** For a session's own run, whose prompt stays as the user wrote it. */
  get asExtension(): Extension {
    const instruct = ({ log }: Pick<RunServices, 'log'>) =>
      log.tellModel(`For the next request only. ${this.instruction}`);
    return { hook: (context) => ({ ...this.hook(context), beforePrompt: () => instruct(context) }) };
  }

  /** Gives a function that asks outside the conversation, in an exchange of its own that each call continues. */
  sideQuery<T>(secrets: Secrets, complete: (messages: Message[]) => Promise<AssistantMessage>) {
    const messages: Message[] = [];
    return async (prompt: string): Promise<T> => {
      this.repairs = 0;
      for (let next: string | undefined = prompt; next !== undefined; ) {
        messages.push({ role: 'user', content: [textPart(secrets.redact(next).toWellFormed())] });
        const reply = await complete(messages);
        messages.push({ ...reply, content: [textPart(textIn(reply).trim() || '(nothing)')] });
        next = this.#review(textIn(reply));
      }
      return secrets.redactAll(this.value as T);
    };
  }

  /** Takes a reply as the answer, or gives the request for a repair. */
  #review(reply: string): string | undefined {
    const { maxRepairs = 2, failure = 'Its answer does not fit the schema', coerce = (value) => value } = this.#options;
    let problems: string | undefined;
    for (const value of jsonIn(reply).map(coerce)) {
      const found = this.#problemsIn(value);
      if (!found) {
        this.value = value;
        this.text = JSON.stringify(value);
        return undefined;
      }
      problems ??= found;
    }
    problems ??= 'it is not JSON.';
    if (++this.repairs > maxRepairs) throw new A3sError('MODEL_FAILED', `${failure}: ${problems}`);
    return `That reply does not fit the schema: ${problems}\nReply again with only the JSON.`;
  }
}
