import { MAX_OPEN_LENGTH } from './open-length.ts';

/** What a secret looks like, wherever it stands. */

export interface Span {
  start: number;
  end: number;
}

const TOKEN_PREFIXES =
  'sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- AIza ya29. GOCSPX- npm_ hf_ pypi-AgE gsk_ xai- dop_v1_ shpat_ hvs. SG. dckr_pat_ AGE-SECRET-KEY- AKIA ASIA LTAI'.split(
    ' ',
  );
const PREFIX = TOKEN_PREFIXES.join('|').replaceAll('.', '\\.');
/** It starts a word, or follows an escaped line end or a colour. */
const TOKEN = new RegExp(
  String.raw`(?:${PREFIX})(?<=(?:^|\W|\\n|\[[\d;]{0,20}m)(?:${PREFIX}))([\w-]{16,}(?:\.[\w-]{20,})*)`,
  'g',
);
const KEY_HEADER = '-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----';
const MAX_KEY_LENGTH = 12_000;
const PRIVATE_KEY = new RegExp(String.raw`(${KEY_HEADER}\s*)((?:[^-]|-(?!----)){0,${MAX_KEY_LENGTH}})(-----END)?`, 'g');
const KEY_LINE = /[A-Za-z\d+/]{40,}=*/g;

export const spansOf = (text: string, pattern: RegExp, isWanted = (_: RegExpExecArray) => true): Span[] =>
  [...text.matchAll(pattern)].filter(isWanted).map(({ 0: all, index }) => ({ start: index, end: index + all.length }));

/** The span of a match's first group, with which the match ends. Without a group, that of the whole match. */
export const groupSpan = ({ 0: all, 1: group = all, index }: RegExpExecArray): Span => ({
  start: index + all.length - group.length,
  end: index + all.length,
});

/** The bodies of private keys. Code that only names the header has none. */
export function privateKeysIn(text: string): Span[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(({ 1: header = '', 2: body = '', 3: footer, index }) => {
    const start = index + header.length;
    const lines = spansOf(body, KEY_LINE).map((line) => ({ start: start + line.start, end: start + line.end }));
    return footer && lines.length > 0 ? [{ start, end: start + body.trimEnd().length }] : lines;
  });
}

/** A name such as `npm_config_store_dir` or `sk-learn-estimators` has no long run with a digit or both cases in it. */
const isTokenBody = (body: string): boolean =>
  !/x{6}/i.test(body) &&
  (body.match(/[A-Za-z\d]{12,}/g) ?? []).some(
    (run) => /\d|^[A-Z]{16}$/.test(run) || /([a-z][A-Z]+){3}|[A-Z]{4}.*[a-z]/.test(run),
  );

/** Private keys, and tokens that their issuers mark with a prefix. Next to nothing else looks like these. */
export const tokensIn = (text: string): Span[] => [
  ...privateKeysIn(text),
  ...spansOf(text, TOKEN, ([, body = '']) => isTokenBody(body)),
];

