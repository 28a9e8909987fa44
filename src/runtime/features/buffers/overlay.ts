import { isUtf8 } from 'node:buffer';
import { mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { LoopHook } from '../../agent/extension.ts';
import type { SessionServices } from '../../agent/services.ts';
import { maskedFile } from '../../agent/tool.ts';
import { A3sError } from '../../base/errors.ts';
import { digestOf, writeAtomically } from '../../base/fs/bytes.ts';
import { namesIn, readSmallFile } from '../../base/fs/files.ts';
import { displayPath, statOrNothing } from '../../base/fs/paths.ts';
import { type Change, commit, type FileSnapshot, planWrite, snapshot } from '../../workspace/edit/change.ts';
import type { Overlay } from '../../workspace/workspace.ts';
import { distance, inFormOf, isSameText, merge } from './compare.ts';

const MAX_BYTES = 1024 * 1024;
const MAX_VERSIONS = 8;
/** File times come from a coarser clock. */
const CLOCK_SLACK_MS = 20;
const UNSAVED_NOTE =
  "[With the user's unsaved changes, which an edit saves. Commands and searches see the saved file.]";

export type BufferServices = Pick<SessionServices, 'config' | 'emit' | 'toolContext'>;

/** An editor. It does not say which of its buffers are unsaved, or whether a file is open. Neither call rejects. */
export interface BufferSource {
  read(path: string): Promise<string | undefined>;
  write(path: string, text: string): Promise<void>;
}

/** A file with the user's unsaved changes, and the saved file that lacks them. */
interface Unsaved {
  change: Change;
  buffer: string;
}

/**
 * A buffer that differs from its file may be unsaved, or out of date, or both. The version of the file that is
 * nearest to it is taken as its base, and only what differs from that is the user's.
 */
export class BufferOverlay implements Overlay {
  readonly #editor: BufferSource;
  readonly #services: BufferServices;
  /** By path, the texts that were both in the buffer and on disk, newest first. */
  readonly #versions = new Map<string, string[]>();
  readonly #runs: { start: number; end: number }[] = [];
  readonly #unsavedPaths = new Set<string>();

  constructor(editor: BufferSource, services: BufferServices) {
    this.#editor = editor;
    this.#services = services;
  }

  hook(): LoopHook {
    const run = { start: Date.now() - CLOCK_SLACK_MS, end: Infinity };
    return {
      beforeRunning: () => void (this.#runs.includes(run) || this.#runs.push(run)),
      afterResult: async (_, { details }) =>
        Object.keys(details?.seen ?? {}).some((path) => this.#unsavedPaths.has(path)) ? [UNSAVED_NOTE] : [],
      async atEnd() {
        run.end = Date.now();
      },
    };
  }

  async read(path: string): Promise<Buffer | undefined> {
    const unsaved = await this.#findUnsaved(path);
    if (unsaved) this.#unsavedPaths.add(path);
    else this.#unsavedPaths.delete(path);
    return unsaved?.change.after;
  }

  /** The user's text is saved first, as their own change, so that an undo goes back to it. */
  async aroundCommit(changes: Change[], commitChanges: () => Promise<void>): Promise<void> {
    const toSave = new Map<Change, Unsaved>();
    for (const change of changes) {
      const { path, name, bytes } = change.before;
      const unsaved = await this.#findUnsaved(path);
      if (!unsaved) continue;
      if (!bytes || !unsaved.change.after?.equals(bytes))
        throw new A3sError('TOOL_FAILED', `The user changed ${name} just now. Nothing was written.`, 'Read it again.');
      toSave.set(change, unsaved);
    }
    for (const unsaved of toSave.values()) this.#save(unsaved);
    await commitChanges();
    // No other buffer is written to: some editors answer a read from disk, and a write would wipe what they hold.
    for (const [change, { buffer }] of toSave) await this.#updateBuffer(change, buffer);
  }

  async #updateBuffer({ before: { path, name }, after }: Change, buffer: string): Promise<void> {
    if (!after || (await this.#editor.read(path)) !== buffer) return;
    const text = after.toString();
    await this.#editor.write(path, text);
    const now = await this.#editor.read(path);
    if (now === undefined || now === buffer) {
      const message = `Your editor may still show the old ${name}. Reload it: the file has both your changes and the new ones.`;
      this.#services.emit('notice', { level: 'warning', message });
    } else if (isSameText(now, text)) this.#remember(path, text);
  }

  #save({ change, buffer }: Unsaved): void {
    const { path, name, bytes = '' } = change.before;
    // Something else may have changed the file behind the editor's back, and this may be the only copy of that.
    const backup = join(this.#services.config.home.state, 'replaced', digestOf(path).slice(0, 16), basename(path));
    mkdirSync(dirname(backup), { recursive: true, mode: 0o700 });
    writeAtomically(backup, bytes, { mode: 0o600 });
    commit([change]);
    this.#remember(path, buffer);
    this.#unsavedPaths.delete(path);
    const message = `Saved your unsaved changes to ${name} before changing it. What was on disk is in ${backup}`;
    this.#services.emit('notice', { level: 'info', message });
  }

  async #findUnsaved(path: string): Promise<Unsaved | undefined> {
    const file = await this.#editableFile(path);
    const saved = file?.decoded?.text;
    const buffer = saved === undefined ? undefined : await this.#editor.read(path);
    if (!file || saved === undefined || buffer === undefined) return undefined;
    if (isSameText(saved, buffer)) return void this.#remember(path, saved);

    const versions = this.#versions.get(path) ?? [];
    // A command changed it before its buffer was ever seen, so nothing shows which differences are the user's.
    if (versions.length === 0 && this.#changedInRun(file)) return undefined;
    const candidates = [saved, ...versions];
    const distances = candidates.map((each) => distance(each, buffer));
    const least = Math.min(...distances);
    if (least === 0 || this.#isOfSibling(path, buffer, least)) return undefined;
    const base = candidates[distances.indexOf(least)] ?? saved;
    const text = base === saved ? buffer : merge(base, saved, buffer);
    if (text === undefined)
      throw new A3sError(
        'TOOL_FAILED',
        `${file.name} has unsaved changes in the user's editor that conflict with the file on disk.`,
        'Ask the user to save or reload it.',
      );
    return isSameText(saved, text) ? undefined : { change: planWrite(file, inFormOf(saved, text)), buffer };
  }

  /** An editor may decode another encoding differently, and a file of secrets is masked as it is on disk. */
  async #editableFile(path: string): Promise<FileSnapshot | undefined> {
    const { toolContext } = this.#services;
    const stats = statOrNothing(path);
    if (!stats?.isFile() || stats.size > MAX_BYTES) return undefined;
    if (toolContext.files.masks(path) || maskedFile(path, toolContext)) return undefined;
    const file = await snapshot(path, displayPath(toolContext.root, path));
    return file.bytes && isUtf8(file.bytes) ? file : undefined;
  }

  #changedInRun({ stats }: FileSnapshot): boolean {
    const changed = Math.floor(stats?.ctimeMs ?? 0);
    return this.#runs.some(({ start, end }) => start <= changed && changed <= end);
  }

  /** Vim finds a buffer by a part of its name, so a plug-in that is asked for `a.js` may answer with `a.json`. */
  #isOfSibling(path: string, buffer: string, ownDistance: number): boolean {
    return namesIn(dirname(path))
      .filter((name) => name.startsWith(basename(path)))
      .map((name) => readSmallFile(join(dirname(path), name)))
      .some((text) => text !== undefined && distance(text, buffer) < ownDistance);
  }

  #remember(path: string, text: string): void {
    const earlier = (this.#versions.get(path) ?? []).filter((each) => each !== text);
    this.#versions.set(path, [text, ...earlier].slice(0, MAX_VERSIONS));
  }
}
