import { basename, dirname, parse } from 'node:path';
import { digestOf } from '../../base/fs/bytes.ts';
import {
  mergeSpans,
  namedSecretsIn,
  randomWordsIn,
  replaceSpans,
  type Span,
  spansOf,
  tokensIn,
} from '../../base/secret-patterns.ts';
import { type Entry, entriesOf, formatOf } from './settings.ts';
import { doubtfulParts, isPlaceholder, isSecretName, looksGenerated } from './values.ts';

/** A mask is one word in every format, and in a URL. */
export const MASK = /a3s-masked-[\da-f]{6}/g;

export interface MaskedValue extends Span {
  name: string;
  value: string;
  /** What stands in its place. It comes from the name, so it tells nothing of the value and outlasts edits. */
  mask: string;
  /** It is known for a secret, and not just unknown to be harmless. */
  isSecret: boolean;
}

export const maskFor = (label: string): string => `a3s-masked-${digestOf(label).slice(0, 6)}`;

/** The values that a file's masked form leaves out, in order. `path` tells the format. */
export function valuesToMask(path: string, text: string): MaskedValue[] {
  const format = formatOf(path);
  const isStrict = format === 'dotenv' || /secret|credential/i.test(basename(path));
  const entries = loneSecretIn(path, text) ?? entriesOf(text, format).map(withInnerName);
  const inEntries = entries.flatMap((entry) =>
    doubtfulParts(entry, isStrict).map((span) => {
      const value = text.slice(span.start, span.end);
      const isUrlPassword = value !== entry.value && text[span.end] === '@';
      const isNamed = isSecretName(entry.name) && isCredible(entry.name, value);
      const isSecret = isUrlPassword || isNamed || (/hook/i.test(entry.name + entry.value) && value !== entry.value);
      return {
        ...span,
        name: entry.name,
        parent: entry.parent,
        isBare: entry.isBare,
        isSecret: isSecret && !isPlaceholder(value),
      };
    }),
  );

  // Comments and prose have no entries, so there the patterns decide.
  const written = entries.map(({ start, value }) => ({ start, end: start + value.length }));
  const rest = replaceSpans(text, written, ({ start, end }) => '\n'.repeat(end - start));
  const unnamed = { name: '', parent: '', isBare: false };
  const loose = (spans: Span[], isSecret: (value: string) => boolean) =>
    spans.map((span) => ({ ...span, ...unnamed, isSecret: isSecret(text.slice(span.start, span.end)) }));
  const certain = [
    ...loose(tokensIn(text), () => true),
    ...loose(spansOf(text, CONNECTION_SECRET), (value) => !isPlaceholder(value)),
    ...loose(spansOf(text, GIT_HEADER), () => true),
  ];
  const guessed = [
    ...loose(
      namedSecretsIn(rest),
      (value) => /\d/.test(value) && /[a-z]/i.test(value) && value.length >= 7 && !isPlaceholder(value),
    ),
    ...loose(format === 'text' ? [] : randomWordsIn(rest), () => false),
  ];
  const all = [...inEntries, ...certain, ...guessed];
  const secretStarts = all
    .filter(({ isSecret }) => isSecret)
    .map(({ start }) => start)
    .sort((a, b) => b - a);
  const counts = new Map<string, number>();
  return mergeSpans(all).map(({ start, end, name, parent, isBare }) => {
    const label = `${basename(path)} ${parent} ${name}`;
    counts.set(label, (counts.get(label) ?? 0) + 1);
    const mask = maskFor(`${label} ${counts.get(label)}`);
    const value = text.slice(start, end);
    let isSecret = false;
    for (; (secretStarts.at(-1) ?? end) < end; secretStarts.pop()) isSecret = true;
    return { start, end, name, value, mask: isBare ? `"${mask}"` : mask, isSecret };
  });
}

/** Compose files and CI settings list variables as `- NAME=value`. */
function withInnerName(entry: Entry): Entry {
  const [lead = '', name = ''] = /^([A-Z][A-Z\d_]*)=(?=[^=])/.exec(entry.value) ?? [];
  if (!isSecretName(name) || isSecretName(entry.name)) return entry;
  return { ...entry, name, value: entry.value.slice(lead.length), start: entry.start + lead.length };
}

/** A file that is one word, which only its name or its folder calls a secret: `db_password.txt`, `secrets/db`. */
export function loneSecretIn(path: string, text: string): Entry[] | undefined {
  const value = /^\uFEFF?([^\s=:#{["<]{6,4096}={0,2})\s*$/.exec(text)?.[1];
  if (!value || !(isSecretName(parse(path).name) || /^\.?secrets$/.test(basename(dirname(path))))) return undefined;
  return [{ name: 'secret', parent: '', value, start: text.indexOf(value), isBare: false }];
}

/** As in `Server=db;Password=…;`. */
const CONNECTION_SECRET = /(?<=\w;\s?(?:Password|Pwd|AccountKey|SharedAccessKey)=)[^;"'<\s]+/gi;

/** Git's `http.extraHeader`, in which CI systems keep their token. */
const GIT_HEADER = /(?<=extraheader ?= ?"?)[\w-]*(?:authorization|token|key): [^\r\n"$]+(?=["\r\n]|$)/gi;

/** A label such as `"password": "Enter your password"` or `key: name` makes no file secret. */
function isCredible(name: string, value: string): boolean {
  if (
    value.length < 4 ||
    /\s|[^ -~]|^[~^<>=]*\d+\.[\dx]|^\.{0,2}\//.test(value) ||
    /^(password|passwort|token|secret)s?:?$/i.test(value)
  )
    return false;
  if (/pass(word|wd|phrase)?$|pwd$|secret$/i.test(name)) return true;
  return /(token|(api|access|secret|private).?key)$/i.test(name) ? !/^[a-z]{1,8}$/.test(value) : looksGenerated(value);
}

export const applyMasks = (text: string, values: MaskedValue[]): string =>
  replaceSpans(text, values, ({ mask }) => mask);

/**
 * A tool's own settings, such as `~/.npmrc`, with their credentials left out and all else kept: a registry
 * that serves anyone still refuses a false token.
 */
export function withoutCredentials(path: string, text: string): string {
  const secret = valuesToMask(path, text).filter(
    ({ name, end, isSecret }) => isSecret || isSecretName(name) || text[end] === '@',
  );
  const masked = applyMasks(text, secret).replace(new RegExp(`(?<=://)[^/\\s@]*${MASK.source}[^/\\s@]*@`, 'g'), '');
  const format = formatOf(path);
  if (format === 'xml') return masked.replace(new RegExp(`<(\\w+)>\\s*${MASK.source}\\s*</\\1>`, 'g'), '');
  if (format === 'json') return masked.replace(MASK, '');
  // A line that is one whole entry can go without harm to those around it.
  const line = new RegExp(`^[^\\s=[{,][^=[{,]*[=:]\\s*["']?${MASK.source}["']?\\s*(#.*)?$`);
  return masked
    .split(/(?<=\n)/)
    .filter((each) => !line.test(each.trim()))
    .join('');
}
