import { execa } from 'execa';
import { A3sError } from '../../base/errors.ts';
import { decodePath, encodeEscaped } from '../../base/fs/file-names.ts';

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

/** Runs git on the host, with no hooks, and without the lock by which `status` rewrites an index. */
export class Git {
  readonly #program: string;
  readonly #env: Record<string, string>;

  constructor(program: string, env: Record<string, string>, overrides: Record<string, string> = {}) {
    this.#program = program;
    const kept = Object.entries(env).filter(([name]) => !LOCATIONS.test(name));
    this.#env = { ...Object.fromEntries(kept), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', ...overrides };
  }

  with(env: Record<string, string>): Git {
    return new Git(this.#program, this.#env, env);
  }

  /** For a repository whose config a command may have written: its filters do not run, and nothing is fetched. */
  async distrusting(cwd: string): Promise<Git> {
    const scoped = await this.list(cwd, 'config', '-z', '--list', '--name-only', '--show-scope');
    const keys = scoped.filter(
      (key, n) => n % 2 && /^(local|worktree)$/.test(scoped[n - 1] ?? '') && key.startsWith('filter.'),
    );
    const given = Number(this.#env.GIT_CONFIG_COUNT ?? 0);
    const blanks = keys.flatMap((key, n) => [
      [`GIT_CONFIG_KEY_${given + n}`, key],
      [`GIT_CONFIG_VALUE_${given + n}`, ''],
    ]);
    return this.with({
      ...Object.fromEntries(blanks),
      GIT_CONFIG_COUNT: `${given + keys.length}`,
      GIT_ALLOW_PROTOCOL: '',
    });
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
    const { failed, stdout, stderr, shortMessage } = await execa(this.#program, [...SETTINGS, ...args], {
      cwd,
      env: this.#env,
      extendEnv: false,
      input: Buffer.isBuffer(input) ? input : Buffer.concat(input.map((path) => encodeEscaped(`${path}\0`))),
      encoding: 'buffer',
      stripFinalNewline: false,
      reject: false,
    });
    if (!failed) return Buffer.from(stdout);
    throw new A3sError(
      'TOOL_FAILED',
      `git ${args[0]} failed: ${
        Buffer.from(stderr ?? '')
          .toString()
          .trim() || shortMessage
      }`,
    );
  }
}
