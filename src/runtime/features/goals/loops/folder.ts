import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { A3sError } from '../../../base/errors.ts';
import { writeAtomically } from '../../../base/fs/bytes.ts';
import { namesIn } from '../../../base/fs/files.ts';
import { isDirect, statOrNothing } from '../../../base/fs/paths.ts';
import { cut } from '../../../base/strings.ts';
import { readDocument } from '../../../config/document.ts';

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const MAX_LOG_LINE = 400;

const loopsIn = (root: string): string => join(root, '.a3s', 'loops');

export const loopNames = (root: string): string[] =>
  namesIn(loopsIn(root))
    .filter((name) => NAME.test(name) && statOrNothing(join(loopsIn(root), name, 'loop.toml')))
    .sort();

/** `.a3s/loops/<name>/`. A repository may have put symlinks in it, and none is followed. */
export class LoopFolder {
  readonly path: string;

  constructor(root: string, name: string) {
    if (!NAME.test(name)) {
      const next = 'Use up to 64 letters, digits, dots, hyphens and underscores.';
      throw new A3sError('INVALID_ARGUMENT', `${JSON.stringify(name.slice(0, 80))} cannot name a loop.`, next);
    }
    this.path = join(loopsIn(root), name);
  }

  locate(name: string): string {
    const path = join(this.path, name);
    if (isDirect(dirname(path)) && !statOrNothing(path)?.isSymbolicLink()) return path;
    throw new A3sError('CONFIG_INVALID', `${path} is reached through a link.`, 'Replace the link by what it leads to.');
  }

  has(name: string): boolean {
    return statOrNothing(join(this.path, name)) !== undefined;
  }

  list(name: string): string[] {
    return namesIn(this.locate(name)).sort();
  }

  async read(name: string): Promise<string | undefined> {
    return (await readDocument(this.locate(name)))?.replaceAll('\r\n', '\n');
  }

  write(name: string, text: string): void {
    writeAtomically(this.#prepare(name), text);
  }

  /** `RUN_LOG.md` is only ever appended to. */
  log(text: string): void {
    const line = cut(text.replace(/\s+/g, ' ').trim(), MAX_LOG_LINE);
    appendFileSync(this.#prepare('RUN_LOG.md'), `- ${new Date().toISOString().slice(0, 19)}Z ${line}\n`);
  }

  #prepare(name: string): string {
    const path = this.locate(name);
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }
}
