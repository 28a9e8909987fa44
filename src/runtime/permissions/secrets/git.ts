import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { pushTo } from '../../base/collections.ts';
import { digestOf } from '../../base/fs/bytes.ts';
import { readSmallFile } from '../../base/fs/files.ts';
import { isDirect } from '../../base/fs/paths.ts';
import { logSwallowed } from '../../base/logger.ts';
import { gitRoot, repositoryOf } from '../../workspace/git/repository.ts';
import { MASK } from './mask.ts';

/**
 * Keeps git in the sandbox from recording masked copies. It ignores those that are untracked, and a clean filter
 * gives it the index's own content for the rest, so to git they are unchanged. The repository's files stay as they are.
 */

const FILTER = 'a3s-masked';
const CLEAN = `git cat-file blob :0:%f 2>/dev/null || { echo a3s: %f is masked in the sandbox, so git cannot record it. >&2; exit 1; }`;

/** For `GIT_CONFIG_PARAMETERS`. */
export const FILTER_SETTINGS = [`clean=${CLEAN}`, 'smudge=cat', 'required=true']
  .map((setting) => `'filter.${FILTER}.${setting}'`)
  .join(' ');

/**
 * Before it rewrites the work tree, git goes by a file's size and times, not by the filter, and would try to replace
 * a masked copy. So the index notes the masked copy's for that one command. Masks that were copied elsewhere are kept out too.
 */
export const GIT_WRAPPER = `#!/usr/bin/env bash
self=\${0%/*}
path=":$PATH:"; path=\${path//":$self:"/:}; path=\${path#:}; PATH=\${path%:}
options=()
while [[ $1 == -* ]]; do
  case $1 in -C|-c|--git-dir|--work-tree|--namespace) options+=("$1"); shift ;; esac
  options+=("$1"); shift
done
case $1 in
  add|stage|commit|stash|reset|restore|checkout|switch|merge|pull|rebase|cherry-pick|revert|am|bisect) ;;
  *) exec git "\${options[@]}" "$@" ;;
esac
quietly() { git "\${options[@]}" "$@" 2>/dev/null; }
stand_ins() {
  quietly ls-files -z -v --stage "$@" ':(top,attr:filter=${FILTER})' | grep -z '^H' | grep -zv ' e69de29b' | cut -z -c3-
}
with_masks() { quietly diff --no-ext-diff --no-textconv --no-relative --name-only --diff-filter=AM -S '${MASK.source.replace('\\d', '0-9')}' --pickaxe-regex "$@"; }

if [[ $1 == commit ]] && names=$(with_masks; with_masks --cached) && [[ $names ]]; then
  echo "a3s: not committed, as masks stand in place of secret values in: $names" >&2
  exit 1
fi
stand_ins | cut -z -f2- | quietly update-index -z --stdin
git "\${options[@]}" "$@"
status=$?
stand_ins --full-name | quietly update-index -z --index-info
if [[ $1 == add || $1 == stage ]]; then
  with_masks --cached -z | while IFS= read -r -d '' name; do
    quietly reset -q -- ":(top,literal)$name"
    echo "a3s: $name was not staged, as it holds masks in place of secret values." >&2
  done
fi
exit $status
`;

/** Writes, into `folder`, each repository's `info` folder with rules for its masked copies. Gives where to mount them. */
export function writeGitRules(paths: string[], folder: string): { source: string; path: string }[] {
  const patterns = new Map<string, string[]>();
  for (const path of paths) {
    const top = gitRoot(dirname(path));
    const common = top && repositoryOf(top)?.common;
    if (!top || !common) continue;
    const pattern = `/${relative(top, path)
      .replace(/[\\*?[ ]/g, '\\$&')
      .replace(/[\r\n]/g, '?')}`;
    pushTo(patterns, join(common, 'info'), pattern);
  }
  return [...patterns].flatMap(([path, all]) => {
    const source = join(folder, digestOf(path).slice(0, 16));
    try {
      if (!isDirect(path)) return [];
      mkdirSync(path, { recursive: true });
      // The rules are written afresh, and never through a symlink that the repository holds.
      cpSync(path, source, { recursive: true, filter: (each) => !/^(exclude|attributes)$/.test(relative(path, each)) });
    } catch (error) {
      // A git folder that this user cannot write cannot record anything.
      logSwallowed('copy the git info folder', error);
      return [];
    }
    const extend = (name: string, lines: string[]) =>
      writeFileSync(
        join(source, name),
        [(isDirect(join(path, name)) && readSmallFile(join(path, name))) || '', ...lines, ''].join('\n'),
      );
    extend('exclude', all);
    extend(
      'attributes',
      all.map((pattern) => `${JSON.stringify(pattern)} filter=${FILTER} -text -ident -working-tree-encoding`),
    );
    return [{ source, path }];
  });
}
