import { randomUUID } from 'node:crypto';
import type { AvailableCommand } from '@agentclientprotocol/sdk';
import { plural } from '../../runtime/base/strings.ts';
import type { Session } from '../../runtime/index.ts';
import { type Command, CommandRegistry } from '../../runtime/protocol/index.ts';
import { restorationRows } from '../../text/outcomes.ts';
import type { Editor, Option } from './editor.ts';
import { textContent } from './tool-calls.ts';

interface Invocation {
  session: Session;
  editor: Editor;
  argument: string;
  signal: AbortSignal;
}

interface EditorCommand extends Command {
  run?(invocation: Invocation): Promise<void>;
}

const OWN: EditorCommand[] = [
  { name: 'undo', description: 'take back the last turn that changed files', run: (given) => restore('undo', given) },
  { name: 'redo', description: 'take back the last undo', run: (given) => restore('redo', given) },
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
export async function availableCommands(session: Session): Promise<AvailableCommand[]> {
  const skills = await (await session.extension('assets')).commands();
  const commands = new CommandRegistry(OWN);
  commands.offer(
    'skills',
    skills.map((skill) => ({ ...skill, argument: skill.argument ?? 'anything to add' })),
  );
  return commands.all.map(({ name, description, argument: hint }) => ({
    name,
    description,
    input: hint === undefined ? hint : { hint },
  }));
}

/** Gives false if the text is none of a3s's own commands. */
export async function runCommand(text: string, given: Omit<Invocation, 'argument'>): Promise<boolean> {
  const { command, argument = '' } = new CommandRegistry(OWN).match(text) ?? {};
  await command?.run?.({ ...given, argument });
  return command !== undefined;
}

/** It lists what it would restore, and waits for a yes. Files that the user has changed since are left alone. */
async function restore(verb: 'undo' | 'redo', { session, editor, signal }: Invocation): Promise<void> {
  const plan = await session[verb]({ dryRun: true });
  if (!plan) return editor.say(`There is nothing to ${verb}.`);
  const title = verb === 'undo' ? 'Undo' : 'Redo';
  const toolCallId = `${verb}_${randomUUID()}`;
  const content = textContent(restorationRows(title, plan).join('\n'));
  editor.update({ sessionUpdate: 'tool_call', toolCallId, title, kind: 'edit', status: 'pending', content });
  const options: Option<string>[] = [
    { optionId: 'once', name: title, kind: 'allow_once' },
    { optionId: 'reject', name: 'Cancel', kind: 'reject_once' },
  ];
  let done: typeof plan | undefined;
  try {
    if ((await editor.choose({ toolCallId, title, content }, options, signal)) === 'once') done = await session[verb]();
  } finally {
    editor.update({ sessionUpdate: 'tool_call_update', toolCallId, status: done ? 'completed' : 'failed' });
  }
  if (!done) return;
  const restored = done.paths.filter(({ conflict }) => !conflict);
  const left = [
    ...done.paths.flatMap(({ path, conflict }) => (conflict ? `${path} (${conflict})` : [])),
    ...done.notCovered.map(({ path, reason }) => `${path} (${reason})`),
  ];
  editor.say(
    [`Restored ${plural(restored.length, 'path')}.`, ...left.map((each) => `Left as it is: ${each}`)].join('\n'),
  );
}
