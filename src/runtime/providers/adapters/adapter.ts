import type { ImagePart, ModelRequest } from '../../protocol/messages.ts';
import type { Model } from '../models/resolve.ts';
import type { Reply } from '../reply/reply.ts';

/**
 * What a server has refused, such as a parameter or an effort level. A 400 that names one adds a mark,
 * and the request is sent again in the other form.
 */
export type Refusals = ReadonlySet<string>;

export type ReplyFormat = NonNullable<ModelRequest['format']>;

/** One wire protocol. */
export interface Adapter {
  path: string;
  encode(request: ModelRequest, model: Model, refused: Refusals): object;
  /** Gives the function that takes each server-sent event's JSON. */
  decoder(reply: Reply): (event: never) => void;
  /** The marks that would answer the server's complaint, the likeliest first. */
  fallbacks(complaint: string, request: ModelRequest, refused: Refusals): string[];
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

/** The configured cap on a reply, lowered to what the window has left. */
export function outputCap(request: ModelRequest, model: Model): number | undefined {
  return model.limit?.output && Math.min(model.limit.output, request.room);
}

export function isReasoningModel(model: Model): boolean {
  return model.reasoning ?? /(^|\/)(o\d|gpt-([5-9]|oss)|codex|gemini-([3-9]|2\.5)|claude-(?!3))/i.test(model.id);
}
