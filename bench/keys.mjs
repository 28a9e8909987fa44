// `npm run bench keys`: how soon the chat's screens open, and how soon a key shows in them, on large inputs.

import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, startModel } from '../test/support/model.js';
import { ctrl, KEYS, openTerminal } from '../test/support/terminal.js';
import { A3S, environmentFor, median, quantile, repeat, scratch } from './support/measure.mjs';

const RUNS = Number(process.env.RUNS ?? 5);
const { home } = scratch();
const model = await startModel();
const env = environmentFor(home, model);
const range = (count) => Array.from({ length: count }, (_, n) => n);

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function saveSession(cwd, turns, reply) {
  const usage = {
    prompt_tokens: 1,
    completion_tokens: 1,
    total_tokens: 2,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
  };
  const message = (role, text, rest) => ({
    type: 'message',
    message: { role, content: [{ type: 'text', text }], ...rest },
  });
  const turn = (n) => [
    message('user', `Prompt ${n}`),
    message('assistant', reply(n), { model: 'b/m', stop: 'end', usage }),
  ];
  const entries = [{ type: 'session', format: 1, workspace: cwd }, ...range(turns).flatMap(turn)];
  const path = join(cwd, '.a3s/tui/sessions/v1/sessions', `${randomUUID()}.jsonl`);
  write(path, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
}

const markdown = (n) =>
  `## Step ${n}\n\n${range(40)
    .map((k) => `- **item ${k}** of \`step${n}\`, 缓存未命中时回退\n`)
    .join('')}\n\`\`\`ts\n${'const hit = cache.get(id);\n'.repeat(6)}\`\`\`\nEnd of ${n}.`;
const code = (n) => `export const value${n} = (id: string): number => cache.get(id) ?? ${n}; // 第 ${n} 行\n`;
const letters = [...'thequickbrownfoxjumpsoverthelazydog'];
const scrolling = range(10).flatMap(() => [KEYS.up, '\x1b[5~', '\x1b[5~', KEYS.down]);

/** `opens` is what to type beforehand, the key that opens the screen, and what shows that it has. */
const CASES = {
  'the prompt, after 2,000 turns': {
    prepare: (cwd) => saveSession(cwd, 2000, markdown),
    args: ['resume'],
    keys: letters,
  },
  'Ctrl+T, 100,000 lines of replies': {
    prepare: (cwd) => saveSession(cwd, 2000, markdown),
    args: ['resume'],
    opens: ['', ctrl('t'), 'Transcript'],
    keys: [...scrolling, 'g', ']', 'G', '/', ...'step7,', KEYS.enter, 'n'],
  },
  'Ctrl+T, 100,000 lines of output': {
    args: ['--mode', 'auto', '--sandbox', 'off'],
    async before(terminal) {
      const command = 'seq -f "compiled module %g, 没有错误" 100000';
      model.script = ({ results }) => (results.length ? 'Built.' : { calls: [call('bash', { command })] });
      await terminal.enter('go');
      await terminal.sees('Built.');
    },
    opens: ['', ctrl('t'), 'Transcript'],
    keys: [...scrolling, 'g', 'G', '/', ...'e 777,', KEYS.enter],
  },
  'the editor, 100,000 lines': {
    prepare: (cwd) => write(join(cwd, 'big.ts'), range(100_000).map(code).join('')),
    opens: ['/ide big.ts', KEYS.enter, 'NORMAL'],
    keys: ['G', ...scrolling, 'o', ...letters, KEYS.enter, ctrl('z')],
  },
  '/ide, a folder of 100,000 entries': {
    prepare: (cwd) => range(100_000).map((n) => write(join(cwd, `file${n}.ts`), '')),
    opens: ['/ide', KEYS.enter, 'FILES'],
    keys: [...range(40).map(() => KEYS.down), 'G', 'g'],
  },
  '@, 100,000 files': {
    prepare: (cwd) => range(100_000).map((n) => write(join(cwd, `packages/p${n % 200}/src/m${n % 7}/file${n}.ts`), '')),
    opens: ['', '@', 'packages/'],
    keys: [...'p17srcfile417', ...range(12).map(() => KEYS.backspace), ...'file99999'],
  },
  '/resume, 1,000 sessions, ten of 50 MB': {
    prepare: (cwd) =>
      range(1000).map((n) => saveSession(cwd, n % 100 ? 10 : 2500, () => 'x'.repeat(n % 100 ? 8000 : 20_000))),
    opens: ['/resume', KEYS.enter, 'type to search'],
    keys: [...'prompt', ...range(20).map(() => KEYS.down)],
  },
};

async function measure(cwd, { args = [], before, opens, keys }) {
  const terminal = openTerminal([process.execPath, A3S, ...args], { cwd, env, cols: 160, rows: 50 });
  /** From a key to the emulator having drawn the next frame that holds `text`. */
  const timed = async (key, text = '') => {
    await sleep(60);
    const [start, from] = [performance.now(), terminal.raw.length];
    terminal.type(key);
    await new Promise((resolve) => {
      const listener = terminal.screen.onWriteParsed(
        () => terminal.raw.slice(from).includes(text) && resolve(listener.dispose()),
      );
    });
    return performance.now() - start;
  };
  try {
    await terminal.until(() => terminal.raw.includes('% context'), 60_000, 200);
    await before?.(terminal);
    terminal.type(opens?.[0] ?? '');
    await sleep(1500);
    terminal.raw = '';
    const opening = opens && (await timed(opens[1], opens[2]));
    const times = [];
    for (const key of keys) times.push(await timed(key));
    return { opening, times };
  } finally {
    process.kill(terminal.pid, 'SIGTERM');
    await terminal.exited;
  }
}

try {
  const table = {};
  for (const [name, each] of Object.entries(CASES).filter(([name]) => name.includes(process.argv[2] ?? ''))) {
    const cwd = mkdtempSync(join(home, 'work-'));
    each.prepare?.(cwd);
    const runs = await repeat(RUNS, () => measure(cwd, each));
    const typical = (pick) => +median(runs.map(pick)).toFixed(1);
    table[name] = {
      ...(each.opens && { 'opens, ms': typical(({ opening }) => opening) }),
      'key p50, ms': typical(({ times }) => quantile(times, 0.5)),
      'key p95, ms': typical(({ times }) => quantile(times, 0.95)),
      'slowest key, ms': typical(({ times }) => quantile(times, 1)),
    };
    rmSync(cwd, { recursive: true });
  }
  console.table(table);
} finally {
  model.close();
}
