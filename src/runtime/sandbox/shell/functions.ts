import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../../base/process/programs.ts';
import type { UserShell } from '../../permissions/boundary/startup-files.ts';

/** A command's shell relies on these, and wrappers of `cd` and the like serve a terminal. */
const BUILTINS = new Set(
  `. : [ alias builtin case cd command coproc declare do done echo elif else esac eval exec exit export false fi for function
  if in kill local popd printf pushd pwd read return select set shift shopt source test then time trap true type unset until
  wait while command_not_found_handle`.split(/\s+/),
);
const CALLABLE = /^[a-z][\w.+-]*$/i;

/** Runs a function, then prints to descriptor 8 the bash that makes the same changes to the environment. */
const IN_ZSH = `source "$1" 2>/dev/null; shift; a3s_before=(\${(k)parameters[(R)scalar*export*]})
"$@" 8>&-; a3s_status=$?
{ for n in $a3s_before; do (( \${+parameters[$n]} )) || print -r "unset $n"; done
for n in \${(k)parameters[(R)scalar*export*]}; do [[ $n = (_|SHLVL|PWD|OLDPWD) ]] || print -r "export $n=\${(qq)\${(P)n}}"; done
print -r "cd \${(qq)PWD}"; } >&8
exit $a3s_status`;

/**
 * Writes the file that each command's shell sources, and gives its path. It holds one short stub a function, as
 * parsing a version manager for every command would cost more than most commands.
 */
export function writeFunctionStubs(
  { functions, zsh }: UserShell,
  folder: string,
  isSecret: (text: string) => boolean,
): string | undefined {
  const kept = [...functions].filter(([name, text]) => !BUILTINS.has(name) && !isSecret(text));
  const names = kept.map(([name]) => name).filter((name) => CALLABLE.test(name));
  if (names.length === 0) return undefined;
  const definitions = join(folder, 'functions');
  writeFileSync(definitions, kept.map(([, text]) => text).join('\n'), { mode: 0o600 });
  const call = zsh
    ? `local a3s_changes a3s_status
{ a3s_changes=$(${quote(zsh)} -f -c ${quote(IN_ZSH)} zsh ${quote(definitions)} "$@" 8>&1 >&7 7>&-); a3s_status=$?; } 7>&1
eval "$a3s_changes" 2>/dev/null; return $a3s_status`
    : `shopt -s extglob; unset -f "$1"; . ${quote(definitions)}; "$@"`;
  const stubs = join(folder, 'stubs');
  writeFileSync(
    stubs,
    `a3s_call() { ${call}; }\n${names.map((name) => `${name}() { a3s_call ${name} "$@"; }\n`).join('')}`,
  );
  return stubs;
}
