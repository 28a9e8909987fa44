import type { RunServices } from '../../agent/services.ts';
import { CheckedAnswer } from '../../agent/structured/answer.ts';
import { estimateTokens, tokensIn } from '../../protocol/content.ts';
import { EFFORT_LIMITS } from '../../protocol/effort.ts';
import { localKind } from '../../providers/models/providers.ts';
import { type Question, schemaOf } from './questions.ts';
import { coerceAnswer } from './shape.ts';

/** A short exchange with the model, outside the conversation. It has no tools, and knows only what it is told. */
export function structuredQuery<Answer>(
  { secrets, effort, client, limits, sideCall }: RunServices,
  question: Question<Answer>,
  signal: AbortSignal,
) {
  const schema = schemaOf(question);
  const coerce = (value: unknown) => coerceAnswer(value, schema);
  const answer = new CheckedAnswer(schema, { maxRepairs: 1, failure: "The model's answer cannot be used", coerce });
  const system = `${question.role}\nToday is ${new Date().toISOString().slice(0, 10)}.\n\n${answer.instruction}`;
  const thinkingBudget = Math.min(limits.thinkingBudget, EFFORT_LIMITS[effort].thinkingBudget);
  // Small models seldom keep to a schema unless their server holds them to it.
  const format = localKind(client.model) === 'ollama' ? { mode: 'strict' as const, name: 'answer', schema } : undefined;
  return answer.sideQuery<Answer>(secrets, (messages) => {
    const room = Math.max(256, Math.floor(client.window - 1.1 * (tokensIn(system) + estimateTokens(messages))));
    return sideCall({ system, tools: [], messages, format, effort, thinkingBudget, room }, signal);
  });
}
