import type { AvailableCommand } from '@agentclientprotocol/sdk';
import type { Session } from '../../runtime/index.ts';
import { type Command, CommandRegistry } from '../../runtime/protocol/index.ts';
import { commit, type Invocation, restore, revert } from './changes.ts';

interface EditorCommand extends Command {
  run?(invocation: Invocation): Promise<void>;
}

const OWN: EditorCommand[] = [
  { name: 'undo', description: 'take back the last turn that changed files', run: (given) => restore('undo', given) },
  { name: 'redo', description: 'take back the last undo', run: (given) => restore('redo', given) },
  {
    name: 'revert',
    description: 'take back one turn or file, and keep later changes',
    argument: 'a file',
    isFallback: true,
    run: revert,
  },
  {
    name: 'commit',
    description: "commit this session's changes only",
    argument: 'a message',
    isFallback: true,
    run: commit,
  },
  {
    name: 'compact',
    description: 'replace the history by a summary',
    argument: 'what to keep',
    async run({ session, editor, argument }) {
      if (!(await session.compact(argument || undefined))) editor.say('There is nothing to compact.');
    },
  },
];

/** Skills and commands are sent as typed, and the runtime expands them. */
async function commandsOf(session: Session): Promise<CommandRegistry<EditorCommand>> {
  const skills = await (await session.extension('assets')).commands();
  const commands = new CommandRegistry(OWN);
  commands.offer(
    'skills',
    skills.map((skill) => ({ ...skill, argument: skill.argument ?? 'anything to add' })),
  );
  return commands;
}

export async function availableCommands(session: Session): Promise<AvailableCommand[]> {
  return (await commandsOf(session)).all.map(({ name, description, argument: hint }) => ({
    name,
    description,
    input: hint === undefined ? hint : { hint },
  }));
}

/** Gives false if the text is none of a3s's own commands. */
export async function runCommand(text: string, given: Omit<Invocation, 'argument'>): Promise<boolean> {
  // A command of the user's takes the place of a fallback.
  const { command, argument = '' } =
    (new CommandRegistry(OWN).match(text) && (await commandsOf(given.session)).match(text)) ?? {};
  await command?.run?.({ ...given, argument });
  return command?.run !== undefined;
}
