import { Argument, Command, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { startDebugLog } from '../runtime/base/diagnostics/index.ts';
import { isOn, locateHome } from '../runtime/base/home.ts';
import { debug } from '../runtime/base/logger.ts';
import { trustSystemCertificates } from '../runtime/base/net/tls-trust.ts';
import { A3sError, EFFORTS, MODES } from '../runtime/index.ts';
import { checkPrompt, DEFAULT_COMMAND, visibleOptions } from './default-command.ts';
import { flushAndExit, rejectOnFault, watchOutput } from './exit.ts';
import type { Flags } from './flags.ts';
import { dottedName, Report } from './report.ts';

type Handler = (flags: never, report: Report, ...operands: string[]) => Promise<void>;

const choice = (flags: string, description: string, choices: readonly string[]) =>
  new Option(flags, description).choices(choices);
const repeatable = (value: string, earlier: string[] = []) => [...earlier, value];

const program = new Command('a3s')
  .description(
    'A terminal coding agent. With no command it starts a chat in this folder, with the prompt if one is given.',
  )
  .version(manifest.version)
  .option('-C <dir>', 'work in this folder')
  .option('--config <file>', 'use only this config file')
  .addOption(choice('--mode <mode>', 'what may run without asking', MODES))
  .option('--model <provider/id>', 'the model to use')
  .addOption(choice('--effort <level>', 'how hard the model works', EFFORTS))
  .addOption(choice('--sandbox <state>', '"off" runs commands with all your rights', ['on', 'off']))
  .option('--allow-host <host>', 'let commands reach HOST or HOST:PORT (repeatable)', repeatable)
  .option('--add-dir <dir>', 'let the agent read and change this folder too (repeatable)', repeatable)
  .option('--allow <rule>', "run what a rule such as 'bash(npm test:*)' matches unasked (repeatable)", repeatable)
  .option('--deny <rule>', "refuse what a rule such as 'read(private/**)' matches (repeatable)", repeatable)
  .option('--append-system-prompt <text>', 'add this to the system prompt')
  .option('--verifier', 'have a fresh, read-only turn review each change')
  .option('--offline', 'no web tools, and no downloads')
  .option('--trust', "obey the project's config and grants for this run")
  .addOption(choice('--output <format>', 'the shape of the output', ['human', 'json', 'jsonl']).default('human'))
  .addOption(new Option('--json', 'short for --output json').implies({ output: 'json' }))
  .addOption(choice('--color <when>', 'use colour', ['auto', 'always', 'never']))
  .option('-q, --quiet', 'print no progress')
  .option('-v, --verbose', "print tools' output with the progress")
  .option('--debug', 'log requests, decisions and timings to a file')
  .option('--non-interactive', 'fail instead of starting a chat')
  .helpCommand('help [command]', 'show the help of a command')
  .configureHelp({ showGlobalOptions: true, visibleOptions })
  .configureOutput({ outputError() {} })
  .exitOverride();

/** A command's code is loaded only when it runs. */
async function run(command: Command, name: string, load: () => Promise<Handler>): Promise<void> {
  const flags = command.optsWithGlobals<Flags & { C?: string }>();
  // The bridge's standard output holds only frames.
  const report = new Report(name, name === 'bridge' ? { output: 'human' } : flags);
  try {
    if (flags.C) enter(flags.C);
    if (flags.debug || isOn(process.env.A3S_DEBUG)) report.warn(startDebugLog(locateHome(process.env)));
    debug('command.start', { name });
    await rejectOnFault(async () => (await load())(flags as never, report, ...command.args));
  } catch (error) {
    report.fail(error);
  }
}

const runs = (command: Command, name: string, load: () => Promise<Handler>): Command =>
  command.action(() => run(command, name, load));

/** Adds a subcommand for each verb. Its handler is the module's export of that name. */
function addVerbs<Verb extends string>(
  parent: Command,
  load: () => Promise<Record<NoInfer<Verb>, Handler>>,
  verbs: Record<Verb, [operands: string, description: string]>,
): Record<Verb, Command> {
  const commands = {} as Record<Verb, Command>;
  for (const verb of Object.keys(verbs) as Verb[]) {
    const [operands, description] = verbs[verb];
    const command = parent.command(`${verb} ${operands}`.trim()).description(description);
    commands[verb] = runs(command, dottedName(command), async () => (await load())[verb]);
  }
  return commands;
}

function enter(folder: string): void {
  try {
    process.chdir(folder);
  } catch {
    throw new A3sError('INVALID_ARGUMENT', `-C: ${folder} is not a folder that can be entered.`);
  }
}

const chat = () => import('./commands/chat.ts');

const exec = async () => (await import('./commands/exec.ts')).exec;

const maxCostOption = () => new Option('--max-cost <usd>', 'stop once this many US dollars are spent');
/** The flags of `exec`, and so of `-p`. */
const headlessOptions = () => [
  new Option('--prompt-file <file>', 'read the prompt from a file'),
  new Option('--stdin', 'add standard input to the prompt, however long it takes to come'),
  new Option('-i, --image <file>', 'attach an image (repeatable, or a comma list)').argParser(repeatable),
  new Option('--local', 'run it in this process, though a fleet is configured'),
  new Option('--verify <command>', 'a check that must pass at the end (repeatable)').argParser(repeatable),
  new Option('--allow-test-removal', 'accept a change that removes or skips existing tests'),
  new Option('--max-turns <n>', 'stop after this many rounds of tool calls'),
  maxCostOption(),
  new Option('--background', 'print the id and go on without the terminal; see `a3s ps`'),
  new Option('--attempts <n>', 'try it N times at once, and apply the best that the checks verify').conflicts(
    'outputSchema',
  ),
  new Option(
    '--attempt-model <provider/id>',
    'a model for the attempts, which take them in turn (repeatable)',
  ).argParser(repeatable),
  new Option('--output-schema <file>', 'answer with JSON that fits this JSON Schema, given as a file or inline'),
];
const continueOption = () => new Option('-c, --continue', 'go on with the newest session here').conflicts('resume');

const code = program
  .command('code')
  .description('start a chat')
  .summary('start a chat; `code exec PROMPT` runs one task headless; also sessions, loops and flows');
for (const parent of [code, program]) {
  const resume = parent.command('resume [id]').description('go on with a session, by default the newest here');
  runs(resume, 'code.resume', async () => (await chat()).resume);

  const headless = runs(parent.command('exec [prompt]'), 'code.exec', exec)
    .description('run one task without a terminal UI')
    .addOption(continueOption())
    .option('-r, --resume <id|last>', 'go on with a saved session');
  for (const option of headlessOptions()) headless.addOption(option);

  // As a command of its own, its flags are not taken from the words of other commands.
  const bare = parent
    .command(`${DEFAULT_COMMAND} [prompt]`, { isDefault: true, hidden: true })
    .option('-p, --print', 'run the prompt headless, with the flags of `a3s exec`')
    .addOption(continueOption())
    .option('-r, --resume [id]', 'go on with a saved session, or choose one from a list');
  for (const option of headlessOptions()) bare.addOption(option.hideHelp());
  bare.action(() =>
    bare.opts().print ? run(bare, 'code.exec', exec) : run(bare, 'code', async () => (await chat()).start),
  );
  for (const command of [bare, headless]) command.hook('preAction', () => checkPrompt(command));
  for (const command of [bare, headless, resume])
    command.option('-w, --worktree [name]', 'work in a git worktree of the files as they are, made if it is new');
  parent.usage('[options] [command | "prompt"]');
}

for (const parent of [code, program]) {
  const command = parent.command('deepresearch <query...>').aliases(['research', 'deep-research']);
  runs(command, 'code.deepresearch', async () => (await import('./commands/research.ts')).deepResearch)
    .description('research a question, and write a report whose quotes are checked')
    .addOption(new Option('--local-only', 'use only the workspace, and make no web request').conflicts('web'))
    .option('--web', 'use the web too, whatever the query says')
    .option('--local', 'run the research on this machine (the default)')
    .option('--os', 'run it on A3S OS (disabled)')
    .option('--deadline <seconds>', 'the time for the whole run (default: 60)')
    .option('--report-dir <dir>', "make the report's folder here, not in .a3s/research");
}

runs(program.command('review'), 'review', async () => (await import('./commands/review.ts')).reviewChange)
  .description('find faults in the uncommitted change, or in a branch')
  .option('--base <ref>', 'review all since HEAD left this branch or commit')
  .addOption(maxCostOption());

const sessionOption = () => new Option('--session <id>', 'the session that made them (default: the newest here)');
runs(program.command('revert [paths...]'), 'revert', async () => (await import('./commands/changes.ts')).revert)
  .description("list a session's changes, or take one back and keep the later ones")
  .addOption(sessionOption())
  .option('--turn <number|id>', 'take back this turn')
  .option('--call <id>', 'take back this tool call')
  .option('--dry-run', 'only show what would change')
  .option('--markers <path>', 'write a conflict with markers (repeatable)', repeatable)
  .option('--overwrite <path>', 'settle a conflict by dropping the later changes (repeatable)', repeatable);
runs(program.command('commit [paths...]'), 'commit', async () => (await import('./commands/changes.ts')).commit)
  .description("commit a session's changes, and none of yours")
  .addOption(sessionOption())
  .option('-m, --message <text>', 'the message (default: the model writes it)')
  .option('--dry-run', 'only show what would be committed')
  .option('--whole <path>', 'commit this file as it is, with your changes (repeatable)', repeatable)
  .option('--unsandboxed', "run git's hooks and filters outside the sandbox");

const background = () => import('./commands/background.ts');
addVerbs(program, background, {
  ps: ['', 'list the sessions on this machine that are running, waiting or newly finished'],
  stop: ['<id>', 'end a running session'],
});
addVerbs(program, () => import('./commands/attach.ts'), {
  attach: ['<id>', 'show a background session, answer what it asks, and take it over'],
});
program.command('__background', { hidden: true }).action(async () => (await background()).serve());

const worktree = program.command('worktree').description('list, bring back and remove the worktrees that a3s made');
const worktreeVerbs = addVerbs(worktree, () => import('./commands/worktree.ts'), {
  list: ['', 'list them, with the changes that are not applied'],
  diff: ['<name>', 'show what applying one would change'],
  apply: ['<name>', "merge one's work into the original files, as a step that can be undone"],
  remove: ['<names...>', 'delete them, unless they hold work'],
});
worktreeVerbs.apply.option('--overwrite <path>', "settle a conflict with the worktree's file (repeatable)", repeatable);
worktreeVerbs.remove.option('--force', 'delete their work too');

const session = code.command('session').description('list, read, export and delete the sessions saved here');
const sessionVerbs = addVerbs(session, () => import('./commands/session.ts'), {
  list: ['', 'list them, newest first'],
  show: ['[id]', 'print a conversation, by default the newest'],
  export: ['[id]', "write one out, with the tools' output"],
  delete: ['<id>', 'remove one, with its undo history'],
});
sessionVerbs.export
  .addOption(
    choice('--format <format>', "by default the file's extension, else markdown", ['markdown', 'json', 'jsonl']),
  )
  .option('--file <file>', 'write to this file and not to standard output')
  .option('--force', 'replace the file if it exists');
sessionVerbs.delete.option('-y, --yes', 'do not ask');

const loop = code.command('loop').description('create, run and inspect the loops of this folder');
addVerbs(loop, () => import('./commands/loop.ts'), {
  init: ['[name] [pattern]', 'create one from a pattern'],
  list: ['', "list them, with today's tokens and the last result"],
  run: ['<name>', 'run one once, in auto mode, as cron would'],
  logs: ['<name>', 'print the log of its runs'],
  audit: ['<name>', 'score how ready it is to run unattended'],
  trust: ['<name>', 'let it run as its files now are'],
});

const flow = code.command('flow').description('list and run scripts that direct subagents');
const flowVerbs = addVerbs(flow, () => import('./commands/flow.ts'), {
  list: ['', 'list the saved flows'],
  run: ['<file>', 'run a flow, by file or name, or go on with one that was cut short'],
});
flowVerbs.run
  .option('--inputs <json>', 'the object that the script is given')
  .option('--local', 'run its steps in this process, though a fleet is configured')
  .option('--fresh', 'forget an unfinished run, and start from the top')
  .addOption(choice('--unknown <action>', 'for steps that were cut off while changing things', ['retry', 'skip']));

runs(program.command('worker'), 'worker', async () => (await import('./commands/worker.ts')).worker)
  .description("run a fleet's sessions and flow steps; --mode and --sandbox are the most that a job may ask for")
  .requiredOption('--workspace <dir>', 'a folder that jobs may work in, or below (repeatable)', repeatable)
  .option('--concurrency <n>', 'how many jobs run at once', '8');

runs(code.command('harness'), 'code.harness', async () => (await import('./commands/harness.ts')).harness)
  .description('serve the agent over HTTP, as its release manifest says')
  .option('--manifest <file>', 'the release manifest', '.a3s/asset.acl')
  .addOption(new Option('--listen <address>', 'where to listen').default('127.0.0.1').env('A3S_SERVICE_LISTEN'))
  .option('--port <n>', "in place of the manifest's port; 0 takes a free one")
  .option('--max-runs <n>', 'how many runs may be under way at once', '256')
  .option('--rate <n>', 'how many requests it takes a second', '1000');

const asset = program.command('asset').description('publish a skill, agent, mcp, flow or okf to A3S OS');
const assetVerbs = addVerbs(asset, () => import('./commands/asset.ts'), {
  publish: ['<kind> <name>', 'list its files, ask, and upload them'],
  deploy: ['<kind> <name>', 'publish it, and have the OS deploy it'],
  status: ['<kind> <name>', 'say whether it is published; exit 1 if not'],
  open: ['<kind> <name>', 'open its page in the browser'],
});
for (const verb of [assetVerbs.publish, assetVerbs.deploy])
  verb.option('-y, --yes', 'do not ask').option('--dry-run', 'only list the files');

const model = program.command('model').description('list models, and choose the one for new sessions');
addVerbs(model, () => import('./commands/model.ts'), {
  list: ['', 'list the configured models, and those that the servers offer'],
  current: ['', 'print the model that a new session starts with'],
  use: ['<provider/id>', 'start new sessions with this model'],
});

const auth = program.command('auth').description('sign in to A3S OS, for its models');
addVerbs(auth, () => import('./commands/auth.ts'), {
  login: ['[token]', 'sign in with the browser, or with a token; - reads that from stdin'],
  logout: ['', 'forget the tokens'],
  status: ['', 'test the login; exit 1 if there is none'],
});

const mcp = program.command('mcp').description('add, check and remove MCP servers, and log in to them');
const mcpVerbs = addVerbs(mcp, () => import('./commands/mcp.ts'), {
  list: ['', 'connect to each server, and print its state'],
  get: ['<server>', 'connect to one, and print its settings and tools'],
  add: ['<name> [command...]', 'add one to your config: NAME -- COMMAND…, or NAME URL'],
  remove: ['<server>', 'take one out of your config'],
  login: ['<server>', 'log in to a server in the browser'],
  logout: ['<server>', "forget a server's tokens"],
});
mcpVerbs.add
  .addOption(choice('-t, --transport <transport>', 'by default stdio, or http for a URL', ['stdio', 'http', 'sse']))
  .option('--url <url>', 'the address of a remote server')
  .option('-e, --env <name=value>', "a variable for the server's command (repeatable)", repeatable)
  .option('-H, --header <header>', 'a header for a remote server, as "NAME: VALUE" (repeatable)', repeatable)
  .option('--bearer-token-env-var <name>', 'send the token that this variable holds');
for (const verb of [mcpVerbs.add, mcpVerbs.remove]) verb.addOption(new Option('-s, --scope <scope>').hideHelp());

const plugin = program.command('plugin').description("install plugins in Claude Code's format");
addVerbs(plugin, () => import('./commands/plugin.ts'), {
  install: ['<source>', 'show what one would run, and install it: a folder, a git URL, or NAME@MARKETPLACE'],
  list: ['', 'list those that a3s installed'],
  remove: ['<name>', 'remove one'],
}).install.option('-y, --yes', 'do not ask');

for (const [name, description] of [
  ['use', 'a browser, Office files and OCR: check, extend and run them'],
  ['install', 'install what A3S Use needs, or an extension of it'],
] as const) {
  // The host reads these words itself.
  const command = program.command(`${name} [words...]`).description(description).allowUnknownOption().helpOption(false);
  runs(command, name, async () => {
    const { runHost } = await import('./commands/use.ts');
    return (flags) => runHost([name, ...command.args], flags);
  });
}

const config = program.command('config').description('create and inspect the configuration');
addVerbs(config, chat, { setup: ['', 'choose a provider and model, and test the connection'] });
addVerbs(config, () => import('./commands/config.ts'), {
  init: ['', 'write a starter file'],
  edit: ['', 'open the active file in $VISUAL or $EDITOR, then check it'],
  show: ['', 'print the settings in force, with keys masked'],
  validate: ['', 'check the files'],
  path: ['', 'print the path of the active file'],
});
const doctor: Command = runs(program.command('doctor'), 'doctor', async () =>
  doctor.opts().live
    ? (await import('./commands/doctor-live.ts')).doctorLive
    : (await import('./commands/doctor.ts')).doctor,
)
  .description('check the config, the model server, the sandbox and the search tool')
  .option('--live', 'instead spend a few cents to try a tool round, reasoning, an image and the cache')
  .option('--report', 'also write a file, without secrets, to send with a bug report');

runs(program.command('acp'), 'acp', async () => (await import('./commands/acp.ts')).acp)
  .description('serve an editor over the Agent Client Protocol')
  .option('--setup', 'choose a provider and model instead, as an editor does when none is set up');
runs(program.command('bridge'), 'bridge', async () => (await import('./commands/bridge.ts')).bridge).description(
  'serve the Python and Go SDKs: JSON lines on standard input and output',
);

const updater = () => import('./commands/update.ts');
for (const parent of [program, code, program.command('self').description('look after a3s itself')])
  runs(parent.command('update [version]'), 'update', async () => (await updater()).update)
    .description('install the latest a3s, or the version named')
    .option('--check', 'only say whether there is one')
    .option('--rollback', 'go back to the version before');
runs(program.command('__activate', { hidden: true }), 'activate', async () => (await updater()).activate);

const completion = () => import('./commands/completion.ts');
runs(program.command('completion'), 'completion', async () => (await completion()).script)
  .description('print the script that completes a3s in a shell')
  .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']));
program
  .command('__complete [words...]', { hidden: true })
  .action(async (words: string[]) => (await completion()).answer(program, words));

watchOutput();
trustSystemCertificates();

// `install` has a --version of its own, which takes a value. Joined to that, it is not taken for ours.
const pin = process.argv.indexOf('--version');
if (process.argv[pin + 1] && process.argv.slice(2, Math.max(pin, 0)).includes('install'))
  process.argv.splice(pin, 2, `--version=${process.argv[pin + 1]}`);

program
  .parseAsync()
  .catch(async (error) => (await import('./usage.ts')).reportUsageError(program, error))
  .then(flushAndExit);
