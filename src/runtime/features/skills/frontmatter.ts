export type Fields = Record<string, unknown>;

export class FrontmatterError extends Error {
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

const MAX_HEADER_LENGTH = 64 * 1024;
const FIELD = /^([\w-]+):\s+(\S.*)$/;
/** Claude Code's own docs write hints such as `[pr] [priority]`, which are not YAML. */
const PROSE = new Set(['description', 'argument-hint', 'when_to_use']);

const folded = (key: string): string => key.replace(/[-_]/g, '').toLowerCase();
/** Agents differ in how they spell a field, and people mix them up. A limit must not be lost to that. */
const SPELLINGS = new Map(
  `name description prompt tags model argument-hint tools allowedTools disallowedTools maxTurns maxSteps permissionMode
  user-invocable disable-model-invocation`
    .split(/\s+/)
    .map((key) => [folded(key), key]),
);
const fieldsOf = (pairs: (readonly [string, unknown])[]): Fields =>
  Object.fromEntries(pairs.map(([key, value]) => [SPELLINGS.get(folded(key)) ?? key, value]));

const isPlain = (key: string, value: string): boolean =>
  PROSE.has(key) ? !/^(["']|[>|][+\d-]*\s*$)/.test(value) : !/^["'>|[{#]|\s#/.test(value);

/** Parts a Markdown file into its header, which starts on line 2, and its body. */
export function splitFrontmatter(file: string): { header?: string; body: string } {
  // Empty lines come along with a paste. They stay in the header, so that its lines keep their numbers.
  const [lead = ''] = /^\s+(?=---[ \t]*[\r\n]+[\w-]+:)/.exec(file) ?? [];
  const text = file.slice(lead.length);
  if (!/^---[ \t]*[\r\n]/.test(text)) return { body: text };
  const [whole, header] = /^---[ \t]*(?:\r\n?|\n)([\s\S]*?)(?<=[\r\n])---[ \t]*(?=[\r\n]|$)/.exec(text) ?? [];
  if (!whole) throw new FrontmatterError(1, 'the frontmatter has no closing ---');
  return { header: `${lead.replace(/[^\r\n]/g, '')}${header}`.trimEnd(), body: text.slice(whole.length) };
}

/** Reads YAML, and the near-YAML that other agents accept. Most headers are plain lines, and need no parser. */
export async function readFields(header: string, firstLine: number): Promise<Fields> {
  if (header.length > MAX_HEADER_LENGTH) throw new FrontmatterError(firstLine, 'the frontmatter is over 64 KiB');
  const lines = header.split(/\r\n?|\n/);
  const plain = lines.map((line) => {
    const [, key, value] = FIELD.exec(line) ?? [];
    return key && value && isPlain(key, value) ? ([key, value.trim()] as const) : undefined;
  });
  if (lines.every((line, n) => plain[n] || !line.trim())) return fieldsOf(plain.filter((pair) => !!pair));

  const { parseDocument } = (await import('yaml')).default;
  const parse = (text: string) => parseDocument(text, { uniqueKeys: false, schema: 'failsafe', logLevel: 'error' });
  const quoted = lines.map((line, n) => (plain[n] ? `${plain[n][0]}: ${JSON.stringify(plain[n][1])}` : line));
  const lenient = parse(quoted.join('\n'));
  // Quoting spoils a value that goes on over several lines.
  const document = lenient.errors.length > 0 ? parse(lines.join('\n')) : lenient;
  const [error] = document.errors.length > 0 ? lenient.errors : [];
  if (error) {
    const line = Math.min(error.linePos?.[0].line ?? 1, lines.length);
    throw new FrontmatterError(firstLine + line - 1, error.message.replace(/ at line \d+.*/s, ''));
  }
  const fields = document.toJS() ?? {};
  if (typeof fields === 'object' && !Array.isArray(fields)) return fieldsOf(Object.entries(fields));
  throw new FrontmatterError(firstLine, 'the frontmatter must be lines of "key: value"');
}

/** The first of these fields that holds text, on one line. */
export function textOf(fields: Fields, ...keys: string[]): string | undefined {
  const value = keys.map((key) => fields[key]).find((each) => typeof each === 'string' && each.trim());
  return (value as string | undefined)?.replace(/[\s\p{Cc}]{2,}|\p{Cc}/gu, ' ').trim();
}

/** A yes or a no, in any of YAML's spellings. */
export function flagOf(fields: Fields, key: string): boolean | undefined {
  const word = textOf(fields, key) ?? '';
  return /^(true|yes|on|1)\b/i.test(word) ? true : /^(false|no|off|0)\b/i.test(word) ? false : undefined;
}
