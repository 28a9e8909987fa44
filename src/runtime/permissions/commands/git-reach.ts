import { contains } from '../../base/fs/paths.ts';
import { quote } from '../../base/process/programs.ts';
import type { Boundary } from '../boundary/boundary.ts';

export const WRITING_VERBS = 'checkout switch merge reset stash restore pull rebase cherry-pick revert am bisect'.split(
  ' ',
);

/**
 * A function for sh. Given git's arguments, it succeeds if git would write to the work tree outside the workspace,
 * `$a3s_root`, of the repository `$a3s_top`. Git goes on past files that it cannot write and moves HEAD all the same,
 * so this has to be known beforehand. `$a3s_git` is git itself.
 */
export const REACHES_OUT = `a3s_reaches_out() (
  while case $1 in -C) cd "$2" || exit 1;; -c) ;; -*) set -- - "$@";; *) false;; esac; do shift 2 || exit 1; done
  case $1 in ${WRITING_VERBS.join('|')}) ;; *) exit 1;; esac
  [ "$("$a3s_git" rev-parse --show-toplevel 2>/dev/null)" = "$a3s_top" ] || exit 1
  differs() { ! "$a3s_git" diff --no-ext-diff --no-textconv --quiet "$@" -- :/ ":(top,exclude,literal)\${a3s_root#"$a3s_top"/}" 2>/dev/null; }
  is_commit() { "$a3s_git" rev-parse -q --verify "$1^{commit}" >/dev/null; }
  outside() { case $1 in :/*) true;; *) case "$(cd "$1" 2>/dev/null || cd "$(dirname "$1")" 2>/dev/null; pwd -P)/" in "$a3s_root"/*) false;; esac;; esac; }
  verb=$1; shift; first= paths= force= untracked=
  while [ $# -gt 0 ]; do
    case $verb:$1 in
      *:-h|*:--help|*:--quit|restore:--staged) exit 1;;
      checkout:-[bB]|checkout:-[!-][bB]|switch:-[cC]|switch:-[!-][cC]|stash:-[!-]m|switch:--create|checkout:--orphan|stash:-m|stash:--message|merge:-m|restore:-s|restore:--source) shift;;
      *:--) shift; paths=1; break;;
      *:--hard|*:--keep|*:--merge|*:-f|*:-[!-]f|*:-f[!-]|*:--force|*:--discard-changes|*:--abort|*:--continue) force=1;;
      stash:-u|stash:-[!-]u|stash:-u[!-]|stash:-a|stash:--include-untracked|stash:--all) untracked=1;;
      *:-) first=@{-1};;
      *:-*) ;;
      *) if [ "$verb" = restore ] || [ -n "$first" ] || { [ "$verb" = checkout ] && [ -e "$1" ] && ! is_commit "$1"; }; then paths=1; break; fi; first=$1;;
    esac
    [ $# -gt 0 ] && shift
  done
  case $verb:$first in
    checkout:?*|switch:?*) is_commit "$first" || first=$("$a3s_git" for-each-ref --count=1 --format='%(refname)' "refs/remotes/*/$first");;
  esac
  case $verb:$first in
    stash:list|stash:show|stash:drop|stash:clear|stash:create|stash:store|bisect:log) exit 1;;
    stash:pop|stash:apply|stash:branch) is_commit "\${1:-stash}" && differs "\${1:-stash}^" "\${1:-stash}"; exit;;
    stash:save) paths=;;
    cherry-pick:?*|revert:?*) [ -n "$paths" ] || differs "$first^" "$first"; exit;;
    merge:?*) [ -n "$paths" ] || differs "HEAD...$first"; exit;;
    pull:*|rebase:*|am:*|bisect:*|merge:|cherry-pick:|revert:) exit 0;;
    reset:*) [ -n "$force" ] || exit 1;;
  esac
  if [ -n "$paths" ] && [ $# -gt 0 ]; then for path; do outside "$path" && exit 0; done; exit 1; fi
  case $verb in
    stash) differs HEAD || { [ -n "$untracked" ] && [ -n "$("$a3s_git" -C "$a3s_top" ls-files -o --exclude-standard -- . ":(exclude,literal)\${a3s_root#"$a3s_top"/}")" ]; };;
    *) if [ -n "$force" ]; then differs "\${first:-HEAD}"; else [ -n "$first" ] && differs HEAD "$first"; fi;;
  esac
)`;

export const gitVariables = (git: string, { root, top }: Boundary): string =>
  `a3s_git=${quote(git)} a3s_root=${quote(root)} a3s_top=${quote(top)}`;

/** Whether the workspace is a repository's subfolder, and the rest of the repository is read-only. */
export const isConfinedToSubfolder = ({ top, writable }: Boundary): boolean =>
  !writable.some((folder) => contains(folder, top));
