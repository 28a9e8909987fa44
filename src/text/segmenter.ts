/** Controls but CR, Latin, Greek, Cyrillic, punctuation, arrows, boxes, Braille and CJK letters: none of these joins its neighbour. */
const STANDALONE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: styled text holds escape sequences
  /^[\0-\f\x0e-\u02ff\u0370-\u0482\u048a-\u052f\u2010-\u20cf\u2100-\u28ff\u3000-\u3029\u3030-\u3098\u309b-\u9fff\uff01-\uff60]*$/;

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
