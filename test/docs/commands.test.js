// Every `a3s …` and `npm run …` of the manual. A new `a3s` command is run as written, and has to succeed.
// One that needs more, and every new npm script, goes into one of the tables below, or COVERED_ELSEWHERE.
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { COVERED_ELSEWHERE } from '../support/covered-commands.js';
import { isVerifier, verdict } from '../support/goals.js';
import { commandsIn, documentedCommands } from '../support/manual.js';
import { stdioServer } from '../support/mcp.js';
import { describeWith } from '../support/programs.js';
import { researcher } from '../support/research.js';
import { writePackage } from '../support/use-packages.js';
import { article, startWeb } from '../support/web.js';
import { A3S, createWorld, ROOT } from '../support/world.js';

/** What stands for the reader's own values, and what completes a command that a sentence only names. */
const VALUES = [
  [/ …$|^a3s install$/, (found) => `${found.replace(' …', '')} --help`],
  [/ exec( --\S+( (auto|off))?)*$/, '$& hello'],
  [/ mcp (get|remove) NAME$/, ' mcp $1 odd'],
  [' --base main', ' --base HEAD'],
  [/ plugin install( SOURCE)?$/, ' plugin install my-plugin --yes'],
  [/ flow run$/, '$& audit'],
  [/ loop run NAME$/, ' loop run nightly'],
  [/ session delete$/, '$& last --yes'],
  [/ model use.*/, ' model use test/m'],
  [/~\/project|\/srv\/repos\/shop/, '.'],
  ['QUERY', '"SQLite WAL"'],
  ['SHA256', '0'.repeat(64)],
  // In full, these would run every task and every test.
  [
    /^npm run eval( --)?(.*)/,
    (_, _dashes, flags) => `npm run eval --${flags.replace('openai/MODEL', 'test/m')} lost-cents`,
  ],
  [/^npm run test:quick$/, '$& -- test/docs -t "^the manual is read"'],
];

/** Commands that wait for keys, and what they then show. */
const SCREENS = [
  [/^a3s( code)?( resume)?$/, '% context'],
  [/^a3s ("PROMPT"|-c)$/, '% context'],
  [/^a3s (-r|--resume)$/, 'hello'],
  [/ setup$| --setup$/, 'Anthropic'],
];

/** What has to be there first. */
const PREPARATIONS = [
  [/ resume| session |^a3s -([cr]|-resume)/, (world) => world.exec('hello')],
  [/^a3s (revert|commit)/, (world) => world.exec('hello')],
  [/ worktree (diff|apply|remove) /, (world) => world.exec('--worktree', 'fix', 'hello')],
  [/ plugin /, (world) => world.write('my-plugin/commands/greet.md', 'Say hello.')],
  [/ plugin remove/, (world) => world.run(['plugin', 'install', 'my-plugin', '--yes'])],
  [/ loop run/, (world) => world.run(['code', 'loop', 'init', 'nightly', 'ci-sweeper'])],
  [/ config init/, (world) => world.sh(`rm ${world.configPath}`)],
  [/ flow run audit\.js/, (world) => world.sh('cp .a3s/flows/audit.js .')],
  [/notes\.tar\.gz/, (world) => world.sh(`tar czf notes.tar.gz -C ${writePackage(join(world.base, 'notes'))} .`)],
];

/** The npm scripts that are run here, in a copy of the project. */
const SCRIPTS = /^npm run (build|capture|demo|eval|lint|test:quick)( |$)/;

