import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContext } from 'playwright-core';
import { processExists } from '../../runtime/base/errors.ts';
import type { Environment } from '../../runtime/base/home.ts';
import { logSwallowed, swallow } from '../../runtime/base/logger.ts';
import { browserError, errorSummary } from './errors.ts';

export interface Chromium {
  browser: Browser;
  context: BrowserContext;
  close(): Promise<void>;
}

export interface LaunchOptions {
  executable: string;
  env: Environment;
  /** What the browser may connect to by itself. */
  network: 'all' | 'loopback' | 'none';
}

const QUIET = ['--disable-background-networking', '--disable-component-update', '--disable-sync'];
const NO_UDP = [
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
];
/** The rule covers numeric addresses too. With a proxy that cannot be found, WebRTC has no way out either. */
const NETWORK = {
  all: [],
  loopback: [
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1',
    '--proxy-server=http://offline.invalid',
    ...NO_UDP,
  ],
  none: [
    '--host-resolver-rules=MAP * ~NOTFOUND',
    '--proxy-server=http://offline.invalid',
    '--proxy-bypass-list=<-loopback>',
    ...NO_UDP,
  ],
};
const PASSED_ON =
  /^(PATH|HOME|LANG|LANGUAGE|LC_\w+|TZ|LD_LIBRARY_PATH|FONTCONFIG_\w+|SYSTEMROOT|LOCALAPPDATA|TE?MP|(https?|all|no)_proxy)$/i;
const FOLDER_PREFIX = 'a3s-browser-';

/** Starts a headless browser on an empty profile. It is driven over a pipe, and ends when that closes, however we end. */
export async function launch({ executable, env, network }: LaunchOptions): Promise<Chromium> {
  const { chromium } = await import('playwright-core');
  removeAbandonedFolders();
  const folder = mkdtempSync(join(tmpdir(), `${FOLDER_PREFIX}${process.pid}-`));
  let context: BrowserContext;
  try {
    context = await chromium.launchPersistentContext(join(folder, 'profile'), {
      executablePath: executable,
      args: [...QUIET, ...NETWORK[network]],
      // Chromium refuses to sandbox itself as root.
      chromiumSandbox: process.getuid?.() !== 0 && env.A3S_BROWSER_NO_SANDBOX !== '1',
      env: {
        ...Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_ON.test(name))),
        // Crash reports and caches would otherwise go beside the user's own profile.
        XDG_CONFIG_HOME: folder,
        XDG_CACHE_HOME: folder,
        XDG_DATA_HOME: folder,
      },
      artifactsDir: join(folder, 'artifacts'),
      acceptDownloads: false,
      // The host closes its domains on a signal.
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: 30_000,
    });
  } catch (error) {
    remove(folder);
    const advice = /sandboxing failed|No usable sandbox/i.test(String(error))
      ? 'This system gives it no sandbox. Use the Chrome or Chromium of its package manager, or set A3S_BROWSER_NO_SANDBOX=1.'
      : 'Run it by hand to see what it lacks, or set A3S_BROWSER_EXECUTABLE to a Chrome or Chromium that works.';
    throw browserError('launch_failed', `${executable} did not start: ${errorSummary(error)}`, advice);
  }
  const close = () =>
    context
      .close()
      .finally(() => remove(folder))
      .catch(swallow('close the browser'));
  return { browser: context.browser() as Browser, context, close };
}

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    // It is another user's, or the next launch removes it.
    logSwallowed('remove a browser profile', error);
  }
}

/** A process that was killed could not remove its profile. */
function removeAbandonedFolders(): void {
  for (const name of readdirSync(tmpdir())) {
    const owner = new RegExp(`^${FOLDER_PREFIX}(\\d+)-\\w{6}$`).exec(name)?.[1];
    if (owner && !processExists(Number(owner))) remove(join(tmpdir(), name));
  }
}
