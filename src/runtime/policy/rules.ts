import { globMatcher } from '../workspace/glob.ts';

/** The names, beside its own, that a tool answers to, so that none is a way round another's rules. */
const ALSO_KNOWN_AS = new Map([
  ['grep', ['read']],
  ['glob', ['read']],
  ['edit', ['write']],
  ['write', ['edit']],
  ['apply_patch', ['edit', 'write']],
  ['process', ['bash']],
]);

const wildcard = (pattern: string): RegExp =>
  new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's');

/** A permission rule: `tool` or `tool(pattern)`. */
export class Rule {
  readonly text: string;
  readonly #tool: RegExp;
  /** Absent if the rule covers every use of the tool. */
  readonly #pattern: string | undefined;
  #glob: ((path: string) => boolean) | undefined;

  constructor(text: string) {
    const [, tool = text, pattern] = /^([^(]+)\((.*)\)$/s.exec(text) ?? [];
    this.text = text;
    this.#tool = wildcard(tool.toLowerCase());
    this.#pattern = pattern === '*' ? undefined : pattern?.trim();
  }

  concerns(tool: string): boolean {
    return [tool, ...(ALSO_KNOWN_AS.get(tool) ?? [])].some((name) => this.#tool.test(name));
  }

  get coversAll(): boolean {
    return this.#pattern === undefined;
  }

  matchesCommand(command: string): boolean {
    if (this.#pattern === undefined) return true;
    const prefix = /^(.*?)(:\*| \*)$/s.exec(this.#pattern)?.[1];
    return prefix ? wildcard(`${prefix} *`).test(`${command} `) : wildcard(this.#pattern).test(command);
  }

  matchesPath(path: string): boolean {
    if (this.#pattern === undefined) return true;
    const pattern = this.#pattern.replace(/\/$/, '/**');
    this.#glob ??= globMatcher(pattern);
    return this.#glob(path);
  }
}
