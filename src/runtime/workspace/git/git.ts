import { execa } from 'execa';
import { getOrInsert } from '../../base/collections.ts';
import { A3sError } from '../../base/errors.ts';
import { decodePath, encodeEscaped } from '../../base/fs/file-names.ts';
import { type FilterSandbox, filtersIn, type Setting, sandboxVariable, unwrapped, wrapFilters } from './filters.ts';

/** Hooks may be files of the work tree, which the agent has just had in its hands. */
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=',
  'commit.gpgsign=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'submodule.recurse=false',
  'checkout.workers=0',
  'user.name=a3s',
  'user.email=a3s@localhost',
].flatMap((each) => ['-c', each]);

/** A hook that starts a3s has these set, and they would lead every call to the user's own index. */
const LOCATIONS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/;

/** These never read or write a file of the work tree. `ls-files` can be made to, so it is named with its options. */
const RUNS_NO_FILTER =
  /^((config|rev-parse|for-each-ref|update-ref|ls-tree|log|check-ignore)( |$)|ls-files( -[ztv]| --(cached|others|stage|exclude-standard))*$)/;

/** Runs git on the host, with no hooks, and without the lock by which `status` rewrites an index. */
export class Git {
  readonly #program: string;
  readonly #env: Record<string, string>;
  readonly #sandbox: FilterSandbox | undefined;
  readonly #filters = new Map<string, Promise<ReturnType<typeof filtersIn>>>();

  /** Without `sandbox`, filters run on the host. */
  constructor(
    program: string,
    env: Record<string, string>,
    sandbox?: FilterSandbox,
    overrides: Record<string, string> = {},
  ) {
    this.#program = program;
    this.#sandbox = sandbox;
    const kept = Object.entries(env).filter(([name]) => !LOCATIONS.test(name));
    this.#env = { ...Object.fromEntries(kept), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', ...overrides };
  }

  with(env: Record<string, string>): Git {
    return new Git(this.#program, this.#env, this.#sandbox, env);
  }

  /** For a repository whose config a command may have written: its filters do not run, and nothing is fetched. */
  async distrusting(cwd: string): Promise<Git> {
    const scoped = await this.list(cwd, 'config', '-z', '--list', '--name-only', '--show-scope');
    const keys = scoped.filter(
      (key, n) => n % 2 && /^(local|worktree)$/.test(scoped[n - 1] ?? '') && key.startsWith('filter.'),
    );
    return this.with({ ...this.variablesFor(keys.map((key) => [key, ''])), GIT_ALLOW_PROTOCOL: '' });
  }

  /** The environment variables that add settings to those of every config file. */
  variablesFor(settings: Setting[]): Record<string, string> {
    const given = Number(this.#env.GIT_CONFIG_COUNT ?? 0);
    const variables = settings.flatMap(([key, value], n) => [
      [`GIT_CONFIG_KEY_${given + n}`, key],
      [`GIT_CONFIG_VALUE_${given + n}`, value],
    ]);
    return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: `${given + settings.length}` };
  }

  async text(cwd: string, ...args: string[]): Promise<string> {
    return (await this.run(cwd, args)).toString().trimEnd();
  }

  /** The records of a command that is given `-z`. */
  async list(cwd: string, ...args: string[]): Promise<string[]> {
    const records = (await this.run(cwd, args)).toString('latin1').split('\0').slice(0, -1);
    return records.map((record) => (/[\x80-\xff]/.test(record) ? decodePath(Buffer.from(record, 'latin1')) : record));
  }

  /** `input` is bytes, or paths for `-z --stdin`. */
  async run(cwd: string, args: string[], input: Buffer | string[] = []): Promise<Buffer> {
    const filters =
      this.#sandbox && !RUNS_NO_FILTER.test(args.join(' '))
        ? await getOrInsert(this.#filters, cwd, () => this.list(cwd, 'config', '-z', '--list').then(filtersIn))
        : undefined;
    const sandbox = filters?.size ? await this.#sandbox?.(cwd) : undefined;
    const wrapping = filters &&
      sandbox && { ...this.variablesFor(wrapFilters(filters)), ...sandboxVariable(sandbox.command) };
    const { failed, stdout, stderr, shortMessage } = await execa(this.#program, [...SETTINGS, ...args], {
      cwd,
      env: { ...this.#env, ...wrapping },
      extendEnv: false,
      input: Buffer.isBuffer(input) ? input : Buffer.concat(input.map((path) => encodeEscaped(`${path}\0`))),
      encoding: 'buffer',
      stripFinalNewline: false,
      reject: false,
    });
    sandbox?.close();
    if (!failed) return Buffer.from(stdout);
    const output =
      Buffer.from(stderr ?? '')
        .toString()
        .trim() ||
      shortMessage ||
      '';
    if (!sandbox || !/\bfilter\b/.test(output)) throw new A3sError('TOOL_FAILED', `git ${args[0]} failed: ${output}`);
    const next = 'Filters run in a read-only sandbox with no network. Repair it, or run it outside with --sandbox off.';
    throw new A3sError('TOOL_FAILED', `git ${args[0]} failed: ${unwrapped(output)}`, next);
  }
}
