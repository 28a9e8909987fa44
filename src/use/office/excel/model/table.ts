import type { Element } from '../../package/xml.ts';
import { type Area, areaName, areaOf } from './references.ts';
import { decodeString } from './strings.ts';

/** An Excel table: a named range whose columns have names too. */
export class Table {
  readonly tab: Element;
  readonly part: string;
  readonly root: Element;

  constructor(tab: Element, part: string, root: Element) {
    this.tab = tab;
    this.part = part;
    this.root = root;
  }

  get name(): string {
    return this.root.get('displayName') ?? this.root.get('name') ?? '';
  }

  get area(): Area {
    return areaOf(this.root.get('ref') ?? '') ?? { top: 0, left: 0, bottom: 0, right: 0 };
  }

  /** Without the heading and the totals. */
  get body(): Area {
    const { area, root } = this;
    const top = area.top + Number(root.get('headerRowCount') ?? 1);
    return { ...area, top, bottom: area.bottom - Number(root.get('totalsRowCount') ?? 0) };
  }

  get columns(): Element[] {
    return this.root.child('tableColumns')?.children() ?? [];
  }

  get columnNames(): string[] {
    return this.columns.map((column) => decodeString(column.get('name') ?? ''));
  }

  resize(area: Area): void {
    this.root.set('ref', areaName(area));
    this.root.child('autoFilter')?.set('ref', areaName({ ...area, bottom: this.body.bottom }));
  }
}
