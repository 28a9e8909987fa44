import { type Command, Help, type Option } from 'commander';
import { closestMatch } from 'leven';

/** The hidden command that runs when no other is named: `a3s "PROMPT"`, `-p`, `-c` and `-r`. */
export const DEFAULT_COMMAND = '__default';

/** Codex has these as commands under `exec`. */
export const EXEC_COMMANDS = new Map([
  ['resume', 'Use `a3s exec -c PROMPT`, or `a3s exec -r ID PROMPT`.'],
  ['review', 'Use `a3s review`.'],
  ['fork', 'Use /fork in the chat.'],
]);

/** Commands of other agents, and those that people guess. */
export const FOREIGN_COMMANDS = new Map([
  ['upgrade', 'Use `a3s update`.'],
  ['version', 'Use `a3s --version`.'],
  ['plugins', 'Use `a3s plugin`.'],
  ['rm', 'Use `a3s code session delete`.'],
  ['ultrareview', 'Use `a3s review`.'],
  ['chat', 'Use `a3s` alone.'],
  ['e', 'Use `a3s exec`.'],
  ['continue', 'Use `a3s -c`.'],
  ['agents', 'Use /agent in the chat.'],
  ['fork', 'Use /fork in the chat.'],
  ['archive', 'See `a3s code session`.'],
  ['debug', 'Use --debug, or `a3s doctor`.'],
  ['sandbox', '`a3s doctor` checks the sandbox.'],
  ['features', 'Use `a3s config show`.'],
  ['setup-token', 'Use `a3s config setup`, with an API key.'],
  ['app-server', 'Use `a3s bridge`, or `a3s acp`.'],
]);

/** The nearest first, so that `list` under `a3s code` is not taken for one far away. */
function commandsBelow(level: Command[]): Command[] {
  const below = level.flatMap(({ commands }) => commands.filter((each) => !each.name().startsWith('__')));
  return below.length > 0 ? [...below, ...commandsBelow(below)] : [];
}

/** The command that `word` is a slip for, or that has its name further down. */
export function commandMeant(parent: Command, word: string): Command | undefined {
  const known = commandsBelow([parent]);
  const names = known.map((each) => each.name());
  const typed = word.toLowerCase();
  const sorted = (text: string) => [...text].sort().join('');
  const name =
    closestMatch(typed, names, { maxDistance: typed.length > 3 ? 2 : 1 }) ??
    names.find((each) => sorted(each) === sorted(typed) || (typed.length > 2 && each.startsWith(typed)));
  return known.find((each) => each.name() === name);
}

export const isCommandLike = (word: string): boolean => /^[\w-]+$/.test(word);

const defaultOf = ({ commands }: Command) => commands.find((each) => each.name() === DEFAULT_COMMAND);

/** For help: a command's own options, after those of its default command. */
export function visibleOptions(command: Command): Option[] {
  const lent = defaultOf(command)?.options.filter(({ hidden }) => !hidden) ?? [];
  return [...lent, ...new Help().visibleOptions(command)];
}

/** For completion: after `-p`, the flags of `exec` too. */
export function acceptedOptions(command: Command, earlier: string[]): Option[] {
  const isHeadless = earlier.includes('-p') || earlier.includes('--print');
  return [...visibleOptions(command), ...((isHeadless && defaultOf(command)?.options) || [])];
}

/** Refuses what was more likely meant as a command or a flag's value, before a model is paid to read it. */
export function checkPrompt(command: Command): void {
  const [prompt = ''] = command.args;
  const flags = command.opts();
  const isLiteral = process.argv.at(-2) === '--';
  const refuseAsCommand = () =>
    command.error(`\`${prompt}\` is not taken for a prompt.`, { code: 'commander.excessArguments' });
  if (flags.continue && !isLiteral && /^[\w.]+=/.test(prompt))
    command.error('-c goes on with the newest session, and takes no setting. Use --model, --effort or --config FILE.');
  if (command.name() !== DEFAULT_COMMAND) {
    // `a3s code exec` takes any word.
    if (!command.parent?.parent && !isLiteral && EXEC_COMMANDS.has(prompt)) refuseAsCommand();
  } else if (!flags.print) {
    const headless = command.options.find((option) => option.hidden && option.attributeName() in flags);
    if (headless) command.error(`${headless.long} is for headless runs. Add -p.`);
    if (flags.resume === true && prompt) command.error('A prompt needs a session: give --resume an id, or use -c.');
    if (flags.continue || flags.resume || isLiteral || !isCommandLike(prompt)) return;
    if (FOREIGN_COMMANDS.has(prompt) || commandMeant(command.parent as Command, prompt)) refuseAsCommand();
  }
}