/** How many characters at the end of `text` may belong to a token or key whose rest is still to come. */
export function openTokenLength(text: string): number {
  const tail = text.slice(-MAX_KEY_LENGTH);
  const key = new RegExp(`${KEY_HEADER}(?![^]*-----END)|(?<!-)-{1,5}$|-----B[A-Z -]{0,60}$`).exec(tail);
  const word =
    tail
      .slice(-500)
      .split(/\[[\d;]*m|\\n|[^\w.-]/)
      .at(-1) ?? '';
  const isOpen = TOKEN_PREFIXES.some((prefix) => word.startsWith(prefix) || prefix.startsWith(word));
  return Math.max(key ? tail.length - key.index : 0, isOpen ? word.length : 0);
}

const NAME = 'pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[ _-]?key|密码|密钥|口令|令牌';
/** Not a variable, a placeholder, a path or a call. */
const VALUE = String.raw`(?![$<{\[/~]|process\.|os\.|env\b|[\w.]{1,80}\()[!#-&(-+\--~]`;

export const URL_PASSWORD = /(?<=:\/\/[^/\s:]{0,80}:)(?![$<{])[^/\s"']{1,200}(?=@)/g;

/** A URL that is itself the credential: a key in the user's place, as in Sentry's, or a webhook. */
export const SECRET_URL = /(?<=:\/\/)[\w-]{20,200}(?=@)|(?<=:\/\/\S{0,80}hook\S{0,80}\/)(?=[\w-]*[A-Z\d])[\w-]{20,}/g;

/** In each, the last group is the secret, or else the whole match. */
const BY_CONTEXT = [
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /\b(?:Bearer|Basic) (?=[\w.~+/-]{0,80}[\d=])([\w.~+/=-]{16,})/g,
  URL_PASSWORD,
  SECRET_URL,
  /(?:\bcurl\b.{0,200}? (?:-u ?|--user[ =])["']?[^\s:]{1,80}:|\b(?:mysql\w*|mariadb)\b.{0,200}? -p|\bsshpass -p ?| --password )["']?([^\s"'$<{-][^\s"';]{3,})/g,
  /[A-Z]_(?:KEY|PASS|PWD|PAT) ?[=:] ?["']?(?=[\w+/-]{0,80}\d)([\w+/=-]{8,})/g,
  // After a name: in prose only what no word looks like, and in an assignment anything.
  new RegExp(
    String.raw`(?:${NAME})["']?(?: (?:for|of|to) [\w -]{1,40}?)?(?: is:? | ?[:：是为,] ?)["'\`]?(?=${VALUE}{0,80}[\d!@#%^&*])(?=${VALUE}{0,80}[a-z]|\d{6})((?:${VALUE})(?:${VALUE}|/){5,})`,
    'gi',
  ),
  new RegExp(
    String.raw`(?:${NAME})(?:=["']?|["']? ?(?:=>|[:=]) ?["']| = (?=\S{0,80}\d))((?:${VALUE})(?:${VALUE}|/){5,})`,
    'gi',
  ),
  new RegExp(`(?:pass(?:word|wd|phrase):|密码[:：是为]) ?(?!string|boolean)(${VALUE}{6,})`, 'gi'),
];

/** A quick test: text without any of these holds nothing that is known for a secret. */
export const CUE = new RegExp(
  `pass|pwd|secret|token|key|auth|credential|bearer|hook|eyJ|密码|密钥|口令|令牌|://[^/\\s]*@|\\b(?:${PREFIX})`,
  'i',
);

/** What the words before it call a secret. This is a guess. */
export const namedSecretsIn = (text: string): Span[] =>
  BY_CONTEXT.flatMap((pattern) => [...text.matchAll(pattern)].map(groupSpan));

/** Random text changes between cases and digits far more often than a name does. A hash has one case. */
const isRandom = (word: string): boolean =>
  [/\d/, /[a-z]/, /[A-Z]/].every((kind) => kind.test(word)) &&
  (word.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 0) > word.length * 0.4;

export const randomWordsIn = (text: string): Span[] => spansOf(text, /[A-Za-z\d+_-]{32,}/g, ([word]) => isRandom(word));

/** In order, with those that overlap joined. */
export function mergeSpans<T extends Span>(spans: T[]): T[] {
  const merged: T[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push({ ...span });
  }
  return merged;
}

export function replaceSpans<T extends Span>(text: string, spans: T[], replacement: (span: T) => string): string {
  let result = '';
  let at = 0;
  for (const span of mergeSpans(spans)) {
    result += text.slice(at, span.start) + replacement(span);
    at = span.end;
  }
  return result + text.slice(at);
}

/** All that any of the patterns takes for a secret. */
export const suspectsIn = (text: string): Span[] => [
  ...spansOf(text, PRIVATE_KEY),
  ...spansOf(text, TOKEN, ([, body = '']) => /\d|^[A-Z]+$/.test(body)),
  ...tokensIn(text),
  ...namedSecretsIn(text),
  ...randomWordsIn(text),
];

/** A secret as programs print it: plain, in JSON, in a URL or taken from one, in Base64, and line by line. */
export function encodedForms(value: string): string[] {
  const decoded = value.replace(/%([0-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const lines = value.split(/\r?\n|\\n/).filter((line) => line.length >= 16 && !line.startsWith('-----'));
  const base64 = Buffer.from(value).toString('base64');
  const forms = [value, decoded, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed()), base64];
  return [
    ...forms.filter((form) => form.length <= MAX_OPEN_LENGTH),
    ...lines.map((line) => line.slice(0, MAX_OPEN_LENGTH)),
  ];
}
