// Finds room on a slide for a new table, picture or chart.
import type { Package } from '../package/package.ts';
import type { Element } from '../package/xml.ts';
import type { Box } from './markup.ts';
import { BODIES, lineageOf, roleOf, shapesOf } from './placeholders.ts';

const GAP = 120_000;
const LINE_HEIGHT = 520_000;
const CHARACTER_WIDTH = 170_000;

function boxOf(parts: Package, shape: Element): Box | undefined {
  const frames = lineageOf(parts, shape).shapes.map((each) =>
    (each.children('spPr', 'grpSpPr')[0] ?? each).child('xfrm'),
  );
  const frame = frames.find(Boolean);
  const [offset, extent] = [frame?.child('off'), frame?.child('ext')];
  return (
    offset && extent && ([offset.get('x'), offset.get('y'), extent.get('cx'), extent.get('cy')].map(Number) as Box)
  );
}

/** Text seldom fills its box, so its height is estimated from its lines. */
function usedBox(shape: Element, [x, y, width, height]: Box): Box {
  const isText = BODIES.includes(roleOf(shape) ?? '') || shape.child('nvSpPr')?.child('cNvSpPr')?.get('txBox');
  if (!isText || shape.local !== 'sp') return [x, y, width, height];
  const lines = shape
    .all('p')
    .reduce((sum, { text }) => sum + Math.max(Math.ceil((text.length * CHARACTER_WIDTH) / width), 1), 0);
  return [x, y, width, Math.min(lines * LINE_HEIGHT, height)];
}

/** The largest part of `area` beside a taken box. */
function beside(area: Box, taken: Box): Box {
  const [x, y, width, height] = area;
  const [left, top, right, bottom] = [
    taken[0] - GAP,
    taken[1] - GAP,
    taken[0] + taken[2] + GAP,
    taken[1] + taken[3] + GAP,
  ];
  if (left >= x + width || right <= x || top >= y + height || bottom <= y) return area;
  const sides: Box[] = [
    [x, bottom, width, y + height - bottom],
    [right, y, x + width - right, height],
    [x, y, left - x, height],
    [x, y, width, top - y],
  ];
  return sides.reduce((best, side) => (sizeOf(side) > sizeOf(best) ? side : best));
}
const sizeOf = ([, , width, height]: Box): number => Math.max(width, 0) * Math.max(height, 0);

/** The place of an empty content placeholder, which is removed, or else the free part of `area`, if there is one. */
export function takeSpace(parts: Package, slide: string, area: Box): Box | undefined {
  const shapes = shapesOf(parts, slide).children('sp', 'pic', 'graphicFrame', 'grpSp');
  const empty = shapes.find((shape) => shape.local === 'sp' && roleOf(shape) === 'obj' && !shape.all('t')[0]);
  const place = empty && boxOf(parts, empty);
  if (place) {
    empty.remove();
    return place;
  }
  const free = shapes.reduce((rest, shape) => {
    const box = boxOf(parts, shape);
    return box ? beside(rest, usedBox(shape, box)) : rest;
  }, area);
  return sizeOf(free) > sizeOf(area) / 8 ? free : undefined;
}
