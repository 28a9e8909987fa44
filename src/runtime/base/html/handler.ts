export type Attributes = Record<string, string | undefined>;

/** Takes a page's tags and text as they are parsed. Every element that opens is closed. */
export interface HtmlHandler {
  /** No more is read once this is set. */
  readonly isFull?: boolean;
  open(name: string, attributes: Attributes): void;
  text(text: string): void;
  close(name: string): void;
}
