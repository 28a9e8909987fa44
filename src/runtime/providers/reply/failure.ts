import type { IncomingHttpHeaders } from 'node:http';
import { A3sError } from '../../base/errors.ts';

/** What went wrong with a model call, sorted by what can be done about it. */
export type FailureKind = 'transient' | 'overflow' | 'image' | 'reasoning' | 'auth' | 'quota' | 'rejected';

export class ModelFailure extends A3sError {
  readonly kind: FailureKind;
  status: number | undefined;
  retryAfterMs: number | undefined;
  isRateLimit = false;
  /** The real size of the window, if an overflow named it. */
  contextLimit: number | undefined;

  constructor(kind: FailureKind, message: string, suggestion?: string) {
    super(kind === 'overflow' ? 'CONTEXT_OVERFLOW' : 'MODEL_FAILED', message, suggestion);
    this.kind = kind;
  }
}

const OVERFLOW = [
  /context_length_exceeded|context_window_exceeded|exceed_context_size|request_too_large/i,
  /(prompt|input) (is )?too long|maximum (context|prompt) length|reduce the length of the messages/i,
  /exceeds? the (available )?context|exceeds the maximum (number of tokens|length)|exceeded model token limit/i,
  /context (length|window|limit).{0,20}exceed|exceed.{0,20}context (length|window|limit)/i,
  /(greater|longer) than the (model.s )?context length|context (length|the) .{0,40}(overflows|not enough)/i,
  /prompt exceeds max length|prompt ?超长|range of input length should be|max_new_tokens. must be <=/i,
];
const LIMITS = [
  /maximum (?:context |prompt )?length (?:is |of )?(\d{3,})/i,
  /> (\d+) maximum/,
  /\d+ \+ \d+ > (\d+)/,
  /n_ctx\\?"?:\s*(\d+)/,
  /(\d+) maximum context length/i,
  // "Exceeded by 500 tokens" gives the excess.
  /context (?:size|length|window|limit)(?! by\b| exceeded by\b)[^\d.]{0,12}(\d{3,})(?![\d+]| \+)/i,
  /tokens allowed \((\d+)\)/i,
  /(?:token limit: |input length should be \[1, ?|max_new_tokens. must be <= )(\d+)/i,
];
/** Chat templates raise this, and some servers then answer 500. */
export const ROLE_ORDER = /role .user. after role .tool|roles must alternate/i;
/** A model's name may have these words in it. */
const IMAGE = /(?<![\w/-])(images?(_url)?|vision|multi-?modal)(?![\w-])/i;
const UNSUPPORTED = /support|invalid|not a multi|could not process|(unable|failed) to (process|decode|load)/i;
const QUOTA = /insufficient_quota|credit balance|insufficient.balance/i;
const PERMANENT_IN_STREAM = /invalid_request|invalid_prompt|not_found|content_policy/i;

/** Reads an HTTP error, or with no status an error that arrived inside a stream. */
export function serverFailure(
  status: number | undefined,
  body: string,
  headers: IncomingHttpHeaders = {},
): ModelFailure {
  const kind = kindOf(status, body);
  const moved = status && status < 400 && headers.location ? `moved to ${headers.location}` : '';
  const words = moved || wordsOf(body) || 'no explanation';
  const failure = new ModelFailure(kind, status ? `HTTP ${status}: ${words}` : words);
  failure.isRateLimit = kind === 'transient' && (status === 429 || /rate.limit/i.test(body));
  failure.status = status;
  failure.retryAfterMs = retryAfter(headers, body);
  if (kind === 'overflow') failure.contextLimit = LIMITS.map((limit) => Number(limit.exec(body)?.[1])).find(Boolean);
  return failure;
}

function kindOf(status: number | undefined, body: string): FailureKind {
  if (status === 402 || QUOTA.test(body)) return 'quota';
  if (status === 429) return 'transient';
  if (status === 401 || status === 403 || /authentication_error|api.key.(not valid|invalid)/i.test(body)) return 'auth';
  if (status === 413 || OVERFLOW.some((pattern) => pattern.test(body))) return 'overflow';
  if (/bound to a different conversation|invalid .?signature|invalid_encrypted_content/i.test(body)) return 'reasoning';
  if (ROLE_ORDER.test(body)) return 'rejected';
  if (IMAGE.test(body) && (status === 400 || status === 422 || UNSUPPORTED.test(body))) return 'image';
  if (status === undefined) return PERMANENT_IN_STREAM.test(body) ? 'rejected' : 'transient';
  return status === 408 || status >= 500 ? 'transient' : 'rejected';
}

function wordsOf(body: string): string {
  let words: unknown;
  try {
    const [parsed] = [JSON.parse(body)].flat();
    words = parsed.error?.message ?? parsed.error ?? parsed.message ?? parsed.detail;
    // OpenRouter's own words are only "Provider returned error".
    const raw = parsed.error?.metadata?.raw;
    if (raw) words = `${words}: ${wordsOf(typeof raw === 'string' ? raw : JSON.stringify(raw))}`;
  } catch {
    words = body.replace(/<[^<>]*>/g, ' ');
  }
  return (typeof words === 'string' ? words : body).replace(/\s+/g, ' ').trim().slice(0, 600).toWellFormed();
}

function retryAfter(headers: IncomingHttpHeaders, body: string): number | undefined {
  const value = headers['retry-after'] ?? '';
  const waits = [
    Number(headers['retry-after-ms']),
    value ? Number(value) * 1000 : Number.NaN,
    Date.parse(value) - Date.now(),
    // Google's RetryInfo, which a gateway may pass on inside a string.
    Number(/retryDelay\\*":\s*\\*"([\d.]+)s/.exec(body)?.[1]) * 1000,
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
