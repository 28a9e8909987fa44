import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../../../package.json' with { type: 'json' };
import { namesIn } from '../fs/files.ts';
import type { Home } from '../home.ts';
import { hideCredentialsIn, redactDiagnostics } from './redact.ts';

/** Logs and reports are kept in the state folder, which the agent's tools and sandboxed commands cannot see. */

export type DiagnosticKind = 'crash' | 'debug' | 'doctor';

const KEEP_OF_EACH_KIND = 20;

let written = 0;

const folderIn = (home: Home): string => join(home.state, 'logs');

/** Newest first, by last write, so that a log in use outlives those that were started after it. */
export function listDiagnostics(home: Home, kind: DiagnosticKind): string[] {
  return namesIn(folderIn(home))
    .filter((name) => name.startsWith(`${kind}-`))
    .map((name) => join(folderIn(home), name))
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time)
    .map(({ path }) => path);
}

/** Writes a new private file, with the versions and then `text` without its secrets. Gives its path. */
export function writeDiagnostic(home: Home, kind: DiagnosticKind, text: string): string {
  const time = new Date().toISOString();
  const path = join(folderIn(home), `${kind}-${time.replace(/[-:]|\..*/g, '')}-${process.pid}-${++written}.log`);
  const header = `a3s ${manifest.version}, Node ${process.version}, ${process.platform} ${process.arch}, ${time}`;
  hideCredentialsIn(process.env);
  mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
  for (const old of listDiagnostics(home, kind).slice(KEEP_OF_EACH_KIND - 1)) rmSync(old, { force: true });
  writeFileSync(path, `${header}\n${redactDiagnostics(text)}`, { mode: 0o600, flag: 'wx' });
  return path;
}
