import { isUtf8 } from 'node:buffer';

/**
 * A file's text, with the way back to its bytes. `encode(text)` gives exactly the bytes that were
 * decoded, so an edit to the text changes no other byte, even if the encoding was guessed wrong.
 */
export interface DecodedText {
  text: string;
  encoding: string;
  /** Gives `undefined` if the encoding cannot hold some character of `text`. */
  encode(text: string): Buffer | undefined;
}

interface Codec {
  name: string;
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
}

const BOM = '\ufeff';
const MULTIBYTE_OR_STRAY = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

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
  encode: (text) =>
    Buffer.concat(
      text.split(ESCAPED_BYTE).map((part, n) => (n % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))),
    ),
};

/** Gives `undefined` for binary content. A byte order mark is left out of `text`, and put back by `encode`. */
export async function decodeText(bytes: Buffer): Promise<DecodedText | undefined> {
  for await (const codec of likelyCodecs(bytes)) {
    const whole = codec.decode(bytes);
    if (codec !== UTF8 && !codec.encode(whole).equals(bytes)) continue;
    const mark = whole.startsWith(BOM) ? BOM : '';
    return {
      text: whole.slice(mark.length),
      encoding: codec.name,
      encode(text) {
        const encoded = codec.encode(mark + text);
        return codec === DAMAGED_UTF8 || codec.decode(encoded) === mark + text ? encoded : undefined;
      },
    };
  }
  return undefined;
}

async function* likelyCodecs(bytes: Buffer): AsyncGenerator<Codec> {
  const start = bytes.toString('hex', 0, 2);
  if (start === 'fffe' || start === 'feff') return yield await converter(start === 'fffe' ? 'UTF-16LE' : 'UTF-16BE');
  if (bytes.subarray(0, 8192).includes(0)) return;
  if (isUtf8(bytes)) return yield UTF8;

  const sample = bytes.toString('latin1', 0, 1 << 20);
  const sequences = sample.match(MULTIBYTE_OR_STRAY) ?? [];
  const strays = sequences.filter((sequence) => sequence.length === 1).length;
  // Chinese text has its high bytes in pairs; in Western text they stand alone between letters.
  const count = (pattern: RegExp) => sample.match(pattern)?.length ?? 0;
  const paired = count(/[\x81-\xfe][\x80-\xfe]/g) * 2 > count(/[\x80-\xff]/g) * 0.6;
  if (paired && strays * 4 > sequences.length) yield await converter('GBK');
  if (strays * 2 <= sequences.length) yield DAMAGED_UTF8;
  yield await converter('Windows-1252');
  yield LATIN1;
}

async function converter(name: 'UTF-16LE' | 'UTF-16BE' | 'GBK' | 'Windows-1252'): Promise<Codec> {
  const { default: iconv } = await import('iconv-lite');
  return {
    name,
    decode: (bytes) => iconv.decode(bytes, name, { stripBOM: false }),
    encode: (text) => iconv.encode(text, name),
  };
}
