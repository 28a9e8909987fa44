import { groupSpan, type Span, URL_PASSWORD } from '../../base/secret-patterns.ts';
import type { Entry } from './settings.ts';

/** Tells a setting's harmless values from those that may be secret. */

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[^\p{L}\d]+/gu, '_')
    .toLowerCase();

const SECRET_WORD =
  /(^|_)(pass|pw|pwd|pat|pin|auth|authorization|creds?|salt|pepper|keys?|seed|mnemonic|cookie|otp|signature)(_|$)|passw|passphrase|secret|token|credential|apikey|密码|密钥|口令|令牌/;
/** What a setting is about, as the last word of its name: `TOKEN_TTL` is no token. */
const SETTING_WORD = new RegExp(
  `(^|_)(${`env environment mode stage profile level host hostname server address addr domain port name user username database db
  schema region zone bucket driver adapter dialect engine provider connection backend mailer channel store disk queue
  runtime type kind format encoding charset locale lang language tz timezone version model prefix suffix path dir folder
  file root home timeout ttl interval expiry expires expiration in lifetime seconds minutes days ms length size limit max
  min count rounds enabled disabled required debug algorithm alg scheme protocol method issuer audience scopes? origins?
  title description theme from email options flags opts registry url uri endpoint strategy header`
    .split(/\s+/)
    .join('|')})$|^pg(host|port|user|database|sslmode)$`,
);
/** Names that say nothing of their value, as in Terraform's outputs. */
const OPAQUE_NAME = /^(|value|result|data|content|private|hex|b64_\w+)$/;
const PUBLIC_NAME = /(^|_)(public|publishable)_|^(primary|foreign|sort|partition|cache|hash|range)_key$/;

const REFERENCE =
  /^(\$\{?[A-Z_][A-Z\d_]*\}?|\$\{[\w.]+\}|\$\([^)]*\)|\$?\{\{.*\}\}|<%.*%>|%\(?[\w()]+(%|\)s)|<[\w -]+>)$/;
const CONSTANT = /^(true|false|yes|no|on|off|null|none|nil|~|\*|[01])?$/i;
const NUMBER = /^[-+~^v]?\d{1,9}([.:-]\d{1,5}){0,3} ?([a-z]{1,2}|%)?$/i;
const COMMON_WORD =
  /^(dev|development|test|testing|staging|prod|production|local|localhost|debug|info|warn|error|utf-?8|auto|default|always|never)$/i;
const PATH = /^(\.{0,2}|~|\$\{?\w+\}?)\/[\w./@ *-]*$/;
const EMAIL = /^[\w.+-]{1,64}@([a-z\d-]+\.)+[a-z]{2,}$/;
const MAX_URL_LENGTH = 2000;
const URLS = /^[a-z][\w+.:-]{0,40}:\/\/\S*$|^(file|sqlite):\S*$/i;
/** Passwords that development set-ups ship with, and text that waits to be replaced. */
const PLACEHOLDER =
  /^(postgres|mysql|redis|root|admin|guest|user|pass|pwd|string|test\w{0,4}|dev|secret|password|token|x+|\*+|\.+|todo)$|^\$\{.*\}$|example|change.?(me|this)|your.|placeholder|dummy|redacted|a3s-masked/i;

export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value) || REFERENCE.test(value);

export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  return SECRET_WORD.test(words) && !SETTING_WORD.test(words) && !PUBLIC_NAME.test(words);
}

/** Whether text has a part that no one would choose as a word or a name. */
export const looksGenerated = (text: string): boolean =>
  /[\da-f]{8}(-[\da-f]{4}){3}/i.test(text) ||
  (text.match(/[A-Za-z\d]{12,}/g) ?? []).some(
    (run) => run.length > 30 || /\d[a-z]+\d|\d{12}/i.test(run) || /([a-z]{1,2}[A-Z]+){4}/.test(run),
  );

/**
 * The parts of an entry's value that are not plainly harmless, as places in the file. Where `isStrict`, as in
 * a file made for secrets, even a plain word is harmless only under a name that is known for a setting.
 */
export function doubtfulParts({ name, parent, value, start }: Entry, isStrict: boolean): Span[] {
  if (CONSTANT.test(value) || REFERENCE.test(value)) return [];
  const whole = [{ start, end: start + value.length }];
  if (isSecretName(name)) return PATH.test(value) && /\.\w{2,4}$/.test(value) ? [] : whole;
  if (value.length < MAX_URL_LENGTH && URLS.test(value))
    return credentialsInUrl(value).map((part) => ({ start: start + part.start, end: start + part.end }));
  const words = wordsOf(name);
  if (PUBLIC_NAME.test(words) && !SECRET_WORD.test(words.replace(/_(key|token)$/, ''))) return [];
  if (looksGenerated(value) || /(pass\w*|pwd|key|secret|token)\s*=/i.test(value)) return whole;
  if ([NUMBER, COMMON_WORD, PATH, EMAIL].some((pattern) => pattern.test(value))) return [];
  if (SETTING_WORD.test(words)) return /^[\p{L}\d\s_.,:/\\@*+=<>()'${}[\]"-]*$/u.test(value) ? [] : whole;
  const isGuarded = isStrict || OPAQUE_NAME.test(words) || parent.split('.').some(isSecretName);
  return !isGuarded && /^[\p{L}\s_.,:/*-]*$/u.test(value) ? [] : whole;
}

/** A password, a token in the user's place, a secret parameter, or the generated part of a webhook's path. */
function credentialsInUrl(url: string): Span[] {
  const pathStart = /^.*?:\/\/[^/?]*/.exec(url)?.[0].length ?? 0;
  const parts = (pattern: RegExp, isSecret: (match: RegExpExecArray) => boolean) =>
    [...url.matchAll(pattern)].filter(isSecret).map(groupSpan);
  return [
    ...parts(URL_PASSWORD, () => true),
    // A password with a slash in it that should have been escaped.
    ...parts(/:\/\/[^/:@]*:(?!\d+\/|\$)([^@]*\/[^@]*)(?=@)/g, () => true),
    ...parts(
      /:\/\/([^/:@]+)(?=(:[^/@]*)?@)/g,
      ({ 1: user = '', 2: password }) => looksGenerated(user) || (!password && user.length > 15),
    ),
    ...parts(/[?&;][\w.-]+=([^&;#]+)/g, ([all]) => isSecretName(all.split('=')[0] ?? '') || /^.(sig|code)=/.test(all)),
    ...parts(/[\w%+-]+/g, ({ 0: part, index }) => index > pathStart && looksGenerated(part)),
  ];
}
