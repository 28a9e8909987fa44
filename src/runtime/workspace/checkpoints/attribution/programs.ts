import { basename } from 'node:path';
import { SHELL_NAME } from '../../../base/shell-syntax/shells.ts';

/**
 * What a program does to source files, going by its name. `check` stands for all that leave them alone: tests,
 * builds, linters and `sleep`. A `formatter` rewrites files that exist. A `generator` also creates and deletes.
 */
export type ProgramKind = 'check' | 'formatter' | 'generator' | 'installer' | 'unknown';

const anyOf = (words: string): string => words.trim().split(/\s+/).join('|');
/** Matches a whole word of a name, as in `test:unit` or `run_tests.py`. */
const named = (words: string): RegExp => new RegExp(`(^|[^a-z])(${anyOf(words)})($|[^a-z])`, 'i');

export const SHELL = new RegExp(`(^|/)(${SHELL_NAME}|\\.|source)$`);
/** They only start what the next word names. */
export const RUNNER = new RegExp(
  `^(${anyOf(`npx npm pnpm pnpx yarn bun bunx deno node tsx ts-node uv uvx poetry pipenv pdm hatch python[\\d.]* ruby php perl
  bundle ${SHELL_NAME} make just task rake cargo go dotnet mvnw? gradlew? run run-script exec dlx tool`)})$`,
);
const CHECK =
  named(`tests? specs? checks? (py|unit|vi|c|next|doc)test jest mocha ava tap rspec phpunit tox nox playwright
  cypress cov coverage nyc c8 bench (es|py|style)?lint clippy vet mypy pyright typecheck tsc verify build compile cmake ninja
  cc gcc clang rustc javac sleep`);
const FORMATTER =
  named(`(re)?format(ter)? \\w*fmt prettier black isort yapf autopep8 autoflake pyupgrade goimports gofumpt
  dprint stylua fix spotless\\w* codemod jscodeshift pre-commit lint-staged`);
const GENERATOR = named(`(re|code)?gen \\w*generat(e|or) scaffold \\w*migrat(e|ions?) create new init clean(up)? protoc
  bindgen mockgen sqlc autoreconf patch tar unzip rsync`);
const INSTALLER =
  /^(npm|pnpm|yarn|bun|uv|poetry|pipenv|pdm|cargo|go|bundle|composer) (i|ci|install|add|remove|rm|uninstall|update|upgrade|sync|lock|get|mod|require|version|pkg)( |$)/;
const REWRITING_FLAG = /^--(write|fix|apply|in-?place|update-?snapshots?|snapshot-update|autocorrect)/i;

export function kindOf(words: string[]): ProgramKind {
  const names = words.filter((word) => word && !word.startsWith('-')).map((word) => basename(word));
  if (INSTALLER.test(names.join(' '))) return 'installer';
  if (words.some((word) => REWRITING_FLAG.test(word))) return 'formatter';
  const [task, subtask = ''] = names.filter((name) => !RUNNER.test(name));
  if (words.includes('--test') || words.includes('--check')) return 'check';
  if (task === undefined) return names[0] === 'make' ? 'check' : 'unknown';
  if (CHECK.test(task)) return /[:_-]fix$/.test(task) || words.includes('-u') ? 'formatter' : 'check';
  // The second word counts as a subcommand, as in `ruff format`, and not as a file.
  const name = subtask.includes('.') ? task : `${task} ${subtask}`;
  if (FORMATTER.test(name)) return 'formatter';
  if (GENERATOR.test(name)) return 'generator';
  return CHECK.test(name) ? 'check' : 'unknown';
}
