import { randomInt, randomUUID } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';
import { A3sError } from '../base/errors.ts';
import { oneLine } from '../base/strings.ts';
import type { Config } from '../config/load.ts';
import { Secrets } from '../config/secrets.ts';
import { callsIn, textIn, textPart } from '../protocol/content.ts';
import { EFFORT_LIMITS } from '../protocol/effort.ts';
import type { AssistantMessage, Message, ModelRequest } from '../protocol/messages.ts';
import { ModelClient } from './client.ts';
import type { Model } from './models/resolve.ts';
import { normalizeHistory } from './normalize.ts';
import { TRIAL_OPTIONS } from './trial.ts';

export interface LiveCheck {
  name: 'tool round' | 'reasoning replay' | 'image' | 'cache hit';
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
}

export interface LiveReport {
  checks: LiveCheck[];
  requests: number;
  tokens: number;
  /** US dollars, if the model's price is known. */
  cost?: number;
  warnings: string[];
}

type Verdict = [LiveCheck['status'], string];
type Ask = (messages: Message[], changes?: Partial<ModelRequest>) => Promise<AssistantMessage>;

/** Some models cache no prompt under 4,096 tokens. A line is ten or more. */
const PADDING_LINES = 450;
const COLOURS = { red: [255, 0, 0], green: [0, 160, 0], blue: [0, 0, 255], yellow: [255, 255, 0] };
const LOCKER = {
  name: 'open_locker',
  description: 'Gives the code that is in a locker.',
  parameters: { type: 'object', properties: { number: { type: 'integer' } }, required: ['number'] },
};
/** A sum, so that a model that thinks only when it must has a reason to. */
const QUESTION: Message = {
  role: 'user',
  content: [textPart('Work out the sum of the primes below 40. Open the locker of that number, and tell me its code.')],
};

/** Tries on the real model what a session relies on, in at most four small requests. No fallback model is asked. */
export async function runLiveChecks(config: Config, model: Model, signal: AbortSignal): Promise<LiveReport> {
  const client = new ModelClient(model, config.env);
  await client.lookUpWindow();
  const replies: AssistantMessage[] = [];
  const warnings: string[] = [];
  const lines = Math.min(PADDING_LINES, client.window / 50);
  const padding = Array.from({ length: lines }, (_, n) => `Line ${n} only makes this prompt long enough.`);
  const request = {
    sessionId: randomUUID(),
    system: ['This is a connection test. Answer briefly.', ...padding].join('\n'),
    tools: [LOCKER],
    effort: 'high',
    thinkingBudget: EFFORT_LIMITS.low.thinkingBudget,
    room: Math.min(4096, Math.floor(client.window / 2)),
  } satisfies Partial<ModelRequest>;
  const ask: Ask = async (messages, changes) => {
    const options = { ...TRIAL_OPTIONS, signal, maxRetries: 1, warn: (message: string) => warnings.push(message) };
    const reply = await client.call({ ...request, messages, ...changes }, options);
    replies.push(reply);
    return reply;
  };

  const checks: LiveCheck[] = [];
  const check = async (name: LiveCheck['name'], probe: () => Promise<Verdict> | Verdict) => {
    try {
      const [status, message] =
        checks.length > 0 && replies.length === 0 ? (['skipped', 'the model did not answer'] as const) : await probe();
      checks.push({ name, status, message });
    } catch (error) {
      signal.throwIfAborted();
      checks.push({ name, status: 'failed', message: A3sError.from(error).explanation });
    }
  };
  await check('tool round', () => toolRound(ask));
  await check('reasoning replay', () => reasoningReplay(replies));
  await check('cache hit', () => cacheHit(ask, replies[1]));
  await check('image', () => image(ask, model));

  const isPriced = replies.length > 0 && replies.every(({ cost }) => cost !== undefined);
  return new Secrets(config).redactAll({
    checks,
    requests: replies.length,
    tokens: replies.reduce((sum, { usage }) => sum + usage.total_tokens, 0),
    cost: isPriced ? replies.reduce((sum, { cost = 0 }) => sum + cost, 0) : undefined,
    warnings,
  });
}

const quoted = (reply: AssistantMessage): string => JSON.stringify(oneLine(textIn(reply), 120));

async function toolRound(ask: Ask): Promise<Verdict> {
  const first = await ask([QUESTION]);
  const calls = callsIn(first);
  if (!calls.some(({ name, malformed }) => name === LOCKER.name && !malformed))
    return ['failed', `no valid call was made; the reply was ${quoted(first)}`];
  const code = String(randomInt(100_000, 1_000_000));
  const results = calls.map(
    ({ id, name }): Message => ({ role: 'tool', callId: id, name, content: [textPart(`The code is ${code}.`)] }),
  );
  const second = await ask([QUESTION, first, ...results]);
  return textIn(second).replace(/[, ]/g, '').includes(code)
    ? ['ok', 'the model called a tool and used its result']
    : ['failed', `the result was not used; the reply was ${quoted(second)}`];
}

function reasoningReplay([first, second]: AssistantMessage[]): Verdict {
  if (
    !first?.content.some(
      (part) => part.type !== 'text' && part.raw && (part.type === 'reasoning' || isSigned(part.raw)),
    )
  )
    return ['skipped', 'the model sent no reasoning'];
  if (callsIn(first).length === 0) return ['skipped', 'there was no tool round to replay it in'];
  return second ? ['ok', 'the server took its reasoning back'] : ['failed', 'the request that replayed it failed'];
}

/** Gemini's reasoning is a signature on the call. */
const isSigned = (raw: unknown): boolean => JSON.stringify(raw).includes('signature');

/** A server that caches unasked may miss once. */
async function cacheHit(ask: Ask, second?: AssistantMessage): Promise<Verdict> {
  const { usage } = second?.usage.cache_read_tokens ? second : await ask([QUESTION]);
  return usage.cache_read_tokens > 0
    ? ['ok', `${usage.cache_read_tokens} of ${usage.prompt_tokens} tokens came from the cache`]
    : ['warning', `none of ${usage.prompt_tokens} repeated tokens was reported as cached`];
}

async function image(ask: Ask, model: Model): Promise<Verdict> {
  const choices = Object.entries(COLOURS);
  const [colour, rgb] = choices[randomInt(choices.length)] as [string, number[]];
  const picture = { type: 'image', mediaType: 'image/png', data: squareOf(rgb).toString('base64') } as const;
  const messages: Message[] = [
    { role: 'user', content: [picture, textPart('Name the colour of this image in one English word.')] },
  ];
  if (!normalizeHistory(messages, model)[0]?.content.some(({ type }) => type === 'image'))
    return ['skipped', 'this model reads only text'];
  const reply = await ask(messages, { system: 'This is a connection test.', effort: 'low' });
  return textIn(reply).toLowerCase().includes(colour)
    ? ['ok', `the model saw a ${colour} square`]
    : ['failed', `a ${colour} square was described as ${quoted(reply)}`];
}

function squareOf(rgb: number[], side = 64): Buffer {
  const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type: string, ...data: Buffer[]) => {
    const body = Buffer.concat([Buffer.from(type), ...data]);
    return [uint32(body.length - type.length), body, uint32(crc32(body))];
  };
  const row = [0, ...Array(side).fill(rgb).flat()];
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    ...chunk('IHDR', uint32(side), uint32(side), Buffer.from([8, 2, 0, 0, 0])),
    ...chunk('IDAT', deflateSync(Buffer.from(Array(side).fill(row).flat()))),
    ...chunk('IEND'),
  ]);
}
