const ROMAN = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});
const HAN_DIGITS = '〇一二三四五六七八九';

function roman(number: number): string {
  const [letters, value] = ROMAN.find(([, each]) => each <= number) ?? [];
  return letters && value ? letters + roman(number - value) : '';
}

/** After z come aa and bb. */
const letter = (number: number): string => String.fromCharCode(65 + ((number - 1) % 26)).repeat(Math.ceil(number / 26));
const hanDigits = (number: number): string =>
  String(number).replace(/\d/g, (digit) => HAN_DIGITS[Number(digit)] as string);

function hanCounting(number: number): string {
  if (number < 10 || number > 99) return hanDigits(number);
  const [tens, ones] = [Math.floor(number / 10), number % 10];
  return `${tens > 1 ? hanDigits(tens) : ''}十${ones > 0 ? hanDigits(ones) : ''}`;
}

const SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };
const FORMATS = new Map<string, (number: number) => string | undefined>(
  Object.entries({
    decimal: String,
    decimalZero: (number: number) => String(number).padStart(2, '0'),
    decimalEnclosedCircle: (number: number) => (number <= 20 ? String.fromCharCode(0x245f + number) : String(number)),
    ordinal: (number: number) =>
      number + (SUFFIXES[new Intl.PluralRules('en', { type: 'ordinal' }).select(number)] ?? 'th'),
    upperLetter: letter,
    lowerLetter: (number: number) => letter(number).toLowerCase(),
    upperRoman: roman,
    lowerRoman: (number: number) => roman(number).toLowerCase(),
    chineseCounting: hanCounting,
    chineseCountingThousand: hanCounting,
    japaneseCounting: hanCounting,
    taiwaneseCountingThousand: hanCounting,
    ideographDigital: hanDigits,
    ideographTraditional: (number: number) => '甲乙丙丁戊己庚辛壬癸'[number - 1],
    none: () => '',
  }),
);

/** A list's number in one of Word's formats. One that is not known here is given in digits, with the format's name. */
export function numeral(number: number, format = 'decimal'): string {
  const write = FORMATS.get(format);
  if (!write) return `${number}(${format})`;
  return (number >= 1 && number < 4000) || format === 'none' ? (write(number) ?? String(number)) : String(number);
}

/** A bullet that means something, such as a ticked box, is kept. Most are letters of a symbol font. */
export const bulletSign = (character: string): string => (/^[\u2000-\u2bff]/.test(character) ? character : '•');
