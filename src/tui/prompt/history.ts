import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../../runtime/base/errors.ts';
import { writeAtomically } from '../../runtime/base/fs/bytes.ts';
import { logSwallowed } from '../../runtime/base/logger.ts';
import { type Draft, draftOf } from './draft.ts';

const KEPT = 1000;
const MAX_SAVED_CHARACTERS = 10_000;

/** Earlier prompts, for ↑ and ↓. They are kept per workspace, in one file of the user's, a JSON object to a line. */
export class PromptHistory {
  readonly #path: string;
  readonly #workspace: string;
  readonly #redact: (text: string) => string;
  #entries: string[] | undefined;
  readonly #unloaded: string[] = [];
  /** How far back the user has gone, what that showed, and what they were typing before. */
  #browsing: { depth: number; shown: string; draft: Draft } | undefined;

  constructor(path: string, workspace: string, redact: (text: string) => string) {
    this.#redact = redact;
    this.#path = path;
    this.#workspace = workspace;
  }

  add(text: string, isOnlyCopy = false): void {
    this.#browsing = undefined;
    (this.#entries ?? this.#unloaded).push(text);
    if (text.length > MAX_SAVED_CHARACTERS && !isOnlyCopy) return;
    withoutFailing(() => {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      appendFileSync(
        this.#path,
        `\n${JSON.stringify({ version: 1, workspace: this.#workspace, text: this.#redact(text) })}`,
        { mode: 0o600 },
      );
    });
  }

  /** Newest first, each once. */
  all(): string[] {
    this.#entries ??= [...this.#load(), ...this.#unloaded];
    return [...new Set(this.#entries.toReversed())];
  }

  step(current: Draft, direction: -1 | 1): Draft {
    const entries = this.all();
    // What has been edited is a draft of its own, and is what ↓ comes back to.
    if (current.text && current.text !== this.#browsing?.shown) this.#browsing = undefined;
    const { depth: from, draft } = this.#browsing ?? { depth: 0, draft: current };
    const depth = from - direction;
    if (depth < 0 || depth > entries.length) return current;
    const next = depth === 0 ? draft : draftOf(entries[depth - 1] ?? '');
    this.#browsing = depth === 0 ? undefined : { depth, shown: next.text, draft };
    return next;
  }

  #load(): string[] {
    const lines = withoutFailing(() => readFileSync(this.#path, 'utf8'))?.split('\n') ?? [];
    const recent = lines.slice(-KEPT);
    if (lines.length > 2 * KEPT) withoutFailing(() => writeAtomically(this.#path, recent.join('\n'), { mode: 0o600 }));
    const entries = recent.map((line) => withoutFailing(() => JSON.parse(line)));
    return entries.filter((entry) => entry?.workspace === this.#workspace).map((entry) => String(entry.text));
  }
}

/** History is a convenience: a full disk or a torn line must not stop a prompt. */
function withoutFailing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (systemCode(error) !== 'ENOENT') logSwallowed('read or save the prompt history', error);
    return undefined;
  }
}
