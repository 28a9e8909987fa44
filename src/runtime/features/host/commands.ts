import type { Extension } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { unlessAborted } from '../../base/async/deferred.ts';
import type { Command, CommandRegistry } from '../../protocol/commands.ts';
import { textIn, textPart, usageOf } from '../../protocol/content.ts';
import type { AssistantMessage } from '../../protocol/messages.ts';
import type { Input } from '../../protocol/prompt.ts';

export interface CommandContext {
  sessionId: string;
  workspace: string;
  model: string;
}

/** Its text is the reply. */
export type CommandHandler = (args: string, context: CommandContext) => string | Promise<string>;

export interface CustomCommand extends Command {
  handler: CommandHandler;
}

/** Answers a prompt that is one of the host's commands, with no model call. */
export const hostCommands = (commands: CommandRegistry<CustomCommand>): Extension => ({
  hook: (services) => (commands.all.length === 0 ? [] : { answerPrompt: (input) => answer(commands, input, services) }),
});

async function answer(
  commands: CommandRegistry<CustomCommand>,
  { content }: Input,
  { run, log, root, client, emit, secrets }: Pick<RunServices, 'run' | 'log' | 'root' | 'client' | 'emit' | 'secrets'>,
): Promise<boolean> {
  const { command, argument = '' } = commands.match(textIn({ content })) ?? {};
  if (!command) return false;

  await log.append({ type: 'message', message: { role: 'user', content } });
  const answering = command.handler(argument, { sessionId: log.sessionId, workspace: root, model: client.model.ref });
  const text = secrets.redact(String((await unlessAborted(run.signal, Promise.resolve(answering))) ?? ''));
  emit('turn_start', { turn: log.projector.nextTurn });
  emit('text_delta', { text });
  const message: AssistantMessage = {
    role: 'assistant',
    model: `command/${command.name}`,
    content: [textPart(text)],
    stop: 'end',
    usage: usageOf(),
  };
  await log.append({ type: 'message', message });
  return true;
}
