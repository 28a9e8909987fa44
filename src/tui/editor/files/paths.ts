import { existsSync } from 'node:fs';
import { contains, displayPath } from '../../../runtime/base/fs/paths.ts';
import { expandPath, type Home } from '../../../runtime/base/home.ts';
import { oneLine } from '../../../text/sanitize.ts';

export interface Place {
  path: string;
  /** Both count from 1. */
  line?: number;
  column?: number;
}

/** Reads a path as people type, paste or drag it. A file that has the very name wins over every other reading. */
export function placeOf(typed: string, workspace: string, home: Home): Place {
  const resolve = (path: string) => expandPath(path, workspace, home);
  const unquote = (text: string) => /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text.replace(/\\([ ()'"&])/g, '$1');
  const whole = [typed, unquote(typed), unquote(typed.replace(/^@/, ''))].map(resolve).find(existsSync);
  if (whole) return { path: whole };
  const [, name = '', line, column] = /^(.*?)(?::(\d+)(?::(\d+))?:?)?$/s.exec(unquote(typed)) ?? [];
  return { path: resolve(unquote(name)), line: Number(line) || undefined, column: Number(column) || undefined };
}

/** As short as it can be written, and safe to draw. */
export function shortName(path: string, workspace: string, home: Home): string {
  const isAtHome = !contains(workspace, path) && contains(home.user, path) && home.user !== '/';
  return oneLine(isAtHome ? `~${path.slice(home.user.length)}` : displayPath(workspace, path));
}
