import { type Command, Help, type Option } from 'commander';

/** The hidden command that runs when no other is named: `a3s "PROMPT"`, `-p`, `-c` and `-r`. */
export const DEFAULT_COMMAND = '__default';

/** Codex has these as commands under `exec`. */
export const EXEC_COMMANDS = new Map([
  ['resume', 'Use `a3s exec -c PROMPT`, or `a3s exec -r ID PROMPT`.'],
  ['review', 'Use `a3s review`.'],
  ['fork', 'Use /fork in the chat.'],
]);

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
    if (!flags.continue && !flags.resume && !isLiteral && isCommandLike(prompt)) refuseAsCommand();
  }
}
