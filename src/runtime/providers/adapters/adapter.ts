import { apiEffort } from '../../protocol/effort.ts';
import type { ImagePart, ModelRequest } from '../../protocol/messages.ts';
import { factsOf } from '../models/facts.ts';
import type { Quirk } from '../models/quirks.ts';
import type { Model } from '../models/resolve.ts';
import type { Reply } from '../reply/reply.ts';

/** The quirks that the table lists, and those that a 400 has named since. The request is then sent again. */
export type Refusals = ReadonlySet<Quirk>;

export type ReplyFormat = NonNullable<ModelRequest['format']>;

export const CACHED = { cache_control: { type: 'ephemeral' } } as const;
/** Some models list their whole window as their cap, and servers count the cap against limits. */
const MAX_OUTPUT_CAP = 128_000;

/** One wire protocol. */
export interface Adapter {
  path: string;
  encode(request: ModelRequest, model: Model, refused: Refusals): object;
  /** Gives the function that takes each server-sent event's JSON. */
  decoder(reply: Reply): (event: never) => void;
  /** The marks that would answer the server's complaint, the likeliest first. */
  fallbacks(complaint: string, request: ModelRequest, refused: Refusals): Quirk[];
}

// Every server that speaks Messages takes this version, and a3s sends nothing that later ones changed.
const ANTHROPIC_VERSION = '2023-06-01';

/** A base with no path gets `/v1`; so does any base for Messages, whose SDKs leave it out. */
export function endpoint(baseUrl: string, path: string): URL {
  const url = new URL(baseUrl);
  const base = url.pathname.replace(/\/+$/, '').replace(/\/(chat\/completions|responses|messages)$/, '');
  const unversioned = base === '' || (path === 'messages' && !base.endsWith('/v1'));
  url.pathname = `${base}${unversioned ? '/v1' : ''}/${path}`;
  return url;
}

/** A path of a local server's own API, which lies beside its `/v1`. */
export const besideApi = (baseUrl: string, path: string): URL => new URL(`../${path}`, endpoint(baseUrl, 'models'));

export function headersFor(model: Model, sessionId: string): Record<string, string> {
  const { api, apiKey, headers, sessionIdHeader, credentialSource } = model;
  const isBearer = api !== 'messages' || credentialSource === 'env:ANTHROPIC_AUTH_TOKEN';
  return {
    'content-type': 'application/json',
    'user-agent': 'a3s',
    ...(api === 'messages' && { 'anthropic-version': ANTHROPIC_VERSION }),
    ...(apiKey && (isBearer ? { authorization: `Bearer ${apiKey}` } : { 'x-api-key': apiKey })),
    ...(sessionIdHeader && { [sessionIdHeader]: sessionId }),
    ...headers,
  };
}

export const dataUrl = (image: ImagePart): string => `data:${image.mediaType};base64,${image.data}`;

/** The configured cap on a reply, or if one is `needed` the model's own, lowered to what the window has left. */
export function outputCap(request: ModelRequest, model: Model, needed = false): number | undefined {
  const own = needed ? factsOf(model).output : undefined;
  const cap = model.limit?.output ?? (own && Math.min(own, MAX_OUTPUT_CAP));
  return cap && Math.min(cap, request.room);
}

export const effortFor = (request: ModelRequest, model: Model, refused: Refusals) =>
  factsOf(model).reasoning ? apiEffort(request.effort, refused) : undefined;

/** xAI and Gemini count reasoning in the total, and not in the output. */
export const outputTokens = (input = 0, output = 0, total = 0): number => Math.max(output, total - input);
