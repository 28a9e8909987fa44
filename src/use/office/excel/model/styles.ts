import { getFormatFromId, isDateFormat } from 'numfmt';
import { attempt } from '../../../../runtime/base/errors.ts';
import type { Format } from '../../core/editor.ts';
import { corrupt } from '../../core/errors.ts';
import { nextId, type Package, SCHEMAS } from '../../package/package.ts';
import { type Element, escapeXml, isOn, parseXml } from '../../package/xml.ts';

export const NAMESPACE = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const XF = 'numFmtId="0" fontId="0" fillId="0" borderId="0"';
const PLAIN = `<styleSheet ${NAMESPACE}><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf ${XF}/></cellStyleXfs><cellXfs count="1"><xf ${XF} xfId="0"/></cellXfs></styleSheet>`;
const BUILT_IN_DATES = /^(1[4-9]|2[0-27-9]|3[0-6]|45|47|5[0-8])$/;

interface Look {
  numberFormat: string;
  isDate: boolean;
  isStruck: boolean;
}

/** Cell styles are shared, so a change adds a new one and alters none. */
export class Styles {
  readonly #parts: Package;
  readonly #looks = new Map<number, Look>();

  constructor(parts: Package) {
    this.#parts = parts;
  }

  get #existing(): string | undefined {
    return this.#parts.related(this.#parts.main, 'styles')[0]?.part;
  }

  numberFormat(style: number): string {
    return this.#look(style).numberFormat;
  }

  isDate(style: number): boolean {
    return this.#look(style).isDate;
  }

  isStruck(style: number): boolean {
    return this.#look(style).isStruck;
  }

  #look(style: number): Look {
    const known = this.#looks.get(style);
    if (known) return known;
    const root = this.#existing ? this.#parts.xml(this.#existing) : undefined;
    const format = root?.child('cellXfs')?.children()[style];
    const id = format?.get('numFmtId') ?? '0';
    const code = root
      ?.child('numFmts')
      ?.children()
      .find((each) => each.get('numFmtId') === id)
      ?.get('formatCode');
    const strike = root?.child('fonts')?.children()[Number(format?.get('fontId'))]?.child('strike');
    const look = {
      numberFormat: code ?? (attempt(() => getFormatFromId(Number(id))) || 'General'),
      isDate:
        code === undefined
          ? BUILT_IN_DATES.test(id)
          : !/\[(h+|m+|s+)\]/i.test(code) && !!attempt(() => isDateFormat(code)),
      isStruck: !!strike && isOn(strike.get('val') ?? '1'),
    };
    this.#looks.set(style, look);
    return look;
  }

  /** The index of a style like `style` but for these changes. */
  derive(style: number, { bold, italic, numberFormat }: Omit<Format, 'op' | 'node'>): number {
    const parts = this.#parts;
    const root = parts.xml(
      this.#existing ?? parts.add(parts.main, 'styles', 'xl/styles.xml', 'spreadsheetml.styles', PLAIN).part,
    );
    const format = copyOf(root.need('cellXfs'), style);
    if (bold !== undefined || italic !== undefined) {
      const font = copyOf(root.need('fonts'), Number(format.get('fontId') ?? 0));
      for (const [flag, on] of Object.entries({ i: italic, b: bold })) {
        if (on !== undefined) font.child(flag)?.remove();
        if (on)
          font.insert(
            `<${font.prefix}${flag}/>`,
            font.children().find(({ local }) => local !== 'b'),
          );
      }
      format.set('fontId', indexIn(root.need('fonts'), font.outer));
      format.set('applyFont', 1);
    }
    if (numberFormat === 'General') format.set('numFmtId', 0);
    else if (numberFormat) {
      const list = root.ensure('numFmts', ['fonts']);
      const known = list.children().find((each) => each.get('formatCode') === numberFormat);
      const id = known?.get('numFmtId') ?? nextId(root.all('numFmt'), 'numFmtId', 163);
      if (!known) indexIn(list, `<${list.prefix}numFmt numFmtId="${id}" formatCode="${escapeXml(numberFormat)}"/>`);
      format.set('numFmtId', id);
      format.set('applyNumberFormat', 1);
    }
    return indexIn(root.need('cellXfs'), format.outer);
  }
}

function copyOf(list: Element, index: number): Element {
  const original = list.children()[index];
  if (!original) throw corrupt('a cell has a style that is not defined');
  return parseXml(original.outer);
}

function indexIn(list: Element, markup: string): number {
  const index = list.children().findIndex(({ outer }) => outer === markup);
  if (index >= 0) return index;
  list.insert(markup);
  list.set('count', list.children().length);
  return list.children().length - 1;
}
