import { PLATFORM } from '../../base/platform.ts';
import { quote } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import type { Confinement } from '../../protocol/modes.ts';
import { openProbeShell } from './probe.ts';
import type { Shell } from './shell.ts';

const TIMEOUT_MS = 30_000;
const NOT_FOUND = 127;

const node = (script: string): string => `${quote(process.execPath)} -e ${quote(script)}`;
const IN_TMP = 'folder=$(mktemp -d "$TMPDIR/a3s.XXXXXX") && cd "$folder" || exit';
const connectTo = (address: string): string =>
  node(`const server = net.createServer((socket) => socket.end()).listen(${address}, () => {
    const address = server.address();
    net.connect(address.port ? { port: address.port, host: address.address } : address).on('end', () => server.close()).resume();
  })`);
const HERE_DOCUMENT = 'cd / && cat <<END | grep -q works\nworks\nEND';
const GIT = 'git -c user.name=a3s -c user.email=a3s@localhost -c commit.gpgsign=false -c core.hooksPath=/dev/null';

/** What builds and tests do all the time, and a sandbox most often breaks. Each writes only in a temporary folder. */
const TRIALS: [name: string, command: string, confinement?: Confinement][] = [
  ['a temporary file', 'file=$(mktemp) && echo works >"$file" && grep -q works "$file" && rm "$file"'],
  ['a here-document', HERE_DOCUMENT],
  ['a read-only command', HERE_DOCUMENT, 'read'],
  ['a Unix socket', `${IN_TMP}; ${connectTo("path.resolve('s')")}`],
  ['a local port', connectTo("0, '127.0.0.1'")],
  ['a pty', PLATFORM === 'darwin' ? 'script -q /dev/null test -t 0' : "script -qec 'test -t 0' /dev/null"],
  [
    'a file watch',
    `${IN_TMP}; ${node("fs.watch('.', () => process.exit()); setInterval(() => fs.writeFileSync('a', ''), 20)")}`,
  ],
  ['git', `${IN_TMP}; git init -q && echo a >a && git add a && ${GIT} commit -qm a`],
];

export interface Trial {
  name: string;
  /** `untried` if its program is not installed. */
  outcome: 'works' | 'fails' | 'untried';
  reason: string;
}

/** Does real work in the sandbox. Throws if it does not start. */
export async function trySandbox(config: Config, workspace: string): Promise<Trial[]> {
  const shell = openProbeShell(config, workspace);
  try {
    const problem = await shell.sandboxProblem('write');
    if (problem) throw problem;
    return await Promise.all(TRIALS.map((trial) => run(shell, ...trial)));
  } finally {
    await shell.close();
  }
}

async function run(shell: Shell, name: string, command: string, confinement: Confinement = 'write'): Promise<Trial> {
  let output = '';
  const job = await shell.start(command, confinement, (text) => (output += text));
  const timer = setTimeout(() => {
    output = `Error: it did not end in ${TIMEOUT_MS / 1000} s\n${output}`;
    void job.stop();
  }, TIMEOUT_MS);
  const status = await job.finished.finally(() => clearTimeout(timer));
  const lines = output.trim().split('\n');
  // Node prints the source of an error before it, and its own version after.
  const reason = lines.find((line) => /^\w*Error\b/.test(line)) ?? (lines.at(-1) || `exit code ${status}`);
  return { name, outcome: status === 0 ? 'works' : status === NOT_FOUND ? 'untried' : 'fails', reason };
}
