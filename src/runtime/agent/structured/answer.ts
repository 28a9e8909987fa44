import { Validator } from '@cfworker/json-schema';
import type { Extension } from '../extension.ts';
import type { LoopHook } from '../loop.ts';
import type { RunContext } from '../state.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import { jsonIn } from './json-in.ts';

const MAX_REPAIRS = 2;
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

/** A final reply that has to be JSON of a given shape. What does not fit goes back to the model. */
export class CheckedAnswer {
  value: unknown;
  text: string | undefined;
  readonly instruction: string;
  readonly #problemsIn: ReturnType<typeof checkerOf>;

  constructor(schema: Record<string, unknown>) {
    this.#problemsIn = checkerOf(schema);
    this.instruction = `Your final reply must be only JSON that fits this JSON Schema:\n${JSON.stringify(schema)}`;
  }

  hook = ({ state }: RunContext): LoopHook => {
    let repairs = 0;
    return {
      shouldContinue: async (reply) => {
        const problems = this.check(textIn(reply));
        if (!problems) return false;
        if (++repairs > MAX_REPAIRS)
          throw new A3sError('MODEL_FAILED', `Its answer does not fit the schema: ${problems}`);
        await state.log.tellModel(`That reply does not fit the schema: ${problems}\nReply again with only the JSON.`);
        return true;
      },
    };
  };

  /** For a session's own run, whose prompt stays as the user wrote it. */
  get asExtension(): Extension {
    const instruct = ({ state }: RunContext) => state.log.tellModel(`For the next request only. ${this.instruction}`);
    return { hook: (context) => ({ ...this.hook(context), beforePrompt: () => instruct(context) }) };
  }

  /** Gives what is wrong with a reply, or else takes it as the answer. `mend` may put a value right first. */
  check(reply: string, mend = (value: unknown) => value): string | undefined {
    let problems: string | undefined;
    for (const value of jsonIn(reply).map(mend)) {
      const found = this.#problemsIn(value);
      if (!found) {
        [this.value, this.text] = [value, JSON.stringify(value)];
        return undefined;
      }
      problems ??= found;
    }
    return problems ?? 'it is not JSON.';
  }
}
