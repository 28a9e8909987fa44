import { type Rgb, setBackground } from '../../text/bands.ts';

export const BACKGROUND_QUERY = '\x1b]11;?\x1b\\';

// biome-ignore lint/suspicious/noControlCharactersInRegex: they start and end the answer
const ANSWER = /\x1b\]11;([^\x07\x1b]*)(?:\x07|\x1b\\)/g;
const COLOUR = /^rgba?:(\w{1,4})\/(\w{1,4})\/(\w{1,4})/;

/** Notes the colour that the terminal reports. Gives what is left of `input` for the keyboard. */
export const withoutBackground = (input: string): string =>
  input.replace(ANSWER, (_, colour) => {
    const channels = COLOUR.exec(colour)?.slice(1);
    if (channels) setBackground(channels.map((hex) => (255 * parseInt(hex, 16)) / (16 ** hex.length - 1)) as Rgb);
    return '';
  });
