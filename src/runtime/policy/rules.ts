import picomatch from 'picomatch';

/** Tools that do the same thing answer to the same rules, so that none is a way round another's. */
const FAMILIES = [
  ['read', 'grep', 'glob'],
  ['edit', 'write', 'apply_patch'],
  ['bash', 'process'],
];

const wildcard = (pattern: string): RegExp =>
  new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's');

/** A permission rule: `tool` or `tool(pattern)`. */
export class Rule {
  readonly text: string;
  readonly #tool: RegExp;
  /** Absent if the rule covers every use of the tool. */
  readonly #pattern: string | undefined;

  constructor(text: string) {
    const [, tool = text, pattern] = /^([^(]+)\((.*)\)$/s.exec(text) ?? [];
    this.text = text;
    this.#tool = wildcard(tool.toLowerCase());
    this.#pattern = pattern === '*' ? undefined : pattern?.trim();
  }

  concerns(tool: string): boolean {
    return (FAMILIES.find((family) => family.includes(tool)) ?? [tool]).some((name) => this.#tool.test(name));
  }

  get coversAll(): boolean {
    return this.#pattern === undefined;
  }

  matchesCommand(command: string): boolean {
    if (this.#pattern === undefined) return true;
    const prefix = /^(.*?)(:\*| \*)$/s.exec(this.#pattern)?.[1];
    return prefix ? wildcard(`${prefix} *`).test(`${command} `) : wildcard(this.#pattern).test(command);
  }

  /** A pattern without a slash matches the name in any folder, as in .gitignore. */
  matchesPath(path: string): boolean {
    if (this.#pattern === undefined) return true;
    const pattern = this.#pattern.replace(/\/$/, '/**');
    return picomatch.isMatch(path, pattern, { dot: true, basename: !pattern.includes('/') });
  }
}
