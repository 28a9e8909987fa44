import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { deferred } from '../../base/async/deferred.ts';
import { PLATFORM, type Platform } from '../../base/platform.ts';
import { Meter } from '../../base/process/meter.ts';
import { quote } from '../../base/process/programs.ts';
import { SandboxProcesses } from '../../base/process/usage.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { Job } from './job.ts';
import type { PipePool } from './pipes.ts';

/** The next command's shell starts once this one has ended or has run this long, so that it does not slow a quick one. */
const PREPARE_AFTER_MS = 20;

const readFields = (...names: string[]): string => names.map((name) => `IFS= read -r -d '' a3s_${name}`).join(' && ');

/** A fresh bash that waits for its command. It is one line, so that the command's own lines keep their numbers. */
const AWAIT = [
  '[ -z "$1" ] || . "$1"',
  'set --',
  `${readFields('id', 'in', 'out', 'command')} || exit`,
  'echo "started $a3s_id $$"',
  'exec <"$a3s_in" >"$a3s_out" 2>&1 || exit',
  'SECONDS=0',
  'eval -- "$a3s_command"',
].join('; ');

/** The last line also reports when the command ended, and what its processes wrote. */
const RUN = `set -m
trap 'kill -KILL -- "-$!"' TERM PIPE
"$BASH" -c ${quote(AWAIT)} bash "\${2-$a3s_prelude}" <&0 &
wait "$!"
a3s_status=$?
IFS= read -r -d '' a3s_usage </proc/self/io
echo exited "$1" "$a3s_status" $EPOCHREALTIME $a3s_usage`;

/**
 * Reads requests of four NUL-ended fields, numbered from 0, and hands each command to a fresh bash with a process
 * group of its own, which was started ahead of need. When its input ends, as it does however a3s dies, it ends them all.
 * A watched group may outlive its command, and is then hung up on, as by a terminal that closes.
 * A subshell of macOS's bash 3.2 cannot be counted on to start a group, so there a new shell does.
 */
export const launcherScript = (platform = PLATFORM): string => `
a3s_prelude=$1
exec 2>/dev/null 3>&- 4>&-
trap : PIPE
run() { ${platform === 'linux' ? RUN : `exec "$BASH" --norc -c ${quote(RUN)} run "$@" "$a3s_prelude"`}; }
prepare() { exec 4>&-; exec 4> >(run "$1"); }
hand() { printf '%s\\0' "$a3s_id" "$a3s_in" "$a3s_out" "$a3s_command" >&4; }
watch() { trap 'kill -HUP -- "-$1"; exit' TERM; while kill -0 -- "-$1" && sleep 5; do :; done; }
prepare 0
echo ready
while ${readFields('id', 'in', 'out', 'command')}; do
  if [ "$a3s_id" = signal ]; then kill -s "$a3s_in" -- "-$a3s_out"; continue; fi
  if [ "$a3s_id" = watch ]; then watch "$a3s_out" >/dev/null 4>&- & continue; fi
  if [ "$a3s_id" = prepare ]; then prepare "$a3s_in"; continue; fi
  hand || { prepare "$a3s_id"; hand; }
  exec 4>&-
done
kill 0`;

export interface LauncherOptions {
  confinement: Confinement;
  /** The command line up to and including bash. */
  command: string[];
  cwd: string;
  env: Record<string, string>;
  pipes: PipePool;
  /** A file that each command's shell sources while it waits. */
  prelude?: string;
  platform?: Platform;
}

export interface LaunchOptions {
  /** The command as it was given, if what runs is a rewriting of it. */
  source?: string;
  withInput?: boolean;
  /** It serves a3s and not the model, so it keeps neither its launcher nor the process alive. */
  service?: boolean;
  /** It puts something in the background, which has to end with the launcher too. */
  leavesProcesses?: boolean;
}

/** What starts a session's commands. */
export type Launch = Pick<Launcher, 'alive' | 'idle' | 'launch' | 'close'>;

/** A small shell that stays running, so that a sandbox is built once and not for every command. */
export class Launcher {
  /** Rejects with what the process printed, if it never came up. */
  readonly ready: Promise<void>;
  readonly #options: LauncherOptions;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #jobs = new Map<string, Job>();
  #sandbox: SandboxProcesses | undefined;
  #alive = true;
  #closing = false;
  #count = 0;
  /** The number of the last command whose shell was started ahead. */
  #prepared = 0;

