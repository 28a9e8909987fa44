import { execFile } from 'node:child_process';
import { TimeoutError, withTimeout } from '../../base/async/timeout.ts';
import { A3sError, type ErrorCode } from '../../base/errors.ts';
import { isOn } from '../../base/home.ts';
import type { Integer } from '../../base/integer.ts';
import { duration, fields, flag, text } from '../../base/validate.ts';
import { useHostPath } from './host-path.ts';

const INSTALL_TIMEOUT_MS = 600_000;

export interface HeadlessConfig {
  /** The browser to use, in place of the managed one or the system's. */
  browserPath?: string;
  /** `false` fails where there is no browser, and downloads none. */
  autoDownloadMoli?: boolean;
}

export interface BrowserStatus {
  readiness: 'ready' | 'missing' | 'broken';
  /** Empty unless it is ready. */
  version: string;
  executable?: string;
  provider?: 'custom' | 'managed' | 'system';
  message: string;
}

const checkConfig = fields({ browserPath: text, autoDownloadMoli: flag });

/** Runs a command of the A3S Use host, which alone finds and installs browsers. */
function runHost<Data>(words: string[], { browserPath }: HeadlessConfig, signal?: AbortSignal): Promise<Data> {
  const env = { ...process.env, ...(browserPath && { A3S_BROWSER_EXECUTABLE: browserPath }) };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [useHostPath(), '--output', 'json', ...words], { env, signal }, (failure, stdout) => {
      if (!stdout.endsWith('}\n')) return reject(failure ?? new Error('The A3S Use host gave no answer.'));
      const { data, error }: { data: Data; error?: { code: ErrorCode; message: string; suggestion?: string } } =
        JSON.parse(stdout);
      if (error) reject(new A3sError(error.code, error.message, error.suggestion));
      else resolve(data);
    });
  });
}

export async function moliRuntimeInfo(config: HeadlessConfig = {}, signal?: AbortSignal): Promise<BrowserStatus> {
  checkConfig(config, 'config');
  type Found = Omit<BrowserStatus, 'version'> & { version?: string; path?: string };
  const found = await runHost<Found>(['use', 'browser', 'doctor'], config, signal);
  const { readiness, version = '', path: executable, provider, message } = found;
  return { readiness, version, executable, provider, message };
}

export async function ensureMoli(
  config: HeadlessConfig = {},
  timeoutMs: Integer = INSTALL_TIMEOUT_MS,
  signal?: AbortSignal,
): Promise<string> {
  duration(timeoutMs, 'timeoutMs');
  const { A3S_BROWSER_EXECUTABLE, A3S_NO_AUTO_INSTALL } = process.env;
  const ensure = async (stop: AbortSignal) => {
    let status = await moliRuntimeInfo(config, stop);
    // A browser that was named would be used all the same.
    const isNamed = config.browserPath || A3S_BROWSER_EXECUTABLE;
    if (status.readiness !== 'ready' && !isNamed && config.autoDownloadMoli !== false && !isOn(A3S_NO_AUTO_INSTALL)) {
      await runHost(['install', 'use/browser', '--yes'], config, stop);
      status = await moliRuntimeInfo(config, stop);
    }
    if (status.readiness === 'ready' && status.executable) return status.executable;
    const next = isNamed ? 'Name a Chrome or Chromium that runs.' : 'Run `a3s install use/browser`.';
    throw new A3sError('use.browser.runtime_missing', status.message, next);
  };
  return withTimeout(timeoutMs, ensure, signal).catch((error) => {
    if (!(error instanceof TimeoutError)) throw error;
    throw new A3sError('LIMIT_REACHED', `No browser was ready in ${timeoutMs} ms.`, 'Allow more time.');
  });
}
