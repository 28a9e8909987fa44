import { basename } from 'node:path';
import type { Config } from '../config/load.ts';
import type { A3sError } from '../errors.ts';
import { contains, displayPath } from '../workspace/paths.ts';
import type { Boundary } from './boundary.ts';
import type { ShellPart } from './commands.ts';
import type { Confinement, Mode } from './modes.ts';
import { Rule } from './rules.ts';

/** What a tool call would touch. Paths are real: links are already followed. */
export type Access =
  | { kind: 'none' }
  | { kind: 'read' | 'write'; paths: string[] }
  | { kind: 'shell'; command: string; unsandboxed: boolean }
  /** Input for a running command, which can make it do anything that its confinement allows. */
  | { kind: 'input'; command: string; confinement: Confinement };

export interface Verdict {
  decision: 'allow' | 'ask' | 'deny';
  reason?: string;
  /** The call leaves the workspace or the sandbox, which "accept edits" never covers. */
  crossesBoundary?: boolean;
  confinement?: Confinement;
  /** Set when the lack of a sandbox is why a call is denied. */
  problem?: A3sError;
}

export interface PolicyState {
  mode: Mode;
  /** The user has accepted edits and sandboxed commands for this session. */
  acceptsEdits: boolean;
  sandboxOff: boolean;
}

const PLAN_DENIAL: Verdict = { decision: 'deny', reason: 'Plan mode is read-only. Describe the change instead.' };

/** Decides whether a call runs, asks or is refused: by deny rules, then the mode, then ask and allow rules. */
export class Policy {
  readonly #state: PolicyState;
  readonly #boundary: Boundary;
  readonly #home: string;
  readonly #rules: Record<'deny' | 'ask' | 'allow', Rule[]>;
  readonly #sandboxProblem: (confinement: Confinement) => Promise<A3sError | undefined>;

  constructor(
    state: PolicyState,
    { settings: { permissions }, home }: Config,
    boundary: Boundary,
    sandboxProblem: (confinement: Confinement) => Promise<A3sError | undefined>,
  ) {
    const parse = (rules: string[] = []) => rules.map((text) => new Rule(text));
    this.#state = state;
    this.#boundary = boundary;
    this.#home = home.user;
    this.#rules = { deny: parse(permissions?.deny), ask: parse(permissions?.ask), allow: parse(permissions?.allow) };
    this.#sandboxProblem = sandboxProblem;
  }

  async judge(tool: string, access: Access): Promise<Verdict> {
    if ('command' in access) return this.#judgeCommand(tool, access);
    const paths = access.kind === 'none' ? [] : access.paths;
    const denial = this.#pathRule('deny', tool, paths);
    if (denial) return { decision: 'deny', reason: `The rule ${denial.text} denies this.` };
    if (access.kind === 'write' && this.#state.mode === 'plan') return PLAN_DENIAL;

    for (const path of paths) {
      const crossing = this.#boundary.crossing(path, access.kind === 'write' ? 'write' : 'read');
      if (crossing)
        return this.#ask(`${displayPath(this.#boundary.root, path)} ${crossing}.`, { crossesBoundary: true });
    }
    const caution = this.#pathRule('ask', tool, paths);
    if (caution) return this.#ask(`The rule ${caution.text} asks first.`);
    const allowed = access.kind !== 'write' || paths.every((path) => this.#pathRule('allow', tool, [path]));
    return { decision: allowed || this.#worksUnasked ? 'allow' : 'ask' };
  }

  /** Whether a search may report a file that it came across. */
  mayShow(path: string): boolean {
    const restricted = this.#pathRule('deny', 'read', [path]) ?? this.#pathRule('ask', 'read', [path], true);
    return !restricted && !this.#boundary.isHidden(path);
  }

  async #judgeCommand(tool: string, access: Extract<Access, { command: string }>): Promise<Verdict> {
    const { mode, sandboxOff } = this.#state;
    const rulesOf = (kind: 'deny' | 'ask' | 'allow') => this.#rules[kind].filter((rule) => rule.concerns(tool));
    const [deny, ask, allow] = [rulesOf('deny'), rulesOf('ask'), rulesOf('allow')];
    // Auto mode without rules decides the same for any command, so it need not load a parser.
    const shell = mode === 'auto' && deny.length + ask.length === 0 ? undefined : await import('./commands.ts');
    const { parts = [], understood = false } = shell?.readShell(access.command) ?? {};
    const lines = [
      access.command,
      ...parts.map(({ words: [name = '', ...args] }) => [basename(name), ...args].join(' ')),
    ];
    const firstMatch = (rules: Rule[]) => rules.find((rule) => lines.some((line) => rule.matchesCommand(line)));

    const denial = firstMatch(deny);
    if (denial) return { decision: 'deny', reason: `The rule ${denial.text} denies this.` };
    const isScript = access.kind === 'shell' && understood;
    const looks = (part: ShellPart) => Boolean(shell?.isReadOnly(part));
    const readOnly = isScript && parts.every(looks);
    if (mode === 'plan' && !readOnly) return PLAN_DENIAL;

    const wanted = access.kind === 'input' ? access.confinement : access.unsandboxed ? 'none' : undefined;
    if (wanted === 'none' && !sandboxOff) {
      if (mode === 'plan') return PLAN_DENIAL;
      return this.#ask('It runs outside the sandbox, with the network and all your files.', OUTSIDE);
    }
    const confinement = wanted ?? (sandboxOff ? 'none' : readOnly && mode !== 'auto' ? 'read' : 'write');
    const problem = confinement === 'none' ? undefined : await this.#sandboxProblem(confinement);
    if (problem) return { ...this.#ask(`${problem.message} It would run with all your rights.`, OUTSIDE), problem };
    const caution = firstMatch(ask);
    if (caution) return this.#ask(`The rule ${caution.text} asks first.`, { confinement });

    const isAllowed = (part: ShellPart) =>
      (looks(part) && !sandboxOff) || allow.some((rule) => rule.matchesCommand(part.words.join(' ')));
    const granted = allow.some((rule) => rule.coversAll) || (isScript && parts.every(isAllowed));
    if (mode === 'auto' || (sandboxOff ? granted && mode !== 'plan' : granted || this.#worksUnasked)) {
      return { decision: 'allow', confinement };
    }
    return sandboxOff ? this.#ask('The sandbox is off.', OUTSIDE) : { decision: 'ask', confinement };
  }

  get #worksUnasked(): boolean {
    return this.#state.mode === 'auto' || this.#state.acceptsEdits;
  }

  /** Auto mode never asks: what would need asking is refused. */
  #ask(reason: string, rest?: Partial<Verdict>): Verdict {
    if (this.#state.mode !== 'auto') return { decision: 'ask', reason, ...rest };
    return { decision: 'deny', reason: `${reason} Auto mode cannot ask for that; the user can in default mode.` };
  }

  #pathRule(kind: 'deny' | 'ask' | 'allow', tool: string, paths: string[], specificOnly = false): Rule | undefined {
    const spellings = (path: string) => [
      displayPath(this.#boundary.root, path),
      path,
      ...(contains(this.#home, path) ? [`~${path.slice(this.#home.length)}`] : []),
    ];
    return this.#rules[kind].find((rule) => {
      if (!rule.concerns(tool)) return false;
      return rule.coversAll ? !specificOnly : paths.flatMap(spellings).some((path) => rule.matchesPath(path));
    });
  }
}

const OUTSIDE = { crossesBoundary: true, confinement: 'none' } as const;
