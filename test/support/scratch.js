import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

/** It is removed when the test ends. */
export function scratchFolder(prefix = 'a3s-test-') {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), prefix)));
  // A process that is still ending may write to it, as a3s does its code cache and a browser its profile.
  onTestFinished(() => vi.waitFor(() => rmSync(folder, { recursive: true, force: true }), { timeout: 20_000 }));
  return folder;
}
