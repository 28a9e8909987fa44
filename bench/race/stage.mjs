// One agent's home, workspace and terminal, and the processes that it starts.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { write } from './agents.mjs';
import { startModel } from './model.mjs';

// `race` gives this program a network with loopback only, which the peers must not run without.
if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Start this through bench/race/race.');

const children = new Set();
const homePrefix = join(process.env.RACE_DIR, 'run-');
const procFile = (pid, name) => {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
};

/** The processes started here, the daemons that carry a stage's HOME, and their descendants. */
function agentPids() {
  const all = readdirSync('/proc').map(Number).filter(Boolean);
  const parents = new Map(all.map((pid) => [pid, Number(procFile(pid, 'stat').split(') ').at(-1).split(' ')[1])]));
  const found = new Set(
    all.filter((pid) => children.has(pid) || procFile(pid, 'environ').includes(`HOME=${homePrefix}`)),
  );
  for (const parent of found) for (const pid of all) if (parents.get(pid) === parent) found.add(pid);
  return [...found];
}

/** CPU seconds and resident megabytes (PSS), summed over the agent's processes. */
export function usage() {
  const total = { cpu: 0, memory: 0 };
  for (const pid of agentPids()) {
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
      total.cpu += stat.slice(11, 15).reduce((sum, ticks) => sum + ticks / 100, 0);
      total.memory += /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1] / 1024;
    } catch {
      // The process ended between the listing and the read.
    }
  }
  return total;
}

export async function stopAgent() {
  for (const pid of agentPids()) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      /* already gone */
    }
  }
  children.clear();
  await sleep(100);
}

export async function until(condition, what, seconds = 60) {
  const deadline = performance.now() + seconds * 1000;
  while (!condition()) {
    if (performance.now() > deadline) throw new Error(`no ${what} in ${seconds} s`);
    await sleep(1);
  }
  return performance.now();
}

function openTerminal(argv, options) {
  const size = { cols: 120, rows: 40 };
  const screen = new xterm.Terminal({ ...size, scrollback: 20000, allowProposedApi: true });
  // Echo is off, so typed text appears only when the agent draws it.
  const child = pty.spawn('sh', ['-c', 'stty -echo; exec "$@"', 'sh', ...argv], { ...size, ...options });
  children.add(child.pid);
  const terminal = {
    started: performance.now(),
    bytes: 0,
    clears: 0,
    text: '',
    type: (keys) => child.write(keys),
    screen,
    child,
  };
  screen.onData(terminal.type);
  // Agents ask for the foreground and background colours, and wait for the answer.
  for (const [code, colour] of [
    [10, 'ffff/ffff/ffff'],
    [11, '0000/0000/0000'],
  ])
    screen.parser.registerOscHandler(code, () => {
      terminal.type(`\x1b]${code};rgb:${colour}\x1b\\`);
      return true;
    });
  child.onData((data) => {
    terminal.bytes += Buffer.byteLength(data);
    terminal.clears += data.split('\x1b[2J').length - 1;
    screen.write(data, () => {
      const buffer = screen.buffer.active;
      terminal.text = Array.from({ length: screen.rows }, (_, y) =>
        buffer.getLine(buffer.baseY + y).translateToString(true),
      ).join('\n');
    });
  });
  return terminal;
}

/** A fresh home, a git workspace of `files` source files, and a model that follows `stage.script`. */
export async function createStage(agent, files) {
  const root = mkdtempSync(homePrefix);
  const [home, workspace] = [join(root, 'home'), join(root, 'work')];
  for (let n = 0; n < files; n++)
    write(join(workspace, `src/m${n % 50}/f${n}.ts`), `export const value${n} = ${n};\n`.repeat(40));
  execFileSync(
    'sh',
    ['-c', 'git init -q && git add . && git -c user.name=r -c user.email=r@localhost -c gc.auto=0 commit -qm start'],
    { cwd: workspace },
  );
  const stage = { home, workspace, script: () => ({ text: 'Done.' }) };
  const model = await startModel((n) => stage.script(n));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TERM: 'xterm-256color',
    COLORTERM: 'truecolor',
    LANG: 'C.UTF-8',
    SHELL: '/bin/bash',
  };
  const options = { cwd: workspace, env: { ...env, ...agent.configure({ home, workspace, url: model.url }) } };
  return Object.assign(stage, {
    requests: model.requests,
    terminal: (argv) => openTerminal(argv, options),
    async headless([command, ...args]) {
      const started = performance.now();
      const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'], timeout: 300_000 });
      children.add(child.pid);
      let output = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
      const [code] = await once(child, 'exit');
      return { code, output, started, ended: performance.now() };
    },
    async close() {
      await stopAgent();
      model.close();
      rmSync(root, { recursive: true, force: true });
    },
  });
}
