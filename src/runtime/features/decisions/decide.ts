import type { RunServices } from '../../agent/services.ts';
import { withTimeout } from '../../base/async/timeout.ts';
import { canonicalDigest } from '../../base/digest.ts';
import { A3sError } from '../../base/errors.ts';
import { fields } from '../../base/validate.ts';
import { addSpending, NOTHING_SPENT } from '../../protocol/spending.ts';
import { LogprobClassifier, type LogprobServices, sum, Unanswered } from './logprobs.ts';
import { checkPolicy, optionsOf, probability, readRequest } from './request.ts';
import type {
  DecisionAnswer,
  DecisionEngine,
  DecisionQuestion,
  DecisionReply,
  DecisionRequest,
  GatedDecision,
  GatePolicy,
} from './types.ts';

const DEFAULT_BAR = 0.7;
const ENGINE_TIMEOUT_MS = 60_000;

type Services = LogprobServices & Pick<RunServices, 'secrets'>;

/** Answers each question, and says which answers are sure enough to act on. */
export async function decideAndGate(
  services: Services,
  engine: DecisionEngine | undefined,
  given: DecisionRequest,
  policy: GatePolicy,
): Promise<GatedDecision> {
  const request = readRequest(given);
  checkPolicy(policy, 'policy');
  const { minConfidence = DEFAULT_BAR, minNoulExtremity = DEFAULT_BAR } = policy;
  const reply = await decide(services, request.model ? undefined : engine, services.secrets.redactAll(request));
  const isSure = (answer: DecisionAnswer) =>
    answer.type === 'noul'
      ? Math.max(answer.noul, 1 - answer.noul) >= minNoulExtremity
      : answer.confidence >= minConfidence;
  const sure = new Set(Object.entries(reply.answers).flatMap(([id, answer]) => (isSure(answer) ? id : [])));
  const ids = Object.keys(request.questions);
  return {
    reply,
    receipt: {
      schema: 'a3s-code/typed-decision-receipt/v1',
      model: reply.model,
      request_digest: canonicalDigest(request),
      response_digest: canonicalDigest(reply),
      min_confidence: minConfidence,
      min_noul_extremity: minNoulExtremity,
      gates: Object.fromEntries(ids.map((id) => [id, sure.has(id) ? 'auto' : 'escalate'])),
      escalate: sure.size < ids.length,
    },
  };
}

async function decide(
  services: Services,
  engine: DecisionEngine | undefined,
  { state, questions }: DecisionRequest,
): Promise<DecisionReply> {
  const model = new LogprobClassifier(services, state);
  const answers: [string, DecisionAnswer][] = [];
  const unanswered: [string, string][] = [];
  for (const [id, question] of Object.entries(questions)) {
    try {
      const asking = engine ? askEngine(engine, state, question, services.run.signal) : model.classify(question);
      answers.push([id, answerOf(question, await asking)]);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      unanswered.push([id, services.secrets.redact(error.message)]);
    }
  }
  return {
    model: engine?.id ?? services.client.model.ref,
    answers: Object.fromEntries(answers),
    unanswered: Object.fromEntries(unanswered),
    usage: { ...model.replies.reduce(addSpending, NOTHING_SPENT).usage },
  };
}

async function askEngine(engine: DecisionEngine, state: unknown, question: DecisionQuestion, stop: AbortSignal) {
  const options = optionsOf(question);
  const names = Object.keys(options);
  const ask = async (signal: AbortSignal) => {
    const given = await engine.classify({ state, instructions: question.instructions, options, signal });
    if (!given) return undefined;
    fields(Object.fromEntries(names.map((name) => [name, probability])))(given, 'probabilities');
    const shares = names.map((name) => (Object.hasOwn(given, name) ? (given[name] ?? 0) : 0));
    if (Math.abs(sum(shares) - 1) > 0.01) throw new Error(`Its probabilities add up to ${sum(shares)}, not 1.`);
    return shares;
  };
  const shares = await withTimeout(ENGINE_TIMEOUT_MS, ask, stop).catch((error) => {
    stop.throwIfAborted();
    throw new A3sError('CALLBACK_FAILED', `The decision engine failed: ${A3sError.from(error).message}`);
  });
  if (!shares) throw new Unanswered(`${engine.id} gave no probabilities.`);
  return shares;
}

function answerOf(question: DecisionQuestion, shares: number[]): DecisionAnswer {
  const { type } = question;
  if (type === 'noul') return { type, noul: shares[0] as number };
  const legend = optionsOf(question);
  const names = Object.keys(legend);
  const probabilities = Object.fromEntries(names.map((name, n) => [name, shares[n] as number]));
  const confidence = Math.max(...shares);
  if (type === 'choice')
    return { type, choice: names[shares.indexOf(confidence)] as string, probabilities, confidence };
  return { type, score: sum(shares.map((share, level) => share * level)), legend, probabilities, confidence };
}
