import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ifExists, processExists } from '../errors.ts';
import { PLATFORM } from '../platform.ts';

/**
 * Has `fill` make a new folder beside `link`, and then points `link` at it with one rename. So whenever the process
 * dies, the symlink leads to the whole old content or the whole new.
 */
export async function replaceFolder(link: string, fill: (stage: string) => Promise<void>): Promise<void> {
  const stage = makeStage(link);
  const remove = (name: string) => rmSync(join(dirname(link), name), { recursive: true, force: true });
  const current = () => ifExists(() => basename(readlinkSync(link)));
  for (const name of ownerlessStages(link)) if (name !== current()) remove(name);
  let previous: string | undefined;
  try {
    await fill(stage);
    previous = current();
    pointLink(link, basename(stage), stage);
  } catch (error) {
    remove(basename(stage));
    throw error;
  }
  if (previous) remove(previous);
}

/** A new folder, whose name is `stem`, this process's id and something random. */
export function makeStage(stem: string): string {
  const stage = `${stem}.${process.pid}.${randomUUID().slice(0, 8)}`;
  mkdirSync(stage, { recursive: true, mode: 0o700 });
  return stage;
}

/** The names of the stages of `stem` whose makers have ended. */
export function ownerlessStages(stem: string): string[] {
  return readdirSync(dirname(stem)).filter((name) => {
    const [owner, pid] = name.split('.');
    return owner === basename(stem) && pid && !processExists(Number(pid));
  });
}

/** Changes a symlink with one rename. The new one is made beside `stage`, so that a leftover goes when that does. */
export function pointLink(link: string, target: string, stage: string): void {
  rmSync(`${stage}.link`, { force: true });
  // Windows lets any user make a junction, but no symlink, and renames nothing over one: the swap takes two steps.
  symlinkSync(target, `${stage}.link`, 'junction');
  if (PLATFORM === 'win32') ifExists(() => unlinkSync(link));
  renameSync(`${stage}.link`, link);
}
