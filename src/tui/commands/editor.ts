import { deferred } from '../../runtime/base/async/deferred.ts';
import { realLocation } from '../../runtime/base/fs/paths.ts';
import type { ConfigEdit } from '../../runtime/config/index.ts';
import { A3sError } from '../../runtime/index.ts';
import type { Chat } from '../chat.ts';
import type { EditorOptions } from '../editor/index.ts';
import type { SlashCommand } from './registry.ts';

/** A config file is checked and applied however it came to be opened. */
async function open(chat: Chat, options: EditorOptions): Promise<void> {
  const configAt = (path: string) =>
    chat.host.configPaths().all.find((each) => realLocation(each) === realLocation(path));
  await (await import('../editor/index.ts')).openEditor(chat, {
    ...options,
    check: (path, text) => (configAt(path) ? chat.host.checkConfig(path, text) : undefined),
    async onSaved(named, before, after) {
      const path = configAt(named);
      return path && apply(chat, { path, before, after });
    },
  });
}

/** Gives what the editor should say. */
function apply(chat: Chat, saved: ConfigEdit): Promise<string> {
  const outcome = deferred<string>();
  const waits = chat.isBusy || chat.view.tasks.length > 0;
  if (waits) outcome.resolve(`It applies when ${chat.isBusy ? 'this turn ends' : 'the subagents have ended'}.`);
  chat.turns.whenIdle(async () => {
    // Reopening the session would stop them.
    await (await chat.session.extension('tasks')).settled();
    try {
      await chat.switchTo(await chat.host.reload(chat.current, saved), false);
    } catch (error) {
      outcome.resolve(`It is not applied: ${A3sError.from(error).message}`);
      throw error;
    }
    if (waits) chat.note('The new config is in force.');
    outcome.resolve('It is in force.');
  });
  return outcome.promise;
}

export const EDITOR_COMMANDS: SlashCommand[] = [
  { name: 'ide', argument: '[path]', description: 'browse and edit files', run: (chat, path) => open(chat, { path }) },
  {
    name: 'config',
    description: 'edit the config, and apply it',
    run: (chat) =>
      open(chat, { path: chat.host.configPaths().active, initialText: chat.host.starterConfig, newFileMode: 0o600 }),
  },
];
