import * as z from 'zod';
import { AGENT_PROTOCOL } from '../../runtime/features/service/index.ts';
import { A3sError, type RunSnapshot } from '../../runtime/index.ts';

export const MAX_PATCH_BYTES = 4 * 1024 * 1024;
const MAX_PROMPT_BYTES = 64 * 1024;
const MAX_EVENTS_PER_PAGE = 64;

const STATUSES = {
  invalid_field: 400,
  unauthorized: 401,
  not_found: 404,
  method_not_allowed: 405,
  identity_mismatch: 409,
  run_not_finished: 409,
  changes_unavailable: 410,
  too_large: 413,
  rate_limited: 429,
  too_many_runs: 429,
  draining: 503,
};

export class Refusal extends A3sError {
  readonly status: number;

  constructor(reason: keyof typeof STATUSES, message: string, suggestion?: string) {
    super(`a3s.code.agent_protocol.${reason}`, message, suggestion);
    this.status = STATUSES[reason];
  }
}

export const schemaName = (name: string): string => `a3s.code.agent-${name}.v1`;

export const hasEnded = ({ status }: RunSnapshot): boolean => ['completed', 'failed', 'cancelled'].includes(status);

const line = (max: number) =>
  z
    .string()
    .max(max)
    .regex(/^(?=.*\S)[^\p{Cc}\p{Cs}]+$/u, 'expected one line of text');
const id = line(256);
/** The path has the version too, so a client may leave these out. */
const schema = (name: string) => z.literal(schemaName(name)).optional();

const identity = z.strictObject({
  schema: schema('run-identity'),
  protocol: z.literal(AGENT_PROTOCOL).optional(),
  agent_release_identity: z.string().max(71),
  // It becomes a file's name, escaped.
  session_id: id.refine(
    (text) => encodeURIComponent(text.toWellFormed()).replaceAll('.', '%2E').length <= 200,
    'too long',
  ),
  run_id: id,
});

const prompt = z
  .string()
  .refine((text) => text.trim() !== '' && !text.includes('\0'), 'expected text')
  .refine((text) => Buffer.byteLength(text) <= MAX_PROMPT_BYTES, 'larger than 64 KiB');

const command = <Action extends string, Fields extends z.ZodRawShape>(action: Action, fields: Fields) =>
  z.strictObject({
    action: z.literal(action),
    request: z.strictObject({ schema: schema(`run-${action}`), request_id: id, identity, ...fields }),
  });

export const COMMAND = z.discriminatedUnion('action', [
  command('start', { prompt }),
  command('cancel', { reason: line(1024).optional() }),
  command('recover', { checkpoint_run_id: id }),
]);

export const PAGE_REQUEST = z.strictObject({
  schema: schema('event-page-request'),
  identity,
  after_event_sequence: z.int().min(0).nullish(),
  limit: z.int().min(1).max(MAX_EVENTS_PER_PAGE).default(MAX_EVENTS_PER_PAGE),
});

export const CHANGES_REQUEST = z.strictObject({ schema: schema('change-set-request'), identity });

export type RunIdentity = z.infer<typeof identity>;

export function parseRequest<T>(shape: z.ZodType<T>, body: unknown): T {
  const { data, error } = shape.safeParse(body);
  const [issue] = error?.issues ?? [];
  if (!issue) return data as T;
  // That message would quote the key.
  const reason = issue.code === 'unrecognized_keys' ? 'it has an unknown key' : issue.message;
  throw new Refusal('invalid_field', `${issue.path.join('.') || 'The body'}: ${reason}.`);
}
