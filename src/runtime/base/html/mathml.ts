import { oneLine } from '../strings.ts';
import type { Attributes } from './handler.ts';

export interface MathElement {
  name: string;
  attributes: Attributes;
  /** As TeX: its elements, and its runs of text. */
  children: string[];
}

const ACCENTS: Record<string, string> = {
  '^': 'hat',
  ˆ: 'hat',
  '¯': 'bar',
  '‾': 'overline',
  '―': 'overline',
  '→': 'vec',
  '\u20d7': 'vec',
  '~': 'tilde',
  '˜': 'tilde',
  '˙': 'dot',
  '¨': 'ddot',
};
const FONTS: Record<string, string> = {
  bold: 'mathbf',
  'double-struck': 'mathbb',
  script: 'mathcal',
  fraktur: 'mathfrak',
};

const group = (tex = '') => (tex.length === 1 ? tex : `{${tex}}`);

/** Invisible operators, such as "times", are left out. */
export const escapeTex = (text: string): string =>
  oneLine(text.replace(/[\u2061-\u2064]/g, '')).replace(/[{}$%#&_]/g, '\\$&');

/** One element of presentation MathML as TeX. Symbols stay Unicode. */
export function mathmlToTex({ name, attributes, children }: MathElement): string {
  const [first = '', second = '', third] = children;
  const all = children.join('');
  switch (name) {
    case 'mi': {
      const font = FONTS[attributes.mathvariant ?? ''] ?? (/^[a-z]{2,}$/i.test(all) && 'mathrm');
      return typeof font === 'string' ? `\\${font}{${all}}` : all;
    }
    case 'mtext':
      return all && `\\text{${all}}`;
    case 'mfrac':
      return /^0[a-z]*$/.test(attributes.linethickness ?? '')
        ? `{${first} \\atop ${second}}`
        : `\\frac{${first}}{${second}}`;
    case 'msqrt':
      return `\\sqrt{${all}}`;
    case 'mroot':
      return `\\sqrt[${second}]{${first}}`;
    case 'msub':
    case 'munder':
      return `${group(first)}_${group(second)}`;
    case 'mover':
      return Object.hasOwn(ACCENTS, second) ? `\\${ACCENTS[second]}{${first}}` : `\\overset{${second}}{${first}}`;
    case 'msup':
      return `${group(first)}^${group(second)}`;
    case 'msubsup':
    case 'munderover':
      return `${group(first)}_${group(second)}^${group(third)}`;
    case 'mfenced':
      return `${attributes.open ?? '('}${children.join(',')}${attributes.close ?? ')'}`;
    case 'mtable':
      return `\\begin{matrix}${children.join(' \\\\ ')}\\end{matrix}`;
    case 'mtr':
    case 'mlabeledtr':
      return children.join(' & ');
    case 'mspace':
      return ' ';
    case 'mphantom':
    case 'annotation':
    case 'annotation-xml':
      return '';
    default:
      return all;
  }
}
