import { A3sError } from '../../base/errors.ts';
import { replaceSpans, suspectsIn } from '../../base/secret-patterns.ts';
import type { Secrets } from '../../config/secrets.ts';
import { REDACTED } from '../../protocol/redacted.ts';

const REMOVED = '[secret removed]';

/** Takes out model keys, and whatever looks like a key, a token or a password. */
export function withoutSecrets(text: string, secrets: Secrets): string {
  const redacted = secrets.redact(text);
  return replaceSpans(redacted, suspectsIn(redacted), () => REMOVED).replaceAll(REDACTED, REMOVED);
}

export function refuseSecrets(text: string, secrets: Secrets): void {
  if (withoutSecrets(text, secrets) === text) return;
  const next = 'Say where the secret is kept, and leave out its value.';
  throw new A3sError('INVALID_ARGUMENT', 'This looks as if it holds a secret, so it was not saved.', next);
}
