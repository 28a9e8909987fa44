import type { Run } from '../../agent/run.ts';

const byRun = new WeakMap<Run, Map<string, string>>();

/** The files that another process changed for a run, each with why that cannot be verified. */
export function changedElsewhere(run: Run): Map<string, string> {
  const files = byRun.get(run) ?? new Map<string, string>();
  byRun.set(run, files);
  return files;
}

/** For a run that had something changed elsewhere, in files that it cannot name: why that cannot be verified. */
export const unseenChanges = new WeakMap<Run, string>();
