import { type Box, type Quad, quadAround, straightened } from './geometry.ts';

/** Joins the outlines that overlap along one line. Read apart, both would hold the letter between them. */
export function joinFragments(quads: Quad[]): Quad[] {
  const pieces = straightened(quads).map((box, index) => ({ box, quad: quads[index] as Quad }));
  const lines: (typeof pieces)[] = [];
  for (const piece of pieces.sort((a, b) => a.box.x - b.box.x)) {
    const line = lines.find((each) => each.some(({ box }) => continues(box, piece.box)));
    if (line) line.push(piece);
    else lines.push([piece]);
  }
  return lines.map((line) => quadAround(line.map(({ quad }) => quad)));
}

function continues(left: Box, right: Box): boolean {
  const shared = Math.min(left.y + left.height, right.y + right.height) - Math.max(left.y, right.y);
  const [small, large] = left.height < right.height ? [left, right] : [right, left];
  // A sign's outline is lower than its number's.
  const isSign = small.width < large.height && shared > 0.9 * small.height;
  return right.x < left.x + left.width && (isSign || shared > 0.6 * large.height);
}
