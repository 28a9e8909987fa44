import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { removeTemporary } from '../../runtime/base/fs/remove-temporary.ts';
import { A3sError, type Config, type Session } from '../../runtime/index.ts';
import { decodeText } from '../../runtime/workspace/edit/encoding.ts';
import type { Surface } from '../screen/surface.ts';

/** `editor` may hold arguments, as in `code --wait`. The path is in a variable, so that the shell reads nothing in it. */
export const editorCommand = (editor: string, platform = process.platform): string =>
  `${editor} "${platform === 'win32' ? '%A3S_FILE%' : '$A3S_FILE'}"`;

export async function runEditor(editor: string, path: string, env: Record<string, string>): Promise<void> {
  const options = {
    env: { ...env, A3S_FILE: path, NoDefaultCurrentDirectoryInExePath: '1' },
    extendEnv: false,
    shell: true,
    stdio: 'inherit',
    reject: false,
  } as const;
  const { failed, exitCode, signal } = await execa(editorCommand(editor), options);
  const how = exitCode === 127 ? 'was not found' : `ended with ${signal ?? `exit code ${exitCode}`}`;
  if (failed) throw new A3sError('TOOL_FAILED', `The editor ${editor} ${how}.`, 'Check VISUAL and EDITOR.');
}

/** Has the user edit `text` in `$VISUAL` or `$EDITOR`. Gives `undefined` if there is neither. */
export async function editOutside(
  chat: { session: Session; config: Config; surface: Surface },
  text: string,
): Promise<string | undefined> {
  const env = await chat.session.userEnvironment();
  const editor = env.VISUAL || env.EDITOR;
  if (!editor) return undefined;
  // Not in the temporary folder, where a command of the running turn could rewrite the user's words.
  const { state } = chat.config.home;
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(state, 'prompt-'));
  const path = join(folder, 'prompt.md');
  try {
    writeFileSync(path, text, { mode: 0o600 });
    await chat.surface.suspend(() => runEditor(editor, path, env));
    return (await decodeText(readFileSync(path)))?.text.replace(/\r?\n$/, '') ?? text;
  } finally {
    removeTemporary(folder);
  }
}
