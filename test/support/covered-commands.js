// The manual's commands that need a server, a download or minutes. Each is left to another test file, which fails
// unless it really started that command and saw it exit with 0.
import { spawnSync } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');

/** A pattern matches the command both as the manual writes it and as the test runs it. */
export const COVERED_ELSEWHERE = [
  [/^a3s exec --attempts \d .+$/, 'cli/attempts'],
  [/^a3s exec --background .+$/, 'cli/background'],
  [/^a3s attach( [\w-]+)?$/, 'cli/background'],
  [/^a3s stop( [\w-]+)?$/, 'cli/background'],
  [/^a3s auth login$/, 'cli/auth'],
  [/^a3s auth login -$/, 'cli/auth'],
  [/^a3s auth status$/, 'cli/auth'],
  [/^a3s auth logout$/, 'cli/auth'],
  [/^a3s asset publish skill fix --dry-run( --json)?$/, 'cli/asset'],
  [/^a3s asset publish skill fix --yes$/, 'cli/asset'],
  [/^a3s asset deploy skill fix --yes$/, 'cli/asset'],
  [/^a3s asset status skill fix$/, 'cli/asset'],
  [/^a3s asset open skill fix$/, 'cli/asset'],
  [/^a3s code harness( --port 0 .+)?$/, 'hosts/service'],
  [/^a3s doctor --live$/, 'cli/doctor-live'],
  [/^a3s mcp login( \w+)?$/, 'mcp/http'],
  [/^a3s mcp logout( \w+)?$/, 'mcp/http'],
  [/^a3s worker( --workspace \S+)?( --concurrency 1 --mode plan)?$/, 'real/fleet'],
  [/^a3s install use\/browser( --force --yes)?$/, 'real/browser'],
  [/^a3s use browser render \S+( --json)?$/, 'real/browser'],
  [/^a3s install use\/ocr( --yes --json)?$/, 'real/ocr'],
  [/^a3s install use\/ocr --dry-run$/, 'use/ocr'],
  [/^a3s use ocr extract \S+( --pages \S+)?( --json)?$/, 'real/ocr'],
  [/^a3s install use\/office( --json)?$/, 'real/office'],
  [/^npm run release( --| --out \S+ --url \S+)?$/, 'real/release'],
  [/^npm run soak( \d+ \d+)?$/, 'real/soak'],
  [/^npm run generate( --check)?$/, 'bridge/alignment'],
];

const succeeded = [];

function recordExit([script = '', ...args], status) {
  if (status !== 0) return;
  const path = relative(ROOT, script);
  const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const name = Object.keys(scripts).find((each) => scripts[each].endsWith(`node ${path}`));
  succeeded.push([path === 'bin/a3s' ? 'a3s' : `npm run ${name}`, ...args].join(' '));
}

/** Node does not announce what `spawnSync` starts, so a script that counts is run through this. */
export function runNodeSync(args) {
  const result = spawnSync(process.execPath, args, { encoding: 'utf8' });
  recordExit(args, result.status);
  return result;
}

/** Watches the processes that a test file starts. Gives a function that lists the commands that it still owes. */
export function watchCommands(testPath) {
  const owed = COVERED_ELSEWHERE.filter(([, file]) => testPath === join(ROOT, `test/${file}.test.js`));
  if (owed.length > 0)
    subscribe('child_process', ({ process: child }) =>
      child.once('exit', (status) => recordExit(child.spawnargs.slice(1), status)),
    );
  return () => owed.map(([pattern]) => pattern).filter((pattern) => !succeeded.some((line) => pattern.test(line)));
}
