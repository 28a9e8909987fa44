import { type Rgb, setBackground } from '../../text/bands.ts';

const QUERY = '\x1b]11;?\x1b\\';
const COLOUR = /^11;rgba?:(\w{1,4})\/(\w{1,4})\/(\w{1,4})/;
/** How soon the rest of an answer follows its start. After that, the start was Alt+] from the keyboard. */
const ANSWER_MS = 200;

let isAsked = false;
let answer: { text: string; at: number } | undefined;

/** Gives what to write, the first time. The answer comes as input. */
export function backgroundQuery(): string {
  if (isAsked || process.env.TERM === 'linux') return '';
  isAsked = true;
  return QUERY;
}

/** Ink reports the answer as Alt+], text and Alt+\ or a bell. Gives what is left of `input` for the keyboard, if anything. */
export function withoutAnswer(input: string, { meta, ctrl }: { meta: boolean; ctrl: boolean }): string | undefined {
  if (meta && input === ']') {
    answer = { text: '', at: Date.now() };
    return undefined;
  }
  if (!answer || (!answer.text.startsWith('11;') && Date.now() - answer.at > ANSWER_MS) || (meta && input !== '\\')) {
    answer = undefined;
    return input;
  }
  const [part = '', typed] = meta || ctrl ? ['', ''] : input.split('\x07');
  answer.text += part;
  if (typed === undefined && answer.text.length < 30) return undefined;
  const channels = COLOUR.exec(answer.text)?.slice(1);
  answer = undefined;
  if (channels) setBackground(channels.map((hex) => (255 * parseInt(hex, 16)) / (16 ** hex.length - 1)) as Rgb);
  return typed || undefined;
}
