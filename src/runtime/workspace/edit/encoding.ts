import { isUtf8 } from 'node:buffer';
import { encodeEscaped } from '../../base/fs/file-names.ts';

/**
 * A file's text, with the way back to its bytes. `encode(text)` gives exactly the bytes that were
 * decoded, so an edit to the text changes no other byte, even if the encoding was guessed wrong.
 */
export interface DecodedText {
  text: string;
  encoding: string;
  /** Gives `undefined` if some character of `text` cannot be written safely. */
  encode(text: string): Buffer | undefined;
  /** For a text that `encode` refused: the first character at fault, and why, as a sentence about the file. */
  explain(text: string): { character: string; reason: string };
}

interface Codec {
  name: string;
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
}

const BOM = '\ufeff';
const MULTIBYTE_OR_STRAY = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
const NON_ASCII = /[^\0-\x7f]/gu;
const SAMPLE_BYTES = 64 * 1024;
/** A guess with at least this share of the best one's confidence may be the right one. */
const PLAUSIBLE = 0.8;

/** The legacy encodings that source files are still found in: the detector's name for each, and the usual one. */
const LEGACY: Record<string, string> = {
  GB18030: 'GBK',
  CP932: 'Shift JIS',
  CP949: 'EUC-KR',
  Big5: 'Big5',
  'EUC-JP': 'EUC-JP',
  'KOI8-R': 'KOI8-R',
  'ISO-8859-2': 'ISO-8859-2',
  CP874: 'Windows-874',
  ...Object.fromEntries([0, 1, 2, 3, 4, 5, 6, 7].map((n) => [`Windows-125${n}`, `Windows-125${n}`])),
};

const builtIn = (name: string, encoding: BufferEncoding): Codec => ({
  name,
  decode: (bytes) => bytes.toString(encoding),
  encode: (text) => Buffer.from(text, encoding),
});

const UTF8 = builtIn('UTF-8', 'utf8');
const LATIN1 = builtIn('Latin-1', 'latin1');

/** UTF-8 in which each invalid byte travels as a lone surrogate, which no real text contains. */
const DAMAGED_UTF8: Codec = {
  name: 'UTF-8 with invalid bytes',
  decode: (bytes) =>
    bytes.toString('latin1').replace(MULTIBYTE_OR_STRAY, (sequence) => {
      const raw = Buffer.from(sequence, 'latin1');
      return isUtf8(raw) ? raw.toString() : String.fromCharCode(...[...raw].map((byte) => 0xdc00 + byte));
    }),
  encode: encodeEscaped,
};

/** Gives `undefined` for binary content. A byte order mark is left out of `text`, and put back by `encode`. */
export async function decodeText(bytes: Buffer): Promise<DecodedText | undefined> {
  const start = bytes.toString('hex', 0, 2);
  if (start === 'fffe' || start === 'feff')
    return decodeAs(await converter(start === 'fffe' ? 'UTF-16LE' : 'UTF-16BE'), bytes);
  if (bytes.subarray(0, 8192).includes(0)) return undefined;
  if (isUtf8(bytes)) return decodeAs(UTF8, bytes);

  // Lines of plain ASCII say nothing of the encoding, and would drown those that do.
  const lines = bytes.toString('latin1').split('\n');
  const sample = lines
    .filter((line) => /[\x80-\xff]/.test(line))
    .join('\n')
    .slice(0, SAMPLE_BYTES);
  const sequences = sample.match(MULTIBYTE_OR_STRAY) ?? [];
  const isMostlyUtf8 = sequences.filter((sequence) => sequence.length > 1).length * 2 > sequences.length;
  const guesses = isMostlyUtf8 ? [DAMAGED_UTF8] : await guessCodecs(sample);
  for (const codec of [...guesses, LATIN1]) {
    const decoded = decodeAs(codec, bytes, guesses);
    if (decoded) return decoded;
  }
  return undefined;
}

/** The plausible encodings, the likeliest first. */
async function guessCodecs(sample: string): Promise<Codec[]> {
  const { detectAll } = await import('jschardet');
  const guesses = detectAll(sample, { detectEncodings: Object.keys(LEGACY), minimumThreshold: 0 });
  const names = guesses
    .filter(({ confidence }) => confidence >= (guesses[0]?.confidence ?? 0) * PLAUSIBLE)
    .flatMap(({ encoding }) => LEGACY[encoding ?? ''] ?? []);
  // A few accents fit many code pages, and this one is by far the commonest.
  const isWestern = (name: string) => Number(name === 'Windows-1252');
  return Promise.all(names.sort((a, b) => isWestern(b) - isWestern(a)).map(converter));
}

/** Gives `undefined` if `codec` does not round-trip. New characters are written only if all of `plausible` agree on their bytes. */
function decodeAs(codec: Codec, bytes: Buffer, plausible: Codec[] = []): DecodedText | undefined {
  const whole = codec.decode(bytes);
  if (codec !== UTF8 && !codec.encode(whole).equals(bytes)) return undefined;
  const mark = whole.startsWith(BOM) ? BOM : '';
  const rivals = plausible.filter((each) => each !== codec);
  const known = new Set(rivals.length > 0 ? whole.match(NON_ASCII) : []);
  const rivalOn = (character: string) =>
    known.has(character) ? undefined : rivals.find((rival) => rival.decode(codec.encode(character)) !== character);
  // UTF-8 holds any well-formed text, which spares a large file another copy.
  const holds = (text: string, encoded = codec.encode(text)) =>
    codec === UTF8 ? text.isWellFormed() : codec === DAMAGED_UTF8 || codec.decode(encoded) === text;
  const charactersOf = (text: string) => [...new Set(text.match(NON_ASCII))];
  return {
    text: whole.slice(mark.length),
    encoding: codec.name,
    encode(text) {
      const encoded = codec.encode(mark + text);
      const isInDoubt = rivals.length > 0 && charactersOf(text).some(rivalOn);
      return !isInDoubt && holds(mark + text, encoded) ? encoded : undefined;
    },
    explain(text) {
      const character = charactersOf(text).find((each) => !holds(each) || rivalOn(each)) ?? '';
      const reason = holds(character)
        ? `may be ${codec.name} or ${rivalOn(character)?.name}, which differ on ${JSON.stringify(character)}`
        : `is read as ${codec.name}, which cannot hold ${JSON.stringify(character)}`;
      return { character, reason };
    },
  };
}

async function converter(name: string): Promise<Codec> {
  const { default: iconv } = await import('iconv-lite');
  return {
    name,
    decode: (bytes) => iconv.decode(bytes, name, { stripBOM: false }),
    encode: (text) => iconv.encode(text, name),
  };
}
