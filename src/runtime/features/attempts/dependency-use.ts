import { basename, resolve } from 'node:path';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import { readShell } from '../../base/shell-syntax/parse.ts';
import type { ToolCall } from '../../protocol/messages.ts';

/** An edit is not among them, as it starts a language server. */
const READING_TOOLS = /^(read|grep|glob|ls|search|update_plan)$/;
/** They look only where their words say, or pass over what git ignores. */
const READING_COMMANDS = /^(cat|head|tail|wc|ls|grep|rg|echo|pwd|sed -n|git (log|diff|show|status|grep|ls-files))( |$)/;
const DESCENDS = /^(-\w*[rRu]|--(recursive|no-ignore|ignored|others))/;
/** A variable, or a glob that stands for a folder. */
const UNKNOWN_PLACE = /\$|[*?[{]\S*\//;

/** Whether a call in `root` could tell that the folders `missing` are still empty. In doubt, it could. */
export function usesDependencies(
  { name, args }: Pick<ToolCall, 'name' | 'args'>,
  root: string,
  missing: string[],
): boolean {
  const text = JSON.stringify(args);
  if (missing.some((folder) => text.includes(basename(folder)))) return true;
  if (name !== 'bash') return !READING_TOOLS.test(name);
  const { command, workdir } = args ?? {};
  if (typeof command !== 'string' || workdir || UNKNOWN_PLACE.test(command)) return true;
  const { parts, irregular, obscure } = readShell(command);
  const mayReach = (words: string[]) => {
    if (!READING_COMMANDS.test(words.join(' '))) return true;
    const places = words.slice(1).flatMap((word) => (statOrNothing(resolve(root, word)) ? resolve(root, word) : []));
    const holdsOne = (place: string) => missing.some((folder) => contains(place, folder));
    const descends = words.some((word) => DESCENDS.test(word));
    if ((descends || words[0] === 'ls') && words.some((word) => /^[^-/]*\*/.test(word))) return true;
    return descends && (places.length === 0 || places.some(holdsOne));
  };
  return irregular || obscure || parts.some(({ words }) => mayReach(words));
}
