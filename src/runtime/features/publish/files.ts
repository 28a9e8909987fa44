import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { A3sError } from '../../base/errors.ts';
import { realLocation } from '../../base/fs/paths.ts';
import { slashed } from '../../base/platform.ts';
import { tokensIn, URL_PASSWORD } from '../../base/secret-patterns.ts';
import type { Secrets } from '../../config/secrets.ts';
import { valuesToMask } from '../../permissions/secrets/mask.ts';
import { kindOfName } from '../../permissions/secrets/names.ts';
import { isPlaceholder } from '../../permissions/secrets/values.ts';
import { decodeText } from '../../workspace/edit/encoding.ts';
import { type IgnoreRules, ignores, rulesAbove, rulesIn } from '../../workspace/git/ignore-rules.ts';
import { repositoryOf } from '../../workspace/git/repository.ts';
import { describeAsset, type LocalAsset } from './kinds.ts';

const MAX_FILES = 1000;
const MAX_BYTES = 16 * 1024 * 1024;
const MANIFEST = '.a3s/asset.acl';
const NOT_SOURCE = /^(\.git|\.a3s|node_modules|\.venv|__pycache__|\.DS_Store)$/;
const CREDENTIAL_FOLDER = /^\.(ssh|aws|gnupg|kube|docker)$|^\.?secrets$/i;
const SETTINGS = /\.(jsonc?|ya?ml|toml|ini|cfg|conf|properties|xml|acl)$/i;

export interface LeftOutFile {
  path: string;
  reason: string;
}

export interface Bundle {
  files: { path: string; content: Buffer }[];
  leftOut: LeftOutFile[];
}

/** Why a file must not leave the machine, if it must not. */
async function findSecret(path: string, content: Buffer, secrets: Secrets): Promise<string | undefined> {
  const kind = kindOfName(path);
  if (kind === 'credentials' || kind === 'settings') return 'it is a file for secrets';
  const text = (await decodeText(content))?.text;
  if (text === undefined && kind === 'key') return 'it may be a private key';
  const searched = text ?? content.toString('latin1');
  if (secrets.redact(searched) !== searched) return 'it holds one of your keys';
  if (tokensIn(searched).length > 0) return 'it holds a token or a private key';
  if (text === undefined) return undefined;
  // In source code and prose, a name such as `password` proves nothing.
  const isSettings = kind ? !/\.md$/i.test(path) : SETTINGS.test(path);
  const passwords = text.match(URL_PASSWORD) ?? [];
  const hasPassword =
    passwords.some((each) => !isPlaceholder(each)) ||
    (isSettings && valuesToMask(path, text).some(({ isSecret }) => isSecret));
  return hasPassword ? 'it seems to hold a password' : undefined;
}

/** Reads what would be published of an asset. No symlink inside it is followed. */
export async function bundle(asset: LocalAsset, secrets: Secrets): Promise<Bundle> {
  const files: Bundle['files'] = [];
  const leftOut: LeftOutFile[] = [];
  const root = realLocation(asset.folder ?? dirname(asset.path));
  const nameOf = (file: string) => slashed(relative(root, file));
  let bytes = 0;

  async function add(file: string): Promise<void> {
    bytes += statSync(file).size;
    if (bytes > MAX_BYTES || files.length >= MAX_FILES) {
      const message = `${asset.name} has more than ${MAX_FILES} files or 16 MiB.`;
      throw new A3sError('INVALID_ARGUMENT', message, 'List what it does not need in a .gitignore in its folder.');
    }
    const [path, content] = [nameOf(file), readFileSync(file)];
    // A main file may be a symlink, and then its target's name counts.
    const reason = await findSecret(nameOf(realLocation(file)), content, secrets);
    if (reason) leftOut.push({ path, reason });
    else files.push({ path, content });
  }

  const main = join(root, basename(asset.path));
  async function walk(folder: string, inherited: IgnoreRules): Promise<void> {
    const rules = [...rulesIn(folder), ...inherited];
    for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const file = join(folder, entry.name);
      if (file === main) continue;
      const isFolder = entry.isDirectory();
      const reason =
        (NOT_SOURCE.test(entry.name) && 'it is not source') ||
        (ignores(rules, file, isFolder) && 'git ignores it') ||
        (isFolder && CREDENTIAL_FOLDER.test(entry.name) && 'it is a folder for secrets') ||
        (!isFolder && !entry.isFile() && 'it is a symlink or a special file');
      if (reason) leftOut.push({ path: nameOf(file) + (isFolder ? '/' : ''), reason });
      else await (isFolder ? walk(file, rules) : add(file));
    }
  }

  await add(main);
  const [refused] = leftOut;
  if (refused) {
    const next = 'Take the secret out, and read it from a variable instead.';
    throw new A3sError('INVALID_ARGUMENT', `${asset.path} cannot be published: ${refused.reason}.`, next);
  }
  if (asset.folder) await walk(root, rulesAbove(root, repositoryOf(root)));
  files.push({ path: MANIFEST, content: Buffer.from(describeAsset(asset)) });
  return { files, leftOut };
}
