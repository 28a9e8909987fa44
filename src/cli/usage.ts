import { type Command, CommanderError } from 'commander';
import { A3sError } from '../runtime/index.ts';
import { commandMeant, EXEC_COMMANDS, FOREIGN_COMMANDS, isCommandLike } from './default-command.ts';
import { adviceForFlag } from './foreign-flags.ts';
import { Report } from './report.ts';

const pathOf = (command: Command): string => (command.parent ? `${pathOf(command.parent)} ` : '') + command.name();

/** The command at which parsing stopped. */
function reached(command: Command): Command {
  const [word = ''] = command.args;
  const next = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
  return next ? reached(next) : command;
}

type Explanation = [message: string, next?: string];

/** A word too many is a misspelt command, one that lives deeper, or a prompt without quotes. */
function explainExcess(command: Command, message: string): Explanation {
  const [word = ''] = command.args;
  if (command.name() === 'exec')
    return [message, EXEC_COMMANDS.get(word) ?? 'A prompt goes in quotes: a3s code exec "…".'];
  if (command.commands.length === 0) return [message];
  if (!isCommandLike(word)) return ['There is more than one prompt.', 'A prompt goes in quotes: a3s "…".'];
  const meant = commandMeant(command, word);
  const guess = FOREIGN_COMMANDS.get(word) ?? (meant && `Did you mean \`${pathOf(meant)}\`?`);
  const asPrompt = command.args.length === 1 ? ` As a prompt: a3s -- ${word}.` : '';
  return [
    `There is no command \`${pathOf(command)} ${word}\`.`,
    guess ? guess + asPrompt : 'A prompt goes in quotes: a3s "…".',
  ];
}

function explain(command: Command, { code, message }: CommanderError): Explanation {
  const refusal = message.replace(/^error: /, '');
  if (code === 'commander.excessArguments') return explainExcess(command, refusal);
  const flag = /^unknown option '(-[\w-]+)/.exec(refusal)?.[1];
  const advice = flag && adviceForFlag(flag, pathOf(command) === 'a3s mcp add');
  if (advice) return [`a3s has no ${flag}.`, advice];
  return [refusal, refusal.startsWith("option '--sandbox") ? adviceForFlag('--sandbox') : undefined];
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
  const [message, next] = explain(command, error);
  const failure = new A3sError('INVALID_ARGUMENT', message, `${next ?? ''} See \`${pathOf(command)} --help\`.`.trim());
  new Report(/ (exec|-p|--print) /.test(words) ? 'code.exec' : 'a3s', { output }).fail(failure);
}
