// Which fields of a CSV file are numbers, and how each was written.

const MAX_DIGITS = 15;

function patternFor(point: string, groups: string): RegExp {
  const whole = `0|[1-9]\\d*|[1-9]\\d{0,2}(?:[${groups}'’ \\u00a0\\u202f]\\d{3})+|[1-9]\\d?(?:[${groups}]\\d\\d)+[${groups}]\\d{3}`;
  return new RegExp(
    `^([-−]?)(\\p{Sc}\\s?)?(-?)(${whole})(?:[${point}](\\d+))?([eE][-+]\\d{1,3})?(\\s?[%\\p{Sc}])?$`,
    'u',
  );
}
const NOTATIONS = { point: patternFor('.', ','), comma: patternFor(',', '.') };
type Notation = keyof typeof NOTATIONS;

export interface ParsedNumber {
  value: number;
  /** Shows it as it was written, where the general format would not. */
  numberFormat?: string;
}

/** Accounts write a negative amount as `(5.00)` or `5.00-`. `(1)` may as well number a list. */
const withLeadingSign = (text: string): string => text.replace(/^\((.*[.,].*)\)$|^(.*[.,].*)-$/, '-$1$2');

function numberIn(field: string, notation: Notation): ParsedNumber | undefined {
  const [, sign, before = '', innerSign, whole, fraction = '', exponent = '', after = ''] =
    NOTATIONS[notation].exec(withLeadingSign(field.trim())) ?? [];
  if (!whole) return undefined;
  const digits = whole.replace(/\D/g, '');
  const isPercent = after.endsWith('%');
  const value = Number(
    `${sign || innerSign ? '-' : ''}${digits}.${fraction}0e${Number(exponent.slice(1)) - (isPercent ? 2 : 0)}`,
  );
  // Programs print up to 17 digits of a fraction, which lose nothing. More digits than that are an identifier.
  if (digits.length > MAX_DIGITS || !Number.isFinite(value) || (digits + fraction).replace(/^0+|0+$/g, '').length > 17)
    return undefined;
  const isPlain = exponent || !(before || after || digits !== whole || fraction.endsWith('0') || digits.length > 11);
  const shape = `${digits === whole ? '0' : '#,##0'}${fraction && `.${'0'.repeat(fraction.length)}`}`;
  return {
    value,
    numberFormat: isPlain ? undefined : `${before && `"${before}"`}${shape}${isPercent ? '%' : after && `"${after}"`}`,
  };
}

/** The notation that some field can only be read in, unless another field needs the other. */
function notationOf(fields: Iterable<string>): Notation | undefined {
  const needed = new Set<Notation>();
  for (const field of fields) {
    const asPoint = /[.,]/.test(field) && !!numberIn(field, 'point');
    if (/[.,]/.test(field) && asPoint !== !!numberIn(field, 'comma')) needed.add(asPoint ? 'point' : 'comma');
  }
  return needed.size === 1 ? [...needed][0] : undefined;
}

/** A reader for each column. One that holds a code such as `007` is all text, so that its values still match each other. */
export function numbersIn(rows: string[][], width: number, delimiter: string) {
  const fields = Array.from({ length: width }, (): string[] => []);
  for (const row of rows) for (const [column, field] of row.entries()) fields[column]?.push(field);
  const notations = fields.map(notationOf);
  const [usual = delimiter === ',' ? 'point' : undefined, rival] = new Set(notations.filter(Boolean));
  const doubtful: { column: number; text: string }[] = [];
  const columns = fields.map((own, column) => {
    if (own.some((field) => /^\s*(0\d+|\d{16,})\s*$/.test(field))) return undefined;
    const notation = notations[column] ?? (rival ? undefined : usual);
    if (notation) return (field: string) => numberIn(field, notation);
    const readings = (field: string) => (['point', 'comma'] as const).flatMap((each) => numberIn(field, each) ?? []);
    const isDoubtful = (field: string) => new Set(readings(field).map(({ value }) => value)).size > 1;
    const text = own.find(isDoubtful);
    if (text) doubtful.push({ column, text });
    return (field: string) => (isDoubtful(field) ? undefined : readings(field)[0]);
  });
  return { columns, doubtful };
}
