/** Streamed text is drawn this often. Keys are never held back. */
const STREAM_FRAME_MS = 100;
const SLOWEST_FRAME_MS = 400;
/** The draft is sent again below each finished line, so a long one gets fewer frames. */
const DRAFT_BYTES_PER_MS = 1.5;

export interface Painter {
  /** Takes in what has streamed, and draws. */
  frame(): void;
  /** Draws what is known, such as a key, and leaves streamed text to the next frame. */
  echo(): void;
  draft(): string;
}

/** Decides when the screen is drawn again, so that a burst of changes costs one frame. */
export class Redraws {
  readonly #painter: Painter;
  #timer: NodeJS.Timeout | undefined;
  #latest: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #isQueued = false;

  constructor(painter: Painter) {
    this.#painter = painter;
  }

  /** Once the keys of this read have been dealt with. */
  atOnce(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    queueMicrotask(() => {
      this.#isQueued = false;
      this.#painter.echo();
    });
  }

  /** For a key that may have started a request, which goes first. */
  afterKey(): void {
    setImmediate(() => this.atOnce());
  }

  /** After the work that is already under way. */
  next(): void {
    this.#immediate ??= setImmediate(this.#now);
  }

  /** For what changes with time alone. Frames that come anyway put it off. */
  within(milliseconds: number): void {
    this.#latest = this.#latest?.refresh() ?? setTimeout(() => this.#timer ?? this.#now(), milliseconds).unref();
  }

  soon(): void {
    this.#timer ??= setTimeout(this.#now, this.#interval());
  }

  #interval(): number {
    const forDraft = Buffer.byteLength(this.#painter.draft()) / DRAFT_BYTES_PER_MS;
    return Math.min(SLOWEST_FRAME_MS, Math.max(STREAM_FRAME_MS, Math.round(forDraft)));
  }

  #now = (): void => {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#timer = this.#immediate = undefined;
    this.#painter.frame();
  };
}
