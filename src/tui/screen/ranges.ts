/** The nearest of 0 to `last`. For an empty list, whose `last` is -1, it is 0. */
export const clamp = (index: number, last: number): number => Math.max(0, Math.min(index, last));

/** The first item of a window on a list, with `selected` in its middle as far as the ends allow. */
export const windowStart = (selected: number, count: number, height: number): number =>
  clamp(selected - (height >> 1), count - height);
