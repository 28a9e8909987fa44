import { systemCode } from '../base/errors.ts';
import { publicAddress } from '../config/print.ts';
import { SIGN_IN } from './models/gateway.ts';
import type { Model } from './models/resolve.ts';
import { ModelFailure } from './reply/failure.ts';

/** A server that asks for a longer wait is not waited for. */
export const MAX_WAIT_MS = 60_000;

export function connectionFailure(model: Model, error: Error): ModelFailure {
  const code = systemCode(error) ?? '';
  const kind = /CERT|SSL|TLS|VERIFY|EPROTO|ERR_INVALID/.test(code) ? 'rejected' : 'transient';
  const cause =
    code === 'ECONNREFUSED' ? 'connection refused' : code === 'ECONNRESET' ? 'connection lost' : error.message || code;
  const suggestion = 'Check that the server is running, and base_url and any proxy variables. `a3s doctor` tests them.';
  return new ModelFailure(kind, `${cause} (${publicAddress(model.baseUrl)})`, suggestion);
}

/** Names the model and the next step. `delay` is how long the next try would have waited. */
export function explained(model: Model, failure: ModelFailure, delay: number): ModelFailure {
  const { ref, provider, credentialSource, missingVariable, account } = model;
  const keyPlace = credentialSource.startsWith('env:')
    ? credentialSource.slice(4)
    : `the api_key of provider "${provider}"`;
  const wait = delay > 7_200_000 ? `${Math.round(delay / 3_600_000)} hours` : `${Math.round(delay / 60_000)} min`;
  const advice: Partial<Record<ModelFailure['kind'], string>> = {
    auth: account ? SIGN_IN : missingVariable ? `Set ${missingVariable}: no key was sent.` : `Check ${keyPlace}.`,
    quota: "Check the account's plan and balance, or choose another model.",
    rejected: 'Check the model name and base_url with `a3s config show`.',
    transient:
      delay > MAX_WAIT_MS
        ? `The server asks for a wait of ${Math.round(delay / 1000)} s (${wait}). Try again then, or choose another model.`
        : 'Try again shortly, or choose another model.',
  };
  const told = new ModelFailure(failure.kind, `${ref}: ${failure.message}`, failure.suggestion ?? advice[failure.kind]);
  told.contextLimit = failure.contextLimit;
  return told;
}
