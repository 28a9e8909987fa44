import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { ifExists } from '../../base/errors.ts';
import { removeTemporary } from '../../base/fs/remove-temporary.ts';
import { swallow } from '../../base/logger.ts';
import { slashed } from '../../base/platform.ts';
import { killTree, ownGroup } from '../../base/process/kill-tree.ts';
import { Meter } from '../../base/process/meter.ts';
import { quote } from '../../base/process/programs.ts';
import { Job } from './job.ts';
import type { Launch, LauncherOptions, LaunchOptions } from './launcher.ts';

export interface DirectOptions extends Pick<LauncherOptions, 'cwd' | 'env'> {
  bash: string;
  /** A private folder, for the scripts. */
  folder: string;
}

/** Starts a bash for each command, with no sandbox. It is for Windows, which has no FIFOs to reach a launcher through. */
export class DirectLauncher implements Launch {
  alive = true;
  readonly #options: DirectOptions;
  readonly #jobs = new Set<Job>();
  #count = 0;

  constructor(options: DirectOptions) {
    this.#options = options;
  }

  get idle(): boolean {
    return [...this.#jobs].every((job) => job.isService);
  }

  async launch(command: string, onOutput: (text: string) => void, options: LaunchOptions): Promise<Job> {
    const { withInput, service, source } = options;
    const { bash, cwd, env, folder } = this.#options;
    const script = slashed(join(folder, `${this.#count++}.sh`));
    const groupFile = `${script}.group`;
    // In a file, since a Windows command line holds 32 KiB, and bash would read its backslashes differently.
    writeFileSync(script, `exec 2>&1; echo $$ >${quote(groupFile)}; eval ${quote(command)}`, { mode: 0o600 });
    const spawning = { cwd, env, ...ownGroup() };
    const child = spawn(bash, [script], { ...spawning, stdio: [withInput ? 'pipe' : 'ignore', 'pipe', 'ignore'] });
    const [input, output] = [child.stdin ?? undefined, child.stdout] as [Socket | undefined, Socket];
    if (service) for (const handle of [child, input]) handle?.unref();
    const signal = (name: 'TERM' | 'KILL') => {
      killTree(child, `SIG${name}`);
      // Windows loses the parent of bash's own programs, such as sleep. Bash keeps groups of its own that have them.
      const group = Number(ifExists(() => readFileSync(groupFile, 'latin1')));
      if (name === 'KILL' && group > 1)
        spawn(bash, ['-c', `kill -KILL -- -${group}`], { ...spawning, stdio: 'ignore' }).on(
          'error',
          swallow('kill a process group'),
        );
    };
    const channel = { input, output, received: () => output.bytesRead };
    const meter = new Meter(source ?? command, channel.received);
    const job = new Job({ confinement: 'none', channel, meter, service, onOutput, signal });
    child.on('spawn', () => job.started(child.pid ?? 0));
    child.on('exit', (code) => job.exited(code ?? 137));
    child.on('error', ({ message }) => {
      onOutput(message);
      job.exited(127);
    });
    this.#jobs.add(job);
    job.finished.then(() => {
      this.#jobs.delete(job);
      removeTemporary(script);
    });
    return job;
  }

  async close(): Promise<void> {
    this.alive = false;
    await Promise.all([...this.#jobs].map((job) => job.stop()));
  }
}
