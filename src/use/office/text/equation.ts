// Office Math as TeX, which models read well. Symbols stay the Unicode characters that they are stored as.
import type { Element } from '../package/xml.ts';
import { attributeOf, isOn, settingOf } from './elements.ts';

const ACCENTS: Record<string, string> = {
  '\u0300': 'grave',
  '\u0301': 'acute',
  '\u0302': 'hat',
  '\u0303': 'tilde',
  '\u0304': 'bar',
  '\u0305': 'bar',
  '\u0307': 'dot',
  '\u0308': 'ddot',
  '\u20d7': 'vec',
};
const ALPHABETS: Record<string, string> = { 'double-struck': 'mathbb', script: 'mathcal', fraktur: 'mathfrak' };

const escaped = (text: string): string => text.replace(/[{}]/g, '\\$&');
const grouped = (tex: string): string => ([...tex].length === 1 ? tex : `{${tex}}`);

export function texOf(element: Element | undefined): string {
  if (!element || /Pr$|^del$|^moveFrom$/.test(element.local)) return '';
  const properties = element.child(`${element.local}Pr`);
  const option = (name: string, usual = ''): string => settingOf(properties, name) ?? usual;
  const part = (name: string): string => texOf(element.child(name));
  const each = (name: string, separator: string): string => element.children(name).map(texOf).join(separator);
  const script = (sign: string, name: string): string => (part(name) ? sign + grouped(part(name)) : '');
  const scripts = (): string => script('_', 'sub') + script('^', 'sup');
  const contents = (): string => element.children().map(texOf).join('');
  switch (element.local) {
    case 't':
      return escaped(element.text);
    case 'r':
      return ALPHABETS[option('scr')] ? `\\${ALPHABETS[option('scr')]}{${contents()}}` : contents();
    case 'sym':
      return String.fromCharCode(Number.parseInt(attributeOf(element, 'char') ?? 'fffd', 16));
    case 'f':
      return option('type') === 'noBar'
        ? `{${part('num')} \\atop ${part('den')}}`
        : `\\frac{${part('num')}}{${part('den')}}`;
    case 'sSub':
    case 'sSup':
    case 'sSubSup':
      return (element.child('e')?.child('d') ? part('e') : grouped(part('e'))) + scripts();
    case 'sPre':
      return `{}${scripts()}${part('e')}`;
    case 'rad':
      return `\\sqrt${part('deg') && `[${part('deg')}]`}{${part('e')}}`;
    case 'nary':
      return `${option('chr', '∫')}${scripts()}{${part('e')}}`;
    case 'd':
      return escaped(option('begChr', '(')) + each('e', option('sepChr', '|')) + escaped(option('endChr', ')'));
    case 'func':
      return `${part('fName')}{${part('e')}}`;
    case 'limLow':
    case 'limUpp':
      return part('e') + script(element.local === 'limLow' ? '_' : '^', 'lim');
    case 'acc':
      return `\\${ACCENTS[option('chr', '\u0302')] ?? `overset{${option('chr')}}`}{${part('e')}}`;
    case 'bar':
      return `\\${option('pos') === 'top' ? 'over' : 'under'}line{${part('e')}}`;
    case 'groupChr':
      return `\\${option('pos') === 'top' ? 'over' : 'under'}set{${option('chr', '⏟')}}{${part('e')}}`;
    case 'phant':
      return properties?.child('show') && !isOn(properties.child('show')) ? '' : contents();
    // A slide wraps its equation in an element of the same name as a matrix.
    case 'm':
      return element.child('mr') ? `\\begin{matrix}${each('mr', ' \\\\ ')}\\end{matrix}` : contents();
    case 'mr':
      return each('e', ' & ');
    case 'eqArr':
      return each('e', ' \\\\ ');
    case 'oMathPara':
      return element.all('oMath', ['oMath', 'del']).map(texOf).join(' \\\\ ');
    default:
      return contents();
  }
}
