import { type Deferred, deferred } from '../../runtime/base/async/deferred.ts';
import type { FrameWriter } from './frame-writer.ts';
import { failure } from './frames.ts';

const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

/** The frames of one stream. They go out only as its reader makes room, so that it holds up no other. */
export class Channel {
  readonly #writer: FrameWriter;
  #credit: number;
  #backlog: { line: string; bytes: number }[] = [];
  #backlogBytes = 0;
  #emptied: Deferred<void> | undefined;
  #awaitsDrain = false;

  constructor(writer: FrameWriter, window = Number.POSITIVE_INFINITY) {
    this.#writer = writer;
    this.#credit = window;
  }

  push(line: string): void {
    if (this.#backlogBytes > MAX_BACKLOG_BYTES) {
      const message = 'The reader of this stream fell more than 16 MiB behind, so it was ended.';
      throw failure('SLOW_CONSUMER', message, 'Read each stream as it comes, or close it.');
    }
    const bytes = Buffer.byteLength(line);
    this.#backlog.push({ line, bytes });
    this.#backlogBytes += bytes;
    this.#flow();
  }

  grant(bytes: number): void {
    this.#credit += bytes;
    this.#flow();
  }

  /** Settles once all that was pushed is sent or dropped. */
  async emptied(): Promise<void> {
    if (this.#backlog.length === 0) return;
    this.#emptied ??= deferred();
    await this.#emptied.promise;
  }

  drop(): void {
    this.#backlog = [];
    this.#backlogBytes = 0;
    this.#flow();
  }

  #flow(): void {
    let sent = 0;
    for (const { line, bytes } of this.#backlog) {
      if (this.#credit <= 0 || this.#isCongested()) break;
      this.#writer.send(line);
      this.#credit -= bytes;
      this.#backlogBytes -= bytes;
      sent++;
    }
    this.#backlog.splice(0, sent);
    if (this.#backlog.length > 0) return;
    this.#emptied?.resolve();
    this.#emptied = undefined;
  }

  #isCongested(): boolean {
    if (this.#awaitsDrain) return true;
    const { congestion } = this.#writer;
    this.#awaitsDrain = congestion !== undefined;
    congestion?.then(() => {
      this.#awaitsDrain = false;
      this.#flow();
    });
    return this.#awaitsDrain;
  }
}
