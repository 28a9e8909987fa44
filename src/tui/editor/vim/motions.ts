import { clamp } from '../../screen/ranges.ts';
import { compare, type Position, type TextBuffer } from '../text/buffer.ts';
import { firstNonBlank, graphemeStart, nextOffset, offsetAt, previousOffset, stepOffset } from '../text/cells.ts';
import type { Direction, Search } from '../text/search.ts';
import { Walker } from './words.ts';

export interface Request {
  buffer: TextBuffer;
  count: number;
  isCounted: boolean;
  /** The operator that waits for this motion. */
  operator?: string;
  /** What followed `f`, `t` or `r`. */
  character: string;
  /** The column that moving up and down tries to keep. */
  column(): number;
  search?: Search;
}

export interface Target extends Position {
  isLinewise?: boolean;
  /** For a text object, which does not start at the cursor. */
  from?: Position;
}

/** Gives `undefined` if it cannot be made, which also cancels its operator. */
type Motion = (request: Request) => Target | undefined;

const inLine =
  (offsetIn: (text: string, offset: number, request: Request) => number | undefined): Motion =>
  (request) => {
    const { cursor } = request.buffer;
    const offset = offsetIn(request.buffer.textAt(), cursor.offset, request);
    return offset === undefined ? undefined : { line: cursor.line, offset };
  };

export function lineStart(buffer: TextBuffer, wanted: number): Target {
  const line = clamp(wanted, buffer.lastLine);
  return { line, offset: firstNonBlank(buffer.textAt(line)), isLinewise: true };
}

/** The line `distance` away, or as far as there are lines. It fails only if there is none that way. */
function lineAway(buffer: TextBuffer, distance: number): Target | undefined {
  const target = lineStart(buffer, buffer.cursor.line + distance);
  return distance !== 0 && target.line === buffer.cursor.line ? undefined : target;
}

const vertical =
  (direction: Direction): Motion =>
  ({ buffer, count, column }) => {
    const target = lineAway(buffer, direction * count);
    return target && { ...target, offset: offsetAt(buffer.textAt(target.line), column()) };
  };

const wordEnd =
  (isBig: boolean, mayStay = false): Motion =>
  ({ buffer, count, operator }) => {
    const walker = new Walker(buffer, isBig);
    if (!mayStay) walker.forward();
    for (let n = 0; n < count; n++) walker.pastWord();
    if (!operator && walker.offset > 0) walker.back();
    return walker.position;
  };

const nextWord =
  (isBig: boolean): Motion =>
  (request) => {
    const { buffer, count, operator } = request;
    const walker = new Walker(buffer, isBig);
    // `cw` leaves the blanks after the word.
    if (operator === 'c' && !walker.isOnBlank) return wordEnd(isBig, true)(request);
    if (operator === 'c' && count === 1 && !buffer.textAt()) return buffer.cursor;
    for (let n = 1; n <= count; n++) walker.toNextWord(operator !== undefined && n === count);
    return walker.position;
  };

const previousWord =
  (isBig: boolean): Motion =>
  ({ buffer, count }) => {
    const walker = new Walker(buffer, isBig);
    if (walker.line === 0 && walker.offset === 0) return undefined;
    for (let n = 0; n < count; n++) walker.toPreviousWord();
    return walker.position;
  };

const toCharacter = (direction: Direction, stopsShort: boolean): Motion =>
  inLine((text, offset, { character, count, operator }) => {
    let at = offset;
    for (let n = 0; n < count; n++) {
      at = direction > 0 ? text.indexOf(character, nextOffset(text, at)) : text.slice(0, at).lastIndexOf(character);
      if (at < 0) return undefined;
      at = graphemeStart(text, at);
    }
    const included = direction > 0 && operator ? 1 : 0;
    return stepOffset(text, at, included - (stopsShort ? direction : 0));
  });

const toHit =
  (direction: Direction): Motion =>
  ({ buffer, count, search }) => {
    let at: Position | undefined = buffer.cursor;
    const hits: Position[] = [];
    while (at && hits.length < count) {
      at = search?.next(buffer, at, direction === search.direction ? 1 : -1);
      // However large the count, once round the text is enough.
      if (!at || (hits[0] && compare(at, hits[0]) === 0)) break;
      hits.push(at);
    }
    at = hits[(count - 1) % hits.length];
    return at && { line: at.line, offset: graphemeStart(buffer.textAt(at.line), at.offset) };
  };

export const MOTIONS: Record<string, Motion> = {
  h: inLine((text, offset, { count }) => stepOffset(text, offset, -count)),
  l: inLine((text, offset, { count }) => stepOffset(text, offset, count)),
  j: vertical(1),
  k: vertical(-1),
  '+': ({ buffer, count }) => lineAway(buffer, count),
  '-': ({ buffer, count }) => lineAway(buffer, -count),
  _: ({ buffer, count }) => lineAway(buffer, count - 1),
  w: nextWord(false),
  W: nextWord(true),
  b: previousWord(false),
  B: previousWord(true),
  e: wordEnd(false),
  E: wordEnd(true),
  0: inLine(() => 0),
  '^': inLine((text) => Math.min(firstNonBlank(text), previousOffset(text, text.length))),
  $({ buffer, count }) {
    const target = lineAway(buffer, count - 1);
    return target && buffer.endOf(target.line);
  },
  gg: ({ buffer, count }) => lineStart(buffer, count - 1),
  G: ({ buffer, count, isCounted }) => lineStart(buffer, isCounted ? count - 1 : buffer.lastLine),
  f: toCharacter(1, false),
  t: toCharacter(1, true),
  F: toCharacter(-1, false),
  T: toCharacter(-1, true),
  n: toHit(1),
  N: toHit(-1),
  iw({ buffer, count }) {
    const walker = new Walker(buffer);
    walker.toRunStart();
    const from = walker.position;
    for (let n = 0; n < count; n++) walker.skipRun();
    return { ...walker.position, from };
  },
};