const DOCUMENTED = documentedCommands();
const rowsFor = (table, command) => table.filter(([pattern]) => pattern.test(command));
const isBenchmark = (command) => /^npm run bench( |$)/.test(command);
const RUN_HERE = DOCUMENTED.filter(
  (command) => rowsFor(COVERED_ELSEWHERE, command).length === 0 && !isBenchmark(command),
);
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** A project with the flow and the skill of the manual's own examples. Its only web is on loopback. */
async function readersWorld() {
  const pages = { '/wal': article('WAL', 'A WAL needs memory that all of its processes share.') };
  const web = await startWeb({ pages, results: ['/wal'] });
  const world = await createWorld({
    script: (request) => (isVerifier(request) ? verdict(true) : researcher()(request)),
    config: web.config + stdioServer('odd'),
    env: { EDITOR: 'true', npm_config_update_notifier: 'false' },
    files: {
      'package.json': '{ "scripts": { "test": "true" } }',
      'notes.md': 'Sessions are stored in the workspace, so that they move with it.',
      '.a3s/flows/audit.js': /```js\n(.*?)```/s.exec(read('docs/guides/flows.md'))[1],
      '.a3s/skills/fix/SKILL.md': /```markdown\n(.*?)```/s.exec(read('docs/guides/extensions.md'))[1],
    },
  });
  world.initGit();
  world.env.PATH = [dirname(A3S), dirname(process.execPath), world.env.PATH].join(delimiter);
  return world;
}

function copyOfProject(folder) {
  for (const name of readdirSync(ROOT).filter((each) => !/^(\.git|node_modules|release)$/.test(each)))
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

async function expectSuccess(world, command, cwd = world.workspace) {
  const line = VALUES.reduce((text, [placeholder, value]) => text.replace(placeholder, value), command);
  const [[, screen] = []] = rowsFor(SCREENS, command);
  if (screen) return world.terminal(['-c', `exec ${line}`], { command: ['bash'] }).sees(screen);
  const { code, stdout, stderr } = await world.run(['-c', line], { command: ['bash'], cwd });
  expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
}

describeWith('bubblewrap', 'the manual', () => {
  test.each(RUN_HERE.filter((command) => command.startsWith('a3s')))('%s', async (command) => {
    const world = await readersWorld();
    for (const [, prepare] of rowsFor(PREPARATIONS, command)) await prepare(world);
    await expectSuccess(world, command);
  });

  test.each(RUN_HERE.filter((command) => command.startsWith('npm')))('%s', { timeout: 180_000 }, async (command) => {
    expect(command, 'No test runs this. Add it to SCRIPTS or COVERED_ELSEWHERE.').toMatch(SCRIPTS);
    const world = await readersWorld();
    await expectSuccess(world, command, copyOfProject(join(world.base, 'clone')));
  });
});

// That file itself checks that the command ran: see support/covered-commands.js.
test.each(COVERED_ELSEWHERE)('%s is in the manual, and is left to test/%s', (pattern, file) => {
  expect(DOCUMENTED.filter((command) => pattern.test(command))).not.toEqual([]);
  expect(existsSync(join(ROOT, `test/${file}.test.js`))).toBe(true);
});

// The benchmarks take minutes and an idle machine, so only one is run. Of the rest, each import has to resolve.
test('npm run bench', { timeout: 180_000 }, async () => {
  await expectSuccess(await readersWorld(), 'npm run bench skills', ROOT);
  const named = DOCUMENTED.filter(isBenchmark).flatMap((command) => command.split(' ').slice(3));
  const all = readdirSync(join(ROOT, 'bench')).filter((name) => name.endsWith('.mjs'));
  expect(all).toEqual(expect.arrayContaining(named.filter((name) => /^[a-z]/.test(name)).map((name) => `${name}.mjs`)));
  const entryPoints = all.map((name) => join(ROOT, 'bench', name));
  const options = { bundle: true, write: false, packages: 'external', platform: 'node', format: 'esm', outdir: 'none' };
  expect((await build({ entryPoints, ...options, logLevel: 'silent' })).errors).toEqual([]);
});

test('the manual is read for commands in spans, tables and shell blocks', () => {
  const page = [
    'Run `a3s a [ID]`, but not `a3s-code`, nor a3s b.\n',
    '| x |\n| - |\n| `a3s c\\|d e` |\n',
    '```sh\nK=1 npm run f  # note\ngit diff | a3s g \\\n  --h > out\neval "$(a3s i)"\n```',
  ].join('\n');
  expect(commandsIn(page)).toEqual(['a3s a', 'a3s c e', 'a3s d e', 'npm run f', 'a3s g --h', 'a3s i']);
});
