// The list of sheets, and all that refers to a sheet by its name or position.
import { escapeRegExp } from '../../../../runtime/base/strings.ts';
import { invalid, notFound } from '../../core/errors.ts';
import { nextId, type Package, RELATIONS } from '../../package/package.ts';
import { type Element, escapeXml } from '../../package/xml.ts';
import { mapTokens, sameName, withSheetRenamed } from './references.ts';
import { NAMESPACE } from './styles.ts';

const FORMULAS = ['f', 'formula', 'formula1', 'formula2', 'definedName', 'calculatedColumnFormula', 'totalsRowFormula'];
const IN_ATTRIBUTES: Record<string, string[]> = {
  hyperlink: ['location'],
  cfvo: ['val'],
  formControlPr: ['fmlaLink', 'fmlaRange'],
};

export const tabsOf = (parts: Package): Element[] => parts.xml(parts.main).need('sheets').children('sheet');
export const nameOf = (tab: Element): string => tab.get('name') ?? '';

export function tabNamed(parts: Package, name: string): Element {
  const tab = tabsOf(parts).find((each) => sameName(nameOf(each), name));
  if (!tab) throw notFound(`/${name}`, `The sheets are: ${tabsOf(parts).map(nameOf).join(', ')}.`);
  return tab;
}

function checkName(parts: Package, name: string, own?: Element): void {
  if (!/^(?!')[^\\/?*:[\]\p{Cc}]{1,31}(?<!')$/u.test(name) || name.length > 31)
    throw invalid(
      `${JSON.stringify(name)} cannot name a sheet.`,
      'Use 1 to 31 characters, and none of \\ / ? * : [ ].',
    );
  if (tabsOf(parts).some((tab) => tab !== own && sameName(nameOf(tab), name)))
    throw invalid(`There is already a sheet named ${name}.`);
}

export function createWorkbook(parts: Package, contentType: string): void {
  parts.add('', 'officeDocument', 'xl/workbook.xml', contentType, `<workbook ${NAMESPACE}><sheets/></workbook>`);
  addSheet(parts, 'Sheet1');
}

export function addSheet(parts: Package, name: string): void {
  checkName(parts, name);
  const xml = `<worksheet ${NAMESPACE}><dimension ref="A1"/><sheetData/></worksheet>`;
  const { id } = parts.add(parts.main, 'worksheet', 'xl/worksheets/sheet#.xml', 'spreadsheetml.worksheet', xml);
  const list = parts.xml(parts.main).need('sheets');
  const number = nextId(tabsOf(parts), 'sheetId');
  list.insert(
    `<${list.prefix}sheet xmlns:r="${RELATIONS}" name="${escapeXml(name)}" sheetId="${number}" r:id="${id}"/>`,
  );
}

/** Changes each formula of names, rules, links, tables and charts, and of the cells in rows that match `inRows`. Gives the parts that changed. */
export function rewriteFormulas(
  parts: Package,
  inRows: RegExp | undefined,
  change: (formula: string, element: Element, part: string) => string,
): string[] {
  const candidates = parts.names.filter((part) =>
    /\.(worksheet|chart|chartex|table|controlproperties)\+xml$/.test(parts.contentType(part) ?? ''),
  );
  return [parts.main, ...candidates].filter((part) => {
    const root = parts.xml(part);
    const rows = inRows ? (root.child('sheetData')?.children() ?? []).filter((row) => inRows.test(row.inner)) : [];
    let found = false;
    for (const element of [
      root,
      ...[root, ...rows].flatMap((top) => top.all([...FORMULAS, ...Object.keys(IN_ATTRIBUTES)], ['sheetData'])),
    ]) {
      const attributes =
        IN_ATTRIBUTES[element.local] ?? (element === root || element.children().length > 0 ? [] : ['']);
      for (const attribute of element.get('\\w+:id') ? [] : attributes) {
        const old = attribute ? element.get(attribute) : element.text;
        const text = old && change(old, element, part);
        if (!text || text === old) continue;
        found = true;
        if (attribute) element.set(attribute, text);
        else element.text = text;
      }
    }
    return found;
  });
}

/** The ranges of a sheet that pivot tables draw on. */
export const pivotSources = (parts: Package, sheet: string): Element[] =>
  parts.names
    .filter((part) => parts.contentType(part)?.endsWith('pivotCacheDefinition+xml'))
    .flatMap((part) => parts.xml(part).all('worksheetSource'))
    .filter((source) => sameName(source.get('sheet'), sheet) && !source.get('\\w+:id'));

/** Points every mention of a sheet at a new name, and says where there was one. */
function redirect(parts: Package, from: string, to: string): string[] {
  const sources = pivotSources(parts, from);
  for (const source of sources) source.set('sheet', to);
  const users = rewriteFormulas(parts, /!/, (formula) => withSheetRenamed(formula, from, to));
  return sources.length > 0 ? [...users, 'a pivot table'] : users;
}

export function renameSheet(parts: Package, tab: Element, name: string): void {
  checkName(parts, name, tab);
  redirect(parts, nameOf(tab), name);
  tab.set('name', name);
}

/** `tables` names the tables on the sheet. */
export function removeSheet(parts: Package, tab: Element, tables: string[]): void {
  const root = parts.xml(parts.main);
  const index = tabsOf(parts).indexOf(tab);
  const link = parts.follow(parts.main, tab);
  tab.remove();
  const visible = tabsOf(parts).findIndex((each) => (each.get('state') ?? 'visible') === 'visible');
  if (visible < 0) throw invalid('A workbook needs at least one visible sheet.');
  for (const name of root.all('definedName')) {
    const owner = Number(name.get('localSheetId'));
    if (owner === index) name.remove();
    else if (owner > index) name.set('localSheetId', owner - 1);
  }
  if (root.child('definedNames')?.children().length === 0) root.child('definedNames')?.remove();
  for (const view of root.all('workbookView')) {
    const active = Number(view.get('activeTab') ?? 0);
    if (active >= index) view.set('activeTab', active === index ? visible : active - 1);
    view.set('firstSheet', undefined);
  }
  parts.unlink(link);
  // A reference to cells that were deleted before is no use of the sheet.
  rewriteFormulas(parts, /#REF!/, (formula) =>
    mapTokens(formula, ({ sheet, word }) => (word === '#REF!' && sameName(sheet, nameOf(tab)) ? word : undefined)),
  );
  const users = redirect(parts, nameOf(tab), '#REF');
  if (users.length > 0)
    throw invalid(`Formulas, names or charts in ${users.join(', ')} still use ${nameOf(tab)}.`, 'Change those first.');
  for (const table of tables) {
    const readers = rewriteFormulas(parts, new RegExp(escapeRegExp(table), 'i'), (formula) =>
      mapTokens(formula, ({ word }) => (sameName(word, table) ? '#REF!' : undefined)),
    );
    if (readers.length > 0)
      throw invalid(`Formulas or names in ${readers.join(', ')} still use the table ${table}.`, 'Change those first.');
  }
}
