import { type Command, CommanderError } from 'commander';
import { closestMatch } from 'leven';
import { A3sError } from '../runtime/index.ts';
import { Report } from './report.ts';

const pathOf = (command: Command): string => (command.parent ? `${pathOf(command.parent)} ` : '') + command.name();

/** The command at which parsing stopped. */
function reached(command: Command): Command {
  const [word = ''] = command.args;
  const next = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
  return next ? reached(next) : command;
}

/** The nearest first, so that `list` under `a3s code` is not taken for one far away. */
function commandsBelow(level: Command[]): Command[] {
  const below = level.flatMap(({ commands }) => commands.filter((each) => !each.name().startsWith('__')));
  return below.length > 0 ? [...below, ...commandsBelow(below)] : [];
}

/** A word too many is a misspelt command, one that lives deeper, or a prompt. */
function explainExcess(command: Command, message: string): [message: string, next: string] {
  if (command.commands.length === 0)
    return [message, command.name() === 'exec' ? 'A prompt goes in quotes: a3s code exec "…". ' : ''];
  const [word = ''] = command.args;
  const known = commandsBelow([command]);
  const names = known.map((each) => each.name());
  const name = closestMatch(word, names, { maxDistance: word.length > 3 ? 2 : 0 });
  const meant = known.find((each) => each.name() === name);
  return [
    `There is no command \`${pathOf(command)} ${word}\`.`,
    meant ? `Did you mean \`${pathOf(meant)}\`? ` : 'To run a prompt, use a3s code exec "…". ',
  ];
}

/** Reports what commander refused, with the help page that says more. */
export function reportUsageError(program: Command, error: unknown): void {
  if (!(error instanceof CommanderError)) throw error;
  if (error.code === 'commander.help' && error.exitCode !== 0) process.exitCode = 2;
  if (error.exitCode === 0 || error.code === 'commander.help') return;
  // Parsing stopped part way, so the shape that the caller wants is read from the words themselves.
  const words = ` ${process.argv.slice(2).join(' ')} `;
  const output = / --output[ =]jsonl /.test(words) ? 'jsonl' : / --(output[ =])?json /.test(words) ? 'json' : 'human';
  const command = reached(program);
  const refusal = error.message.replace(/^error: /, '');
  const [message, next] = error.code === 'commander.excessArguments' ? explainExcess(command, refusal) : [refusal, ''];
  const failure = new A3sError('INVALID_ARGUMENT', message, `${next}See \`${pathOf(command)} --help\`.`);
  new Report(words.includes(' exec ') ? 'code.exec' : 'a3s', { output }).fail(failure);
}
