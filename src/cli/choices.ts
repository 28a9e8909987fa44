import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../runtime/base/fs/bytes.ts';
import { swallow } from '../runtime/base/logger.ts';
import { readDocument } from '../runtime/config/index.ts';
import { A3sError, type Config, EFFORTS } from '../runtime/index.ts';
import { DEFAULT_EFFORT } from '../runtime/protocol/index.ts';
import { availableModels, resolveModel } from '../runtime/providers/index.ts';
import type { ChoiceKind } from '../tui/host.ts';
import { configPaths } from './configure.ts';
import type { Flags } from './flags.ts';

interface Remembered {
  value: string;
  /** What the user's config said when the choice was made. A later edit of that is the newer wish. */
  replaces?: string;
}

export interface Starting {
  /** Absent where the runtime's own default applies. */
  value?: string;
  /** The flag, variable or file that it comes from. */
  source?: string;
  warning?: string;
}

interface Kind {
  file: string;
  setting: 'defaultModel' | 'effort';
  key: string;
  variable?: string;
  /** Throws if the text names nothing that can be used. */
  parse(text: string, config: Config): Remembered;
  print(choice: Remembered): string;
  fallback(config: Config): string | undefined;
}

const KINDS: Record<ChoiceKind, Kind> = {
  model: {
    file: 'model-selection.json',
    setting: 'defaultModel',
    key: 'default_model',
    variable: 'A3S_DEFAULT_MODEL',
    parse(text, config) {
      const { model, replaces } = JSON.parse(text) ?? {};
      if (typeof model !== 'string') throw new Error('It names no model.');
      return { value: resolveModel(config, model.trim()).ref, replaces: replaces?.trim() };
    },
    print: ({ value, replaces }) => `${JSON.stringify({ version: 1, model: value, replaces })}\n`,
    fallback: (config) => availableModels(config)[0],
  },
  effort: {
    file: 'effort',
    setting: 'effort',
    key: 'effort',
    parse(text) {
      const [, level, replaces] = /^(\w+)(?:\s+replaces\s+(\w+))?$/.exec(text.trim().toLowerCase()) ?? [];
      const value = EFFORTS.find((each) => each === level);
      if (!value) throw new Error(`It must hold one of ${EFFORTS.join(', ')}.`);
      return { value, replaces };
    },
    print: ({ value, replaces }) => `${value}\n${replaces ? `replaces ${replaces}\n` : ''}`,
    fallback: ({ settings }) => settings.effort ?? DEFAULT_EFFORT,
  },
};

/** What the user chose for new sessions. Each choice has a file of its own, so two instances never undo each other. */
export class Choices {
  readonly #config: Config;
  readonly #flags: Flags;
  readonly #paths: ReturnType<typeof configPaths>;

  constructor(config: Config, flags: Flags) {
    this.#config = config;
    this.#flags = flags;
    this.#paths = configPaths(flags);
  }

  async starting(kind: ChoiceKind): Promise<Starting> {
    const flag = this.#flags[kind];
    if (flag) return { value: flag, source: `--${kind}` };
    const pinned = this.#pinned(kind);
    if (pinned) return pinned;

    const { file, key, fallback } = KINDS[kind];
    const [path, configured] = [this.#path(file), this.#configured(kind)];
    try {
      const { value, replaces } = (await this.remembered(kind)) ?? {};
      if (!value) return configured;
      if (!configured.value || [value, replaces].includes(configured.value)) return { value, source: path };
      // A file that is named for one run says nothing of what the user wants in others.
      if (this.#paths.named) return configured;
      this.forget(kind);
      return { ...configured, warning: `${key} in your config has changed, so ${configured.value} replaces ${value}.` };
    } catch (error) {
      const instead = fallback(this.#config) ?? "a local server's model";
      const cause = error instanceof SyntaxError ? 'It is not JSON.' : A3sError.from(error).message;
      const warning = `Using ${instead}, not the ${kind} chosen in ${path}. ${cause} Choose again with /${kind}.`;
      return { ...configured, warning };
    }
  }

  async remembered(kind: ChoiceKind): Promise<Remembered | undefined> {
    const { file, parse } = KINDS[kind];
    const text = await readDocument(this.#path(file));
    return text?.trim() ? parse(text, this.#config) : undefined;
  }

  /** Gives a remark if new sessions in this folder will start with something else all the same. */
  remember(kind: ChoiceKind, value: string): string | undefined {
    const { file, print } = KINDS[kind];
    this.#write(file, print({ value, replaces: this.#configured(kind).value }));
    const pinned = this.#pinned(kind);
    if (!pinned || pinned.value === value) return undefined;
    return `New sessions here still start with ${pinned.value}, which ${pinned.source} sets.`;
  }

  forget(kind: ChoiceKind): void {
    rmSync(this.#path(KINDS[kind].file), { force: true });
  }

  /** A theme that cannot be read is the default one. */
  async theme(): Promise<string | undefined> {
    return (await readDocument(this.#path('theme')).catch(swallow('read the theme')))?.trim().toLowerCase();
  }

  rememberTheme(name: string): void {
    this.#write('theme', `${name}\n`);
  }

  /** What beats a remembered choice: the environment, and a project's config if it is obeyed. */
  #pinned(kind: ChoiceKind): Starting | undefined {
    const { env, files, untrusted } = this.#config;
    const { variable = '', setting } = KINDS[kind];
    if (env[variable]) return { value: env[variable], source: variable };
    const { project } = this.#paths;
    const value = files.find(({ path }) => path === project)?.settings[setting];
    return value && !untrusted.some(({ path }) => path === project) ? { value, source: project } : undefined;
  }

  #configured(kind: ChoiceKind): Starting {
    const { own } = this.#paths;
    const value = this.#config.files.find(({ path }) => path === own)?.settings[KINDS[kind].setting];
    return value ? { value, source: own } : {};
  }

  #write(file: string, text: string): void {
    try {
      mkdirSync(this.#path(''), { recursive: true, mode: 0o700 });
      writeAtomically(this.#path(file), text, { mode: 0o600, flush: false });
    } catch (error) {
      const message = `The choice is not kept for new sessions: ${A3sError.from(error).message}`;
      throw new A3sError('PERSISTENCE_FAILED', message, `Check that ${this.#path(file)} can be written.`);
    }
  }

  #path(file: string): string {
    return join(this.#config.home.a3s, 'tui', file);
  }
}
