import { systemCode } from '../base/errors.ts';
import { waitInWords } from '../base/strings.ts';
import { publicAddress } from '../config/print.ts';
import { SIGN_IN } from './models/gateway.ts';
import type { Model } from './models/resolve.ts';
import { ModelFailure } from './reply/failure.ts';

/** A longer wait needs a caller that asks for it. */
export const SHORT_WAIT_MS = 60_000;

const UNKNOWN_ISSUER = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/;
const OTHER_API = { chat: 'responses', responses: 'chat' } as const;
/** How a server says that it does not speak this protocol, or not for this model. */
const NOT_SPOKEN = {
  chat: /\b(use|only supported in|only available (in|through|via)) (the )?(\/?v1\/)?responses|chatCompletion operation does not work|requested operation is unsupported/i,
  responses:
    /\b(use|only supported in) (the )?(\/?v1\/)?chat.completions|not support(ed)?\b.{0,20}responses api|responses api.{0,20}not (supported|enabled)|requested operation is unsupported/i,
};

/** The other of Chat Completions and Responses, if this failure may mean that the server speaks only that. */
export function otherApi({ api, route, custom }: Model, { kind, status, message }: ModelFailure) {
  if (api === 'messages' || route || custom || !['rejected', 'transient'].includes(kind)) return undefined;
  const isNamed = kind === 'rejected' && NOT_SPOKEN[api].test(message);
  const isMissing = [404, 405, 501].includes(status ?? 0) && !/model|deployment/i.test(message);
  return isNamed || isMissing ? { api: OTHER_API[api], isNamed } : undefined;
}

export function connectionFailure(model: Model, error: Error): ModelFailure {
  const code = systemCode(error) ?? '';
  const kind = /CERT|SSL|TLS|VERIFY|EPROTO|ERR_INVALID/.test(code) ? 'rejected' : 'transient';
  const cause =
    code === 'ECONNREFUSED' ? 'connection refused' : code === 'ECONNRESET' ? 'connection lost' : error.message || code;
  const suggestion = UNKNOWN_ISSUER.test(code)
    ? "No trusted CA signed its certificate. If it is your company's, name a readable PEM file of that CA in NODE_EXTRA_CA_CERTS. The a3s command also reads the system's store and SSL_CERT_FILE."
    : /CERT/.test(code)
      ? "Check base_url and this machine's clock. If both are right, the server needs a new certificate."
      : 'Check that the server is running, and base_url and any proxy variables. `a3s doctor` tests them.';
  return new ModelFailure(kind, `${cause} (${publicAddress(model.baseUrl)})`, suggestion);
}

/** Names the model and the next step. `delay` is how long the next try would have waited. */
export function explained(model: Model, failure: ModelFailure, delay: number): ModelFailure {
  const { ref, provider, credentialSource, missingVariable, account, login } = model;
  const keyPlace = credentialSource.startsWith('env:')
    ? credentialSource.slice(4)
    : `the api_key of provider "${provider}"`;
  const keyAdvice = missingVariable ? `Set ${missingVariable}: no key was sent.` : `Check ${keyPlace}.`;
  const other = otherApi(model, failure);
  const advice: Partial<Record<ModelFailure['kind'], string>> = {
    auth: account ? SIGN_IN : (login?.advice ?? keyAdvice),
    quota: "Check the account's plan and balance, or choose another model.",
    rejected: model.isCloud
      ? `Check the model's name, and that it is deployed or enabled at ${publicAddress(model.baseUrl)}.`
      : `Check the model name and base_url with \`a3s config show\`.${other ? ` If the server speaks only the other protocol, set api = "${other.api}".` : ''}`,
    transient:
      delay > SHORT_WAIT_MS
        ? `The server asks for a wait of ${Math.round(delay / 1000)} s (${waitInWords(delay)}). Try again then, choose another model, or set fallback_models.`
        : 'Try again shortly, or choose another model.',
  };
  const told = new ModelFailure(failure.kind, `${ref}: ${failure.message}`, failure.suggestion ?? advice[failure.kind]);
  told.contextLimit = failure.contextLimit;
  told.retryAfterMs = failure.retryAfterMs;
  return told;
}
