import { basename, dirname, resolve } from 'node:path';
import { quoteSpaced, type ShellPart, unwrapped } from '../../base/shell-syntax/parse.ts';
import { type Invocation, takeOption } from './toolchains/toolchain.ts';

/** Brings the many spellings of a test command to one. */

/** Programs that run another from the project's own environment. */
const LAUNCHER =
  /^(?:(?:npx|bunx|corepack|(?:npm|pnpm|yarn|bun) (?:exec|x))(?: (?:-y|--yes|--no|--no-install|--offline|--))*|(?:uv|poetry|pipenv|pdm|hatch) run(?: (?:-q|--(?:quiet|frozen|locked|offline|no-sync|active|dev|all-\w+)|--(?:with|extra|group)[= ]\S+|--))*)(?= [^-])/;
const MODULE_RUNNER = /^(?:python[\d.]*(?: -[uB]| -[WX] ?\S+)*|coverage run) -m(?= )/;
const IN_ENVIRONMENT = /(^|\/)(\.?v?env[^/]*\/(bin|Scripts)|node_modules\/\.bin)\/?$/;
const ALIASES: Record<string, string> = { 'py.test': 'pytest', gmake: 'make', mvnw: 'mvn', gradlew: 'gradle' };

/** Variables that can change which tests run, or what runs them. */
const STEERING_VARIABLE =
  /^(PYTEST_(?!DISABLE)\w+|GOFLAGS|MAKEFLAGS|MAVEN_ARGS|MOCHA_OPTIONS|BASH_ENV|npm_config_\w+|CARGO_\w+_RUNNER|GTEST_FILTER|\w*(SKIP|ONLY|FILTER|GREP)\w*|TESTS?)=|^NODE_OPTIONS=(?!["']?--(max-old|no-warn|experimental|trace))/i;
const TRUSTED_PATH_ENTRY = /^(\$\{?(PATH|HOME)\b|~|\/(?!tmp\b))/;

const FOLDER_OPTIONS: Record<string, string[]> = {
  npm: ['--prefix', '-C'],
  pnpm: ['--dir', '-C'],
  yarn: ['--cwd'],
  bun: ['--cwd'],
  go: ['-C'],
  make: ['--directory', '-C'],
  ninja: ['-C'],
  meson: ['-C'],
  ctest: ['--test-dir'],
  gradle: ['--project-dir', '-p'],
};
const MANIFEST_OPTIONS: Record<string, string[]> = { cargo: ['--manifest-path'], mvn: ['--file', '-f'] };

/** Flags that change how much a check says, how fast it goes or whether it stops at a failure, and never what it checks. */
const flags = (pattern: string) =>
  new RegExp(`(?<=^| )(?:--(?:quiet|verbose|silent|no-colou?r)|${pattern})(?= |$)`, 'g');
const JAVASCRIPT_FLAGS =
  '--|--(?:bail(?:[= ]\\d+)?|colors?(?:=\\w+)?|(?:test-)?reporters?[= ]\\S+|loglevel[= ]\\w+|runInBand|run|ci|coverage|no-coverage|watch(?:All)?=false|no-watch|maxWorkers[= ]\\S+|if-present|stream|no-bail)';
const NEUTRAL_FLAGS: [tool: RegExp, flags: RegExp][] = [
  [/^(npm|pnpm|yarn|bun)$/, flags(`-s|${JAVASCRIPT_FLAGS}`)],
  [/^(node|vitest|jest|mocha)$/, flags(JAVASCRIPT_FLAGS)],
  [
    /^pytest$/,
    flags(
      '-[qvsxl]+|-r ?[a-zA-Z]+|-n ?\\w+|-W ?\\S+|-p no:(?:cacheprovider|warnings)|--(?:(?:tb|color|maxfail|durations|capture|junit-?xml|timeout|cov-report)[= ]\\S+|cov(?:=\\S+)?|exitfirst|no-header|no-summary|no-cov|disable-warnings|showlocals|ff|failed-first)',
    ),
  ],
  [
    /^cargo$/,
    flags(
      '--|\\+\\S+|-q|-v+|-j ?\\d+|--(?:(?:color|jobs|test-threads|message-format|format)[= ]\\S+|offline|locked|frozen|release|no-fail-fast|no-?capture|show-output|all-features|include-ignored)',
    ),
  ],
  [
    /^go$/,
    flags('-(?:v|race|cover|failfast|json|count[= ][1-9]\\d*|(?:timeout|p|parallel|coverprofile|shuffle)[= ]\\S+)'),
  ],
  [/^(make|ninja)$/, flags('-[skBv]|-j(?: ?\\d+|\\S+)?|--(?:no-print-directory|keep-going|jobs=\\d+)|V(?:ERBOSE)?=1')],
  [/^meson$/, flags('-[qv]|(?:-[jt]|--(?:num-processes|timeout-multiplier|maxfail))[= ]?\\d+|--print-errorlogs')],
  [/^just$/, flags('-q|-v+')],
  [/^cmake$/, flags('--|-v|(?:-j|--parallel)(?: ?\\d+| ?"?\\$\\S+)?|--config \\w+|--clean-first')],
  [
    /^ctest$/,
    flags(
      '-V+|-Q|-j(?: ?\\d+| ?"?\\$\\S+)?|-C \\w+|--(?:(?:output|stop)-on-failure|progress|no-tests=error|(?:parallel|timeout) \\d+)',
    ),
  ],
  [
    /^mvn$/,
    flags(
      '-(?:[qBoeXV]|ntp|ff|fae|am|T ?\\S+|Dstyle\\.color=\\w+)|--(?:batch-mode|offline|no-transfer-progress|also-make)|clean',
    ),
  ],
  [
    /^gradle$/,
    flags(
      '-[qis]|--(?:offline|no-daemon|info|stacktrace|continue|fail-fast|rerun(?:-tasks)?|console[= ]\\w+)|clean(?:Test)?',
    ),
  ],
];

function isSteering(variable: string): boolean {
  const entries = /^PATH=(.*)/s.exec(variable)?.[1]?.replace(/["']/g, '').split(':');
  if (!entries) return STEERING_VARIABLE.test(variable);
  return !entries.every((entry) => TRUSTED_PATH_ENTRY.test(entry) || IN_ENVIRONMENT.test(entry));
}

export function withoutWrappers(part: ShellPart): ShellPart {
  const inner = unwrapped(part);
  return inner ? withoutWrappers(inner) : part;
}

/** The program and arguments inside wrappers and launchers. */
function innermost(part: ShellPart): { words: string[]; variables: string[]; inEnvironment: boolean } {
  const inner = withoutWrappers(part);
  let { words } = inner;
  let inEnvironment = false;
  for (;;) {
    const [program = '', ...args] = words;
    const name = basename(program);
    const isLocal = IN_ENVIRONMENT.test(dirname(program));
    // Any other program that is named by its path may be anything.
    const isKnown = isLocal || /^(mvnw|gradlew)$/.test(name) || /^\/(usr|opt|bin)\/|\/\.[^./][^/]*\//.test(program);
    const tool = isKnown ? name : program;
    words = [Object.hasOwn(ALIASES, tool) ? (ALIASES[tool] as string) : tool, ...args];
    const line = words.map(quoteSpaced).join(' ');
    const launcher = LAUNCHER.exec(line)?.[0];
    inEnvironment ||= isLocal || launcher !== undefined;
    const prefix = launcher ?? MODULE_RUNNER.exec(line)?.[0];
    if (!prefix) return { words, variables: inner.assignments, inEnvironment };
    words = words.slice(prefix.split(' ').length);
  }
}

/** `start` is the folder in which the shell runs it. */
export function invocationOf(part: ShellPart, start: string): Invocation {
  const { words, variables, inEnvironment } = innermost(part);
  const [tool = '', ...given] = words;
  const optionsOf = (table: Record<string, string[]>) => (Object.hasOwn(table, tool) && table[tool]) || [];
  const folders = takeOption(given, optionsOf(FOLDER_OPTIONS));
  const manifests = takeOption(folders.rest, optionsOf(MANIFEST_OPTIONS));
  const folder = resolve(
    start,
    ...folders.values,
    ...manifests.values.map((path) => path.replace(/(Cargo\.toml|pom\.xml)$/, '')),
  );

  const neutral = NEUTRAL_FLAGS.find(([tools]) => tools.test(tool))?.[1];
  // A space inside an argument must not make two of it.
  const line = manifests.rest.map((word) => word.replaceAll(' ', '\0') || "''").join(' ');
  const args = (neutral ? line.replace(neutral, '') : line)
    .split(' ')
    .filter(Boolean)
    .map((word) => word.replaceAll('\0', ' '));
  if (/^(npm|pnpm|yarn)$/.test(tool)) {
    const verb = args.findIndex((arg) => /^(run|run-script)$/.test(arg));
    if (verb >= 0) args.splice(verb, 1);
  }
  if (/^(npm|pnpm|cargo)$/.test(tool) && args[0] === 't') args[0] = 'test';
  // As a further argument, such a variable makes the run a narrower one.
  return { tool, folder, args: [...args, ...variables.filter(isSteering)], variables, inEnvironment };
}
