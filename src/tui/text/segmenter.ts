/** Latin, Greek, Cyrillic, punctuation, arrows, boxes, Braille and CJK letters: none of these joins its neighbour. */
const STANDALONE =
  /^[^\r\u0300-\u036f\u0483-\u0489\u0530-\u200f\u20d0-\u20ff\u2900-\u2fff\u302a-\u302f\u3099\u309a\ua000-\uff00\uff61-\uffff]*$/;

let full: Intl.Segmenter | undefined;

/**
 * `Intl.Segmenter` for graphemes, which costs 10 ms to start and much of each frame, used only for
 * text that needs it. The build hands this class to Ink's dependencies as well.
 */
export class GraphemeSegmenter {
  segment(input: string): Iterable<Intl.SegmentData> & Pick<Intl.Segments, 'containing'> {
    if (!STANDALONE.test(input)) {
      full ??= new Intl.Segmenter();
      return full.segment(input);
    }
    const segments = Array.from(input, (segment, index) => ({ segment, index, input }));
    return Object.assign(segments, { containing: (index = 0) => segments[index] });
  }
}
