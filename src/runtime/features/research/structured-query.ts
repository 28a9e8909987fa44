import { sideCall } from '../../agent/model-call.ts';
import type { RunContext } from '../../agent/state.ts';
import { A3sError } from '../../base/errors.ts';
import { estimateTokens, textIn, textPart, tokensIn } from '../../protocol/content.ts';
import { EFFORT_LIMITS } from '../../protocol/effort.ts';
import type { Message } from '../../protocol/messages.ts';
import { CheckedAnswer } from '../../agent/structured/answer.ts';
import { type Question, schemaOf } from './questions.ts';
import { reshaped, type Shape } from './shape.ts';

const MAX_ATTEMPTS = 2;

/** A short exchange with the model, outside the conversation. It has no tools, and knows only what it is told. */
export class StructuredQuery<Answer> {
  readonly #context: RunContext;
  readonly #signal: AbortSignal;
  readonly #answer: CheckedAnswer;
  readonly #shape: Shape;
  readonly #system: string;
  readonly #messages: Message[] = [];

  constructor(context: RunContext, question: Question<Answer>, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
    const schema = schemaOf(question);
    this.#shape = schema;
    this.#answer = new CheckedAnswer(schema);
    this.#system = `${question.role}\nToday is ${new Date().toISOString().slice(0, 10)}.\n\n${this.#answer.instruction}`;
  }

  async ask(prompt: string, attempt = 1): Promise<Answer> {
    this.#messages.push({ role: 'user', content: [textPart(this.#context.state.secrets.redact(prompt))] });
    const problems = this.#answer.check(await this.#reply(), (value) => reshaped(value, this.#shape));
    if (!problems) return this.#context.state.secrets.redactAll(this.#answer.value as Answer);
    if (attempt === MAX_ATTEMPTS) throw new A3sError('MODEL_FAILED', `The model's answer cannot be used: ${problems}`);
    return this.ask(`That reply does not fit the schema: ${problems}\nReply again with only the JSON.`, attempt + 1);
  }

  async #reply(): Promise<string> {
    const [context, signal, system, messages] = [this.#context, this.#signal, this.#system, this.#messages];
    const { state, client, limits } = context;
    const request = {
      system,
      tools: [],
      messages,
      effort: state.effort,
      thinkingBudget: Math.min(limits.thinkingBudget, EFFORT_LIMITS[state.effort].thinkingBudget),
      room: Math.max(256, Math.floor(client.window - 1.1 * (tokensIn(system) + estimateTokens(messages)))),
    };
    const reply = await sideCall(context, request, signal);
    const text = textIn(reply);
    messages.push({ ...reply, content: [textPart(text.trim() || '(nothing)')] });
    return text;
  }
}
