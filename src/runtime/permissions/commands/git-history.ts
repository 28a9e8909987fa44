import { join, resolve } from 'node:path';
import { contains, displayPath, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { type ShellPart, type ShellReading, withoutGitOptions } from '../../base/shell-syntax/parse.ts';
import { gitRoot } from '../../workspace/git/repository.ts';
import type { PolicyContext } from '../policy/context.ts';

/** The sandbox hides a file that a rule keeps from the model, but git can print it from its own store. */

/** They print no file's content, unless an option of `PRINTING` makes them. Any other verb might, an alias too. */
const QUIET = new Set(
  `add am apply bisect branch check-ignore cherry-pick clean commit config count-objects describe fetch for-each-ref help init
  log ls-files ls-remote ls-tree merge merge-base name-rev pull push rebase reflog remote reset restore checkout rev-list rev-parse
  revert rm shortlog show-branch show-ref stash status switch symbolic-ref tag version`.split(/\s+/),
);
const PRINTING =
  /^(-[a-zA-Z]*[puULcW]|--(patch|unified|cc|dd|word-diff|color-words|diff-merges|remerge-diff|function-context|binary|check$|inter|show-current-patch))/;
const DIFFS = /^(diff(-tree|-index|-files)?|show|whatchanged)$/;
const SUMMARY = /^(-s|--(no-patch|quiet|raw|stat(=.*)?|shortstat|numstat|name-only|name-status|summary))$/;
/** They reach beyond the paths that a command names. */
const WIDENING = /^(-[CM]\d*|--(follow|full-diff|find-copies.*|find-renames.*|add-file.*))$|^-L/;
const VALUED = /^(-[SGOIef]|--(grep|author|committer|output))$/;

interface Withheld {
  path: string;
  blob: string;
  rule: string;
}

/** Why a script must not run unasked, if a git command in it could print what a rule keeps from the model. */
export async function gitExposure(
  command: string,
  reading: ShellReading,
  folder: string,
  context: PolicyContext,
): Promise<string | undefined> {
  const calls = reading.suspects
    .filter(({ words }) => words[0] === 'git')
    .filter((part) => printsContent(part) || restores(part));
  const isHidden = reading.obscure && /\bgit\b/.test(command);
  if (calls.length === 0 && !isHidden) return undefined;

  const moves = reading.parts
    .filter(({ words }) => /^(cd|pushd)$/.test(words[0] ?? ''))
    .map(({ words }) => words[1] ?? '');
  const starts = [folder];
  for (const move of moves.slice(0, 20)) starts.push(resolve(starts.at(-1) ?? folder, move));
  for (const call of isHidden ? [undefined] : calls) {
    const folders = starts.map((start) => realLocation(resolve(start, ...(call ? foldersIn(call) : []))));
    for (const top of new Set([...folders, context.root].flatMap((each) => gitRoot(each) ?? []))) {
      const withheld = await withheldIn(top, context);
      if (!withheld)
        return 'Git could print a file that a rule keeps from the model, and its history cannot be listed.';
      const exposed = withheld.find(
        (file) =>
          !call ||
          folders.some((each) => (printsContent(call) ? reaches(call, file, each, top) : isNamed(file, reading, each))),
      );
      if (exposed)
        return `Git could print ${displayPath(context.root, exposed.path)}, which the rule ${exposed.rule} keeps from the model. It runs unasked with other paths named after --, or with --stat.`;
    }
  }
  return undefined;
}

/** A file that these bring back is hidden only from the next command on. */
const restores = (part: ShellPart): boolean =>
  /^(checkout|restore|switch|reset|revert|merge|rebase|cherry-pick|stash)$/.test(
    withoutGitOptions(part).words[1] ?? '',
  );

/** Whether a script names a file that is not there now, or one of its folders. */
function isNamed({ path }: Withheld, { parts, reads }: ShellReading, folder: string): boolean {
  if (statOrNothing(path)) return false;
  const names = [...reads, ...parts.flatMap(({ words }) => words.slice(1))].map((word) =>
    resolve(folder, word.replace(/\/?[*?[].*/s, '')),
  );
  return names.some((name) => name !== folder && contains(name, path));
}

function printsContent(part: ShellPart): boolean {
  const { words, literal } = withoutGitOptions(part);
  const [, verb, ...args] = words;
  if (verb === undefined) return false;
  const options = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
  const has = (pattern: RegExp) => options.some((arg) => pattern.test(arg));
  const setsConfig = part.words.slice(0, -args.length - 1).some((word) => /^(-c|--config-env)/.test(word));
  const mayPatch = has(PRINTING) || literal < words.length || setsConfig;
  if (DIFFS.test(verb)) return mayPatch || !has(SUMMARY) || (verb === 'show' && has(/^[^-]*:|^[\da-f]{4,}$/));
  if (/^(log|reflog)$/.test(verb) || (verb === 'stash' && /^(show|list)$/.test(args[0] ?? '')))
    return mayPatch || has(/^-[SG]/);
  if (/^(status|commit)$/.test(verb)) return has(/^(-[a-z]*v[a-z]*|--verbose|-p|--patch|--interactive)$/);
  if (verb === 'grep') return has(/^(--cached|[^-].*)$/s) && !searchesFilesOnly(options);
  if (verb === 'worktree') return args[0] === 'add';
  return !QUIET.has(verb) || has(/^(-p|--patch|--interactive|--show-current-patch.*)$/) || has(/^--work-tree/);
}

/** With a pattern and no revision, `git grep` reads the files, which the sandbox hides. */
const searchesFilesOnly = (options: string[]): boolean =>
  !options.some((arg) => /^(--cached|-[ef].+)$/s.test(arg)) &&
  options.filter((arg) => !arg.startsWith('-')).length <= 1;

/** Where `-C` and `--git-dir` lead. */
function foldersIn(part: ShellPart): string[] {
  const options = part.words.slice(1, part.words.length - withoutGitOptions(part).words.length + 1);
  return options.flatMap((word, n) =>
    /^(-C|--git-dir)$/.test(options[n - 1] ?? '') ? word : (/^--git-dir=(.+)/s.exec(word)?.[1] ?? []),
  );
}

/** Whether a command that prints content could print this file's. It could, unless it plainly names other paths. */
function reaches(part: ShellPart, { path, blob }: Withheld, folder: string, top: string): boolean {
  const { words, literal } = withoutGitOptions(part);
  const [, verb = '', ...args] = words;
  const split = args.includes('--') ? args.indexOf('--') : args.length;
  const operands = args.slice(0, split).filter((arg) => !arg.startsWith('-'));
  const namesBlob = operands.some((arg) => /^[\da-f]{4,}/.test(arg) && blob.startsWith(arg.replace(/\W.*/s, '')));
  if (literal < words.length || namesBlob || args.some((arg) => WIDENING.test(arg) && verb !== 'blame')) return true;
  const holds = (name: string, base = folder) => contains(resolve(base, name), path);

  // `HEAD:src/a.js` is one file, from the repository's top.
  const objects = operands.flatMap((arg) => /^[^:]*:(?:\d:)?(.*)$/s.exec(arg)?.[1] ?? []);
  if (verb !== 'grep' && objects.some((name) => holds(name, name.startsWith('.') ? folder : top))) return true;
  if (/^(show|cat-file)$/.test(verb) && objects.length > 0 && objects.length === operands.length) return false;
  if (DIFFS.test(verb) && args.some((arg) => SUMMARY.test(arg)) && !args.some((arg) => PRINTING.test(arg)))
    return false;
  if (!DIFFS.test(verb) && !/^(log|grep|blame|annotate|archive|mv)$/.test(verb)) return true;

  // Without `--`, a word is a path if it is there, and can then be no revision.
  const isPath = (arg: string) => /[./]/.test(arg) && statOrNothing(resolve(folder, arg));
  const isText = (arg: string, n: number) => (verb === 'grep' && arg === operands[0]) || VALUED.test(args[n - 1] ?? '');
  const named = args.slice(
    1 + (split < args.length ? split : args.findLastIndex((arg, n) => !isPath(arg) || isText(arg, n))),
  );
  const excluded = named.flatMap((arg) => /^:(?:[!^]|\(exclude\))(.+?)(?:\/\*+)?$/s.exec(arg)?.[1] ?? []);
  if (excluded.some((name) => holds(name))) return false;
  const included = named.filter((arg) => !/^:([!^]|\(exclude\))/.test(arg));
  return included.length === 0 || included.some((name) => /^:|[*?[\\]/.test(name) || holds(name));
}

/** Each version of a file in a repository's history or index that a deny or ask rule for reading matches. */
async function withheldIn(top: string, { files, index }: PolicyContext): Promise<Withheld[] | undefined> {
  const rules = [...files.rules('deny', 'read'), ...files.rules('ask', 'read')].filter((rule) => !rule.coversAll);
  const stored = await index.stored(top);
  return (
    stored &&
    [...stored].flatMap(([name, blobs]) => {
      const path = join(top, name);
      const rule = rules.find((each) => files.matches(each, path));
      return rule ? [...blobs].map((blob) => ({ path, blob, rule: rule.text })) : [];
    })
  );
}
