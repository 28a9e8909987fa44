import { execFileSync } from 'node:child_process';
import { type Command, Help, type Option } from 'commander';
import { findProgram } from '../../runtime/base/process/programs.ts';
import { discoverConfig } from '../../runtime/index.ts';
import { availableModels } from '../../runtime/providers/index.ts';
import { oneLine } from '../../text/sanitize.ts';
import { titleOf } from '../../text/summary.ts';
import { Choices } from '../choices.ts';
import { discoveryFor } from '../configure.ts';
import { acceptedOptions } from '../default-command.ts';
import type { Flags } from '../flags.ts';
import type { Report } from '../report.ts';
import { SavedSessions } from '../saved-sessions.ts';
import { SCRIPTS } from '../shell-scripts.ts';

/** The shells' scripts know no command or flag. They ask `a3s __complete`, which reads the program itself. */

type Candidate = [word: string, description?: string];
type Answer = Candidate[] | 'files' | 'folders';

const MAX_SESSIONS = 25;

/** By the placeholder in a command's usage. */
const VALUES: Record<string, (flags: Flags, typed: string) => Answer | Promise<Answer>> = {
  file: () => 'files',
  dir: () => 'folders',
  id: sessions,
  'id|last': async (flags, typed) => [['last', 'the newest'], ...(await sessions(flags, typed))],
  'provider/id': models,
  server: servers,
  ref: refs,
};

export async function script(_: Flags, report: Report, shell = ''): Promise<void> {
  const text = SCRIPTS[shell] ?? '';
  report.succeed({ shell, script: text }, text);
}

/** `words` end with the one being typed. Prints the kind of answer, then a word, a tab and a description per line. */
export async function answer(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? '';
  // A broken config or a missing folder must not spill an error over the command line.
  const found = await complete(program, words.slice(0, -1), typed).catch((): Answer => []);
  const lines = typeof found === 'string' ? [found] : ['words', ...found.flatMap((each) => lineOf(each, typed))];
  process.stdout.write(`${lines.join('\n')}\n`);
}

const lineOf = ([word, description = '']: Candidate, typed: string): string[] =>
  word.startsWith(typed) && word === oneLine(word) ? [`${word}\t${oneLine(description).slice(0, 70)}`] : [];

async function complete(program: Command, earlier: string[], typed: string): Promise<Answer> {
  const help = new Help();
  const given: Record<string, string | undefined> = {};
  let [command, operands] = [program, 0];
  const options = () =>
    lineage(command).flatMap((each) => (each === command ? acceptedOptions(each, earlier) : help.visibleOptions(each)));
  const takingValue = (flag = '') =>
    options().find(
      ({ long, short, required, optional }) =>
        (required || (optional && !typed.startsWith('-'))) && [long, short].includes(flag),
    );
  const valuesFor = (placeholder = '', choices?: string[], start = typed) => {
    if (given.C) process.chdir(given.C);
    return (
      choices?.map((each): Candidate => [each]) ?? VALUES[placeholder]?.({ ...given, output: 'human' }, start) ?? []
    );
  };
  const valuesOf = ({ flags, argChoices }: Option, start?: string) =>
    valuesFor(/[<[](.+)[>\]]/.exec(flags)?.[1], argChoices, start);

  const words = earlier.flatMap((word) => splitAssignment(word) ?? word);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const option = takingValue(word);
    const child = operands === 0 && command.commands.find((each) => each.name() === word);
    if (option && words.length === 0) return valuesOf(option);
    if (option) given[option.attributeName()] = words.shift();
    else if (child) command = child;
    else if (!word.startsWith('-')) operands++;
  }

  const [flag, start] = splitAssignment(typed) ?? [];
  const assigned = takingValue(flag);
  if (assigned) {
    const values = await valuesOf(assigned, start);
    return typeof values === 'string' ? values : values.map(([word, text]) => [`${flag}=${word}`, text]);
  }
  if (typed.startsWith('-'))
    return [...new Map(options().map(({ long, short = '', description }) => [long ?? short, description]))];
  const operand = command.registeredArguments[operands];
  if (operand) return valuesFor(operand.name(), operand.argChoices);
  return operands > 0 ? [] : help.visibleCommands(command).map((each) => [each.name(), each.description()]);
}

const lineage = (command: Command): Command[] => (command.parent ? [command, ...lineage(command.parent)] : [command]);
const splitAssignment = (word: string): string[] | undefined => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1);

async function sessions(flags: Flags, typed: string): Promise<Candidate[]> {
  const saved = new SavedSessions(await discoverConfig(discoveryFor(flags)));
  const newest = (await saved.list()).filter(({ sessionId }) => sessionId.startsWith(typed)).slice(0, MAX_SESSIONS);
  // A title from a server would take the whole session.
  if (saved.backend !== 'file') return newest.map(({ sessionId }) => [sessionId, '']);
  return (await saved.finishedSummaries(newest)).map((each) => [each.sessionId, titleOf(each)]);
}

/** No server is asked, since Tab must answer at once. */
async function models(flags: Flags): Promise<Candidate[]> {
  const config = await discoverConfig(discoveryFor(flags));
  const remembered = await new Choices(config, flags).remembered('model').catch(() => undefined);
  return [...new Set([...availableModels(config), remembered?.value ?? []].flat())].map((ref) => [ref]);
}

/** None is started. */
async function servers(flags: Flags): Promise<Candidate[]> {
  const { openMcpServers } = await import('../../runtime/features/mcp/servers.ts');
  const { all } = await openMcpServers(await discoverConfig(discoveryFor(flags)), process.cwd());
  return all.map(({ name }) => [name]);
}

function refs(): Candidate[] {
  const git = findProgram('git', process.env, [process.cwd()]);
  const args = ['for-each-ref', '--format=%(refname:short)', 'refs/heads', 'refs/remotes', 'refs/tags'];
  const names = git ? execFileSync(git, args, { encoding: 'utf8', stdio: 'pipe' }).split('\n') : [];
  return names.filter(Boolean).map((name) => [name]);
}
