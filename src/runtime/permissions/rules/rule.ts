import { globMatcher } from '../../base/fs/glob.ts';
import { foldsCase, PLATFORM, type Platform } from '../../base/platform.ts';
import type { ShellPart } from '../../base/shell-syntax/parse.ts';
import { escapeRegExp } from '../../base/strings.ts';
import type { ToolTable } from '../../protocol/tool-info.ts';
import { splitGrant } from './grant-flags.ts';

const wildcard = (pattern: string): RegExp => new RegExp(`^${pattern.split(/\*+/).map(escapeRegExp).join('.*')}$`, 's');

/** A permission rule: `tool` or `tool(pattern)`. */
export class Rule {
  readonly text: string;
  readonly #tool: RegExp;
  /** Absent if the rule covers every use of the tool. */
  readonly #pattern: string | undefined;
  readonly #platform: Platform;
  #glob: ((path: string) => boolean) | undefined;

  constructor(text: string, platform = PLATFORM) {
    this.#platform = platform;
    const [tool, pattern] = splitGrant(text);
    this.text = text;
    this.#tool = wildcard(tool.toLowerCase());
    this.#pattern = pattern === '*' ? undefined : pattern?.trim();
  }

  /** With `tools`, by the tool's aliases too. */
  concerns(tool: string, tools?: ToolTable): boolean {
    // An MCP tool also answers to its server's whole name.
    const server = /^mcp__.+?(?=__)/.exec(tool) ?? [];
    return [tool, ...server, ...(tools?.get(tool)?.aliases ?? [])].some((name) => this.#tool.test(name));
  }

  get coversAll(): boolean {
    return this.#pattern === undefined;
  }

  /** It names an absolute path or one in the home folder, and so can be meant for one outside the workspace. */
  get isAbsolute(): boolean {
    return /^(~|[a-z]:)?\//i.test(this.#pathPattern);
  }

  /** It names secret files on purpose, and not by a wildcard that happens to take them in. */
  get namesFile(): boolean {
    return /[^*/]/.test(this.#pathPattern.split('/').at(-1) ?? '');
  }

  /** An agent's or a skill's name, in any letter case. */
  matchesName(name: string): boolean {
    return wildcard(this.#pattern?.replace(/[: ]\*$/, '').toLowerCase() ?? '*').test(name.toLowerCase());
  }

  matchesCommand(command: string): boolean {
    if (this.#pattern === undefined) return true;
    const prefix = /^(.*?)(:\*| \*)$/s.exec(this.#pattern)?.[1];
    return prefix ? wildcard(`${prefix} *`).test(`${command} `) : wildcard(this.#pattern).test(command);
  }

  /** Whether a computed word stands just where this rule has a program's or a subcommand's name. */
  mightMatch({ words, literal }: ShellPart): boolean {
    // In `$HOME/bin/tool` the program's own name is plain to see.
    if (literal === words.length || (literal === 0 && /\/[\w.-]+$/.test(words[0] ?? ''))) return false;
    const wanted = this.#pattern?.replace(/:\*$/, '').split(/\s+/) ?? [];
    return /^[^-*]/.test(wanted[literal] ?? '') && words.slice(0, literal).every((word, n) => word === wanted[n]);
  }

  /** A pattern that matches a folder matches all that is in it. */
  matchesPath(path: string): boolean {
    if (this.#pattern === undefined) return true;
    const pattern = this.#pathPattern.replace(/(?<=.)\/$/, '');
    this.#glob ??= globMatcher(
      pattern.includes('/') ? [pattern, `${pattern}/**`] : [`**/${pattern}`, `**/${pattern}/**`],
      foldsCase(this.#platform),
    );
    return this.#glob(path);
  }

  /** On Windows a backslash parts folders, unless it escapes a sign in a pattern that has slashes for that. */
  get #pathPattern(): string {
    const pattern = this.#pattern ?? '';
    if (this.#platform !== 'win32') return pattern;
    return pattern.replace(pattern.includes('/') ? /\\(?=[\p{L}\p{N} ._*-])/gu : /\\/g, '/');
  }
}
