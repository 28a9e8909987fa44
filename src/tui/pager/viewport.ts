import type { Entry } from '../transcript/record.ts';
import type { Sections } from './sections.ts';

/** A row of the screen, within a line, within an entry. Nothing is counted from the start, so length costs nothing. */
export interface Place {
  entry: number;
  line: number;
  row: number;
}

const isBefore = (a: Place, b: Place): boolean => (a.entry - b.entry || a.line - b.line || a.row - b.row) < 0;

/** Moves through the transcript by rows. */
export class Viewport {
  readonly #entries: Entry[];
  readonly #sections: Sections;
  readonly #height: number;
  readonly #wrapped = new Map<string, string[]>();

  /** It is made for one key or one frame: entries grow in between. */
  constructor(entries: Entry[], sections: Sections, height: number) {
    this.#entries = entries;
    this.#sections = sections;
    this.#height = height;
  }

  /** `undefined` stands for the end, which moves on as the transcript grows. */
  scroll(from: Place | undefined, by: number): Place | undefined {
    const end = this.#end();
    const top = this.#walk(from ?? end, by);
    return isBefore(top, end) ? top : undefined;
  }

  rows(top: Place | undefined): (Place & { text: string })[] {
    const rows: (Place & { text: string })[] = [];
    let place: Place | undefined = this.#entries.length > 0 ? ((top && this.scroll(top, 0)) ?? this.#end()) : undefined;
    for (; place && rows.length < this.#height; place = this.#next(place))
      rows.push({ ...place, text: this.#wrap(place)[place.row] ?? '' });
    return rows;
  }

  #end(): Place {
    return this.#walk({ entry: this.#entries.length, line: 0, row: 0 }, -this.#height);
  }

  #walk(from: Place, by: number): Place {
    let place = from;
    for (let n = 0; n < Math.abs(by); n++) place = (by < 0 ? this.#previous(place) : this.#next(place)) ?? place;
    return place;
  }

  #next(place: Place): Place | undefined {
    const { entry, line, row } = place;
    if (row + 1 < this.#wrap(place).length) return { entry, line, row: row + 1 };
    if (line + 1 < this.#lineCount(entry)) return { entry, line: line + 1, row: 0 };
    return entry + 1 < this.#entries.length ? { entry: entry + 1, line: 0, row: 0 } : undefined;
  }

  #previous({ entry, line, row }: Place): Place | undefined {
    if (row > 0) return { entry, line, row: row - 1 };
    if (line === 0 && entry === 0) return undefined;
    const above = line > 0 ? { entry, line: line - 1 } : { entry: entry - 1, line: this.#lineCount(entry - 1) - 1 };
    return { ...above, row: this.#wrap(above).length - 1 };
  }

  #lineCount(index: number): number {
    const entry = this.#entries[index];
    return entry ? this.#sections.of(entry).count : 0;
  }

  #wrap({ entry: index, line }: Omit<Place, 'row'>): string[] {
    const [key, entry] = [`${index} ${line}`, this.#entries[index]];
    const rows = this.#wrapped.get(key) ?? (entry ? this.#sections.of(entry).rows(line, this.#sections.width) : ['']);
    this.#wrapped.set(key, rows);
    return rows;
  }
}
