import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { A3sError } from '../../base/errors.ts';
import type { Environment } from '../../base/home.ts';
import type { RunFailure } from '../../protocol/events.ts';
import type { Prompt } from '../../protocol/prompt.ts';

/** It is sent over IPC, since other users can read a command line. */
export interface BackgroundJob {
  /** Those of `a3s exec`. */
  flags: object;
  /** Without one, the last run of the session that `flags` resumes goes on. */
  prompt?: Prompt;
  schema?: Record<string, unknown>;
}

/** What the new process says until its run has begun. */
export type LaunchMessage =
  | { type: 'progress' | 'warn'; text: string }
  | { type: 'started'; sessionId: string }
  | { type: 'failed'; error: RunFailure };

interface LaunchOptions {
  cwd: string;
  env: Environment;
  onNews?(kind: 'progress' | 'warn', text: string): void;
}

/** Starts `a3s exec` with no terminal. Gives the session's id once its prompt is saved, or rejects as `exec` would. */
export function launch(job: BackgroundJob, { cwd, env, onNews }: LaunchOptions): Promise<string> {
  const child = spawn(process.execPath, [createRequire(import.meta.url).resolve('#command'), '__background'], {
    cwd,
    env,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const started = new Promise<string>((resolve, reject) => {
    const fail = (why: string) =>
      reject(new A3sError('RUN_ABANDONED', `The background process ${why}.`, 'Run it in the foreground to see why.'));
    child.on('error', (error) => fail(`could not start in ${cwd}: ${error.message}`));
    child.on('disconnect', () => fail('ended before the run began'));
    child.on('message', (message: LaunchMessage) => {
      if (message.type === 'started') resolve(message.sessionId);
      else if (message.type === 'failed')
        reject(new A3sError(message.error.code, message.error.message, message.error.suggestion));
      else onNews?.(message.type, message.text);
    });
    child.once('spawn', () => child.send(job));
  });
  return started.finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}
