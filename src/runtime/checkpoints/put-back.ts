import { chmodSync, mkdirSync, readdirSync, rmdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { A3sError } from '../errors.ts';
import { writeAtomically } from '../workspace/bytes.ts';
import { isDirect, statDirectly } from '../workspace/paths.ts';
import type { FileState } from './states.ts';

export interface Target {
  path: string;
  state: FileState | null;
  content(): Buffer | undefined;
}

/**
 * Makes each path what it should be, every file whole or not at all. Nothing is written through a link,
 * and a folder is removed only if it is empty. Gives what could not be done, and why.
 */
export function putBack(targets: Target[]): Map<string, string> {
  const failures = new Map<string, string>();
  const parentsFirst = targets.toSorted((a, b) => a.path.length - b.path.length);
  const each = (order: Target[], action: (target: Target) => void) => {
    for (const target of order) {
      try {
        if (!failures.has(target.path)) action(target);
      } catch (error) {
        failures.set(target.path, A3sError.from(error).message);
      }
    }
  };

  each(parentsFirst, ({ path }) => {
    const stats = statDirectly(path);
    if (stats?.isDirectory()) chmodSync(path, stats.mode | 0o700);
  });
  each(parentsFirst.toReversed(), ({ path, state }) => {
    const stats = statDirectly(path);
    if (!stats || state?.kind === (stats.isDirectory() ? 'folder' : stats.isFile() && 'file')) return;
    if (!stats.isDirectory()) rmSync(path);
    else if (readdirSync(path).length === 0) rmdirSync(path);
    else throw new Error('it holds files that are not being taken back');
  });
  each(parentsFirst, ({ path, state, content }) => {
    if (!state) return;
    if (!isDirect(dirname(path))) throw new Error('a folder above it has become a link');
    const bytes = state.kind === 'folder' ? undefined : content();
    if (state.kind !== 'folder' && !bytes) throw new Error('its old content is no longer kept');
    mkdirSync(bytes ? dirname(path) : path, { recursive: true });
    const { uid, gid } = statDirectly(path) ?? {};
    if (bytes && state.kind === 'link') symlinkSync(bytes, path);
    else if (bytes) writeAtomically(path, bytes, { mode: state.mode, uid, gid, flush: targets.length < 100 });
  });
  each(parentsFirst.toReversed(), ({ path, state }) => {
    if (state?.kind === 'folder') chmodSync(path, state.mode);
  });
  return failures;
}
