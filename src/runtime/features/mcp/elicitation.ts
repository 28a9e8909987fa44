import { Validator } from '@cfworker/json-schema';
import type { ElicitRequestFormParams, ElicitResult } from '@modelcontextprotocol/client';
import { clip } from '../../agent/output/truncate.ts';

/** Gives `undefined` if nobody is there, or the user gives no answer. */
export type Ask = (question: string, options: string[], freeText: boolean) => Promise<string | undefined>;

type Value = NonNullable<ElicitResult['content']>[string];
type Titled = { const: string; title?: string }[];
interface Field {
  type: string;
  title?: string;
  description?: string;
  default?: Value;
  enum?: string[];
  enumNames?: string[];
  oneOf?: Titled;
  anyOf?: Titled;
  items?: Omit<Field, 'type'>;
}

const ANSWER = 'Answer';
const DECLINE = 'Decline';
const SKIP = 'Leave it out';

/** Puts a server's form to the user, one field at a time. */
export async function elicit(
  server: string,
  { message, requestedSchema }: ElicitRequestFormParams,
  ask: Ask,
): Promise<ElicitResult> {
  const fields = Object.entries(requestedSchema.properties) as [string, Field][];
  const accept = fields.length > 0 ? ANSWER : 'Accept';
  const opening = `The MCP server ${server} asks: ${clip(message, 2000)}`;
  if ((await ask(opening, [accept, DECLINE], false)) !== accept) return { action: 'decline' };

  const content = new Map<string, Value>();
  for (const [name, field] of fields) {
    const choices = choicesOf(field);
    const isList = field.type === 'array';
    const isOptional = !requestedSchema.required?.includes(name);
    const unanswered = field.default === undefined ? (isOptional ? SKIP : undefined) : `Keep ${field.default}`;
    const hint = isList && `Any of ${[...choices.keys()].join(', ')}, with commas between`;
    const question = clip([server, field.title ?? name, field.description, hint].filter(Boolean).join(': '), 1000);
    const options = [...(unanswered ? [unanswered] : []), ...choices.keys()];
    for (let fault = ''; ; fault = 'That does not fit. ') {
      const answer = await ask(fault + question, options, isList || choices.size === 0);
      if (answer === undefined) return { action: 'cancel' };
      const value = answer === unanswered ? field.default : valueFrom(answer, field, choices);
      const fits =
        answer === unanswered || (!Number.isNaN(value) && new Validator(field as object).validate(value).valid);
      if (!fits) continue;
      if (value !== undefined) content.set(name, value);
      break;
    }
  }
  return { action: 'accept', content: Object.fromEntries(content) };
}

function choicesOf(field: Field): Map<string, string | boolean> {
  if (field.type === 'boolean') return new Map(Object.entries({ Yes: true, No: false }));
  const { enum: plain = [], enumNames, oneOf, anyOf } = field.items ?? field;
  const titled = oneOf ?? anyOf ?? plain.map((value, n) => ({ const: value, title: enumNames?.[n] }));
  return new Map(titled.map((each) => [each.title ?? each.const, each.const]));
}

function valueFrom(answer: string, { type }: Field, choices: Map<string, string | boolean>): Value {
  if (type === 'array') return answer.split(/[,，]/).map((each) => String(choices.get(each.trim()) ?? each.trim()));
  return type === 'number' || type === 'integer' ? Number(answer) : (choices.get(answer) ?? answer);
}
