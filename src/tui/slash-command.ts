import { closestMatch } from 'leven';
import { A3sError } from '../runtime/index.ts';
import type { Command } from '../runtime/protocol/index.ts';
import type { Chat } from './chat.ts';

export interface SlashCommand extends Command {
  /** It changes the conversation or the model, so it is refused while a turn runs. */
  idleOnly?: boolean;
  run(chat: Chat, argument: string): unknown;
}

const ALIASES = new Map([
  ['quit', 'exit'],
  ['new', 'clear'],
  ['cost', 'status'],
  ['context', 'status'],
]);

/** A prompt that starts with a path, such as /etc/hosts, is no command. */
export const isCommandName = (name: string): boolean => /^[\w:-]+$/.test(name);

export function commandNamed({ commands }: Chat, name: string): SlashCommand {
  const command = commands.find(name) ?? commands.find(ALIASES.get(name) ?? name);
  if (command) return command;
  const close = closestMatch(
    name,
    commands.all.map((each) => each.name),
    { maxDistance: 2 },
  );
  const next = close ? `Did you mean /${close}?` : '/help lists them.';
  throw new A3sError('INVALID_ARGUMENT', `There is no command /${name}. ${next}`);
}

/** The very name first, then names that start with the query, then those that hold it. */
export function commandsMatching(chat: Chat, query: string): SlashCommand[] {
  const wanted = query.toLowerCase();
  const rank = ({ name }: SlashCommand) =>
    [name === (ALIASES.get(wanted) ?? wanted), name.startsWith(wanted), name.includes(wanted)].indexOf(true);
  return chat.commands.all.filter((command) => rank(command) >= 0).sort((a, b) => rank(a) - rank(b));
}
