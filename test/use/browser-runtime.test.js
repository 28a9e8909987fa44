// moliRuntimeInfo and ensureMoli, through the bridge. The browser is a stand-in that only tells its version.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openBridge } from '../support/bridge.js';
import { startMirror } from '../support/use.js';
import { createWorld, scratchFolder } from '../support/world.js';

test('a missing browser is installed once, and only where that is allowed', async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'shell'));
  writeFileSync(join(folder, 'shell/chrome-headless-shell'), '#!/bin/sh\necho 1.2.3.4\n', { mode: 0o755 });
  const archive = execFileSync('tar', ['cz', 'shell'], { cwd: folder });
  const names = ['linux64', 'linux-arm64'].map((name) => `chrome-headless-shell-${name}.zip`);
  const mirror = await startMirror(Object.fromEntries(names.map((name) => [name, archive])));
  const A3S_BROWSER_SHA256 = createHash('sha256').update(archive).digest('hex');
  const bridge = openBridge(
    await createWorld({ env: { PATH: folder, A3S_USE_MIRROR: mirror.url, A3S_BROWSER_SHA256 } }),
  );

  expect(await bridge.call('moli_runtime_info')).toMatchObject({ readiness: 'missing', version: '' });
  for (const config of [{ auto_download_moli: false }, { browser_path: join(folder, 'none') }])
    await expect(bridge.call('ensure_moli', { config })).rejects.toMatchObject({ code: 'use.browser.runtime_missing' });
  await expect(bridge.call('ensure_moli', { timeout_ms: 1 })).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  expect(mirror.requests).toEqual([]);

  const executable = await bridge.call('ensure_moli');
  expect(await bridge.call('ensure_moli')).toBe(executable);
  expect(mirror.requests).toHaveLength(1);
  expect(await bridge.call('moli_runtime_info')).toMatchObject({ provider: 'managed', version: '1.2.3.4', executable });
});
