import { A3sError } from '../base/errors.ts';
import { type Config, requireConfig } from '../config/load.ts';
import { Secrets } from '../config/secrets.ts';
import { textPart } from '../protocol/content.ts';
import { EFFORT_LIMITS } from '../protocol/effort.ts';
import type { ModelRequest } from '../protocol/messages.ts';
import { ModelClient } from './client.ts';
import { resolveModel } from './models/resolve.ts';

export const TRIAL_OPTIONS = {
  maxRetries: 0,
  silenceMs: 120_000,
  begin: () => ({}),
  onRetry() {},
  isUsedId: () => false,
};

/** It offers a tool, since a server that refuses tools is of no use to an agent. */
const REQUEST: ModelRequest = {
  sessionId: 'trial',
  system: 'This is a connection test.',
  tools: [{ name: 'unused', description: 'Do not call this.', parameters: { type: 'object', properties: {} } }],
  messages: [{ role: 'user', content: [textPart('Reply with the word OK.')] }],
  effort: 'low',
  thinkingBudget: EFFORT_LIMITS.low.thinkingBudget,
  room: 4096,
};

/** Sends one small prompt. Gives what went wrong, if anything did, with no key in it. */
export async function tryModel(config: Config, ref: string, signal: AbortSignal): Promise<string | undefined> {
  requireConfig(config);
  try {
    await new ModelClient(resolveModel(config, ref), config.env).call(REQUEST, { ...TRIAL_OPTIONS, signal });
    return undefined;
  } catch (error) {
    return new Secrets(config).redact(A3sError.from(error).message);
  }
}