  constructor(options: LauncherOptions) {
    const { command, cwd, env, platform, prelude = '' } = options;
    const [program = '', ...args] = command;
    const ready = deferred<void>();
    this.ready = ready.promise;
    this.#options = options;
    // Detached, it has no terminal, so that nothing it runs can wait for a password on the user's.
    this.#process = spawn(program, [...args, '--norc', '-c', launcherScript(platform), 'bash', prelude], {
      cwd,
      env,
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
    });
    for (const extra of this.#process.stdio.slice(3) as Socket[]) extra.unref().on('error', () => {});

    let complaint = '';
    let partial = '';
    this.#process.stderr.on('data', (text) => (complaint += text));
    this.#process.stdin.on('error', () => {});
    this.#process.stdout.on('data', (text) => {
      const lines = (partial + text).split('\n');
      partial = lines.pop() ?? '';
      for (const line of lines) {
        const [word, id = '', value, ...report] = line.split(' ');
        const job = this.#jobs.get(id);
        if (word === 'ready') ready.resolve();
        else if (word === 'started') {
          job?.meter.started(Number(value), line.length + 1);
          job?.started(Number(value));
        } else job?.exited(Number(value), report.join(' '));
      }
    });
    this.#process.on('error', (error) => (complaint = error.message));
    this.#process.on('exit', () => (this.#alive = false));
    this.#process.stdout.on('close', async () => {
      if (!this.#process.stderr.closed) await once(this.#process.stderr, 'close');
      this.#alive = false;
      ready.reject(new Error(complaint.trim() || 'it ended at once'));
      for (const job of this.#jobs.values()) job.exited(137);
    });
    this.ready.then(
      () => this.#holdEventLoop(),
      () => {},
    );
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** bubblewrap reports a process inside the sandbox on descriptor 3. */
  get innerPid(): Promise<number> {
    return json((this.#process.stdio[3] as Socket).ref() as Readable).then(
      (info) => (info as Record<string, number>)['child-pid'] ?? 0,
    );
  }

  /** What bubblewrap reads from descriptor 4. */
  sendData(text: string): void {
    (this.#process.stdio[4] as Socket).end(text);
  }

  get idle(): boolean {
    return [...this.#jobs.values()].every((job) => job.isService);
  }

  async launch(command: string, onOutput: (text: string) => void, options: LaunchOptions): Promise<Job> {
    const { withInput, service, leavesProcesses } = options;
    const { pipes, confinement } = this.#options;
    const output = await pipes.take();
    const input = withInput ? await pipes.take() : undefined;
    const channel = pipes.open(output, input);
    if (confinement === 'write' && process.platform === 'linux')
      this.#sandbox ??= new SandboxProcesses(this.#process.pid ?? 0);
    const job = new Job({
      confinement,
      channel,
      meter: new Meter(options.source ?? command, channel.received, this.#sandbox),
      service,
      onOutput,
      signal: (name, group) => this.#request('signal', name, String(group), ''),
    });
    if (leavesProcesses) job.group.then((group) => group && this.#request('watch', '', String(group), ''));
    const id = String(this.#count++);
    this.#jobs.set(id, job);
    this.#holdEventLoop();
    const timer = setTimeout(() => this.#prepareNext(), PREPARE_AFTER_MS).unref();
    job.finished.then(() => {
      clearTimeout(timer);
      this.#prepareNext();
      this.#jobs.delete(id);
      this.#holdEventLoop();
    });
    if (this.#alive) this.#request(id, input ?? '/dev/null', output, command);
    else job.exited(137);
    return job;
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#holdEventLoop();
    await Promise.all([...this.#jobs.values()].map((job) => job.stop()));
    this.#alive = false;
    this.#process.stdin.end();
  }

  #prepareNext(): void {
    if (!this.#alive || this.#prepared === this.#count) return;
    this.#prepared = this.#count;
    this.#request('prepare', String(this.#count), '', '');
  }

  #request(...fields: [string, string, string, string]): void {
    this.#process.stdin.write(`${fields.join('\0')}\0`);
  }

  /** An idle launcher must not keep a program that forgot `close()` from exiting. */
  #holdEventLoop(): void {
    const { stdin, stdout, stderr } = this.#process;
    for (const handle of [this.#process, stdin, stdout, stderr] as Socket[]) {
      if (this.idle && !this.#closing) handle.unref();
      else handle.ref();
    }
  }
}
