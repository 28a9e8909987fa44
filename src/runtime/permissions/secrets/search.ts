import { displayPath } from '../../base/fs/paths.ts';
import { maskedBytes, type SecretFile } from './files.ts';

/** Searches the masked forms of files, so that not even a match tells anything of a value. */
export async function searchMasked(
  files: SecretFile[],
  root: string,
  args: string[],
  signal: AbortSignal,
): Promise<[file: string, rest: string][]> {
  const [{ execa }, { rgPath }] = await Promise.all([import('execa'), import('@vscode/ripgrep')]);
  const rows: [string, string][] = [];
  for (const file of files) {
    const options = {
      input: maskedBytes(file),
      extendEnv: false,
      reject: false,
      cancelSignal: signal,
      lines: true,
    } as const;
    const { stdout } = await execa(rgPath, ['--no-config', ...args, '--', '-'], options);
    for (const line of stdout) rows.push([displayPath(root, file.path), line.split('\0')[1] ?? '']);
  }
  return rows;
}
