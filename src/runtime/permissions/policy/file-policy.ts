import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { getOrInsert } from '../../base/collections.ts';
import { contains, displayPath, realLocation, statOrNothing } from '../../base/fs/paths.ts';
import { slashed, spellings } from '../../base/platform.ts';
import { findProgram } from '../../base/process/programs.ts';
import type { Config } from '../../config/load.ts';
import { toolsOf } from '../../config/section.ts';
import { runsUnasked } from '../../protocol/modes.ts';
import type { ToolTable } from '../../protocol/tool-info.ts';
import type { ChangeSource } from '../../workspace/checkpoints/checkpoints.ts';
import type { FileChange } from '../../workspace/file-state.ts';
import type { GitIndex } from '../../workspace/git/git-index.ts';
import type { Boundary } from '../boundary/boundary.ts';
import type { Grants } from '../rules/grants.ts';
import { Rule } from '../rules/rule.ts';
import { CommittedContent } from '../secrets/committed.ts';
import { hasSecretName } from '../secrets/names.ts';
import { SecretPolicy } from '../secrets/policy.ts';
import { asking, denial, type PermissionDecision, PLAN_DENIAL, type PolicyState } from './decision.ts';

export type RuleKind = 'deny' | 'ask' | 'allow';

/** Decides about paths: by deny rules, the mode, ask rules, grants, the boundary, and then allow rules. */
export class FilePolicy {
  /** Withheld whole: moved out from under a rule, or in a bucket, where only its name can tell. */
  readonly carried = new Set<string>();
  readonly secrets: SecretPolicy;
  readonly tools: ToolTable;
  readonly #state: PolicyState;
  readonly #boundary: Boundary;
  readonly #grants: Grants;
  readonly #home: string;
  readonly #permissions: Config['settings']['permissions'];
  readonly #allowedInSandbox: string[];
  readonly #rules = new Map<string, Rule[]>();
  /** The rules that every path of the workspace is tested against. */
  #sealing: Rule[] | undefined;
  #restricting: Rule[] | undefined;

  constructor(state: PolicyState, config: Config, boundary: Boundary, grants: Grants, index: GitIndex) {
    const { settings, home, env } = config;
    this.tools = toolsOf(config);
    this.secrets = new SecretPolicy({
      committed: new CommittedContent(() => findProgram('git', env, boundary.writable), home.user),
      isTracked: (path) => index.isTracked(path),
      root: boundary.root,
      granted: () => grants.of('secrets'),
      matches: (rule, path) => this.matches(rule, path),
      // The sandbox's /tmp holds only what commands wrote.
      isOpen: (path) => this.#isOpened(path) || boundary.tmp.holds(path),
      isBarred: (path) => this.isRestricted(path) || this.carried.has(path) || boundary.isHidden(path),
    });
    this.#state = state;
    this.#boundary = boundary;
    this.#grants = grants;
    this.#home = home.user;
    this.#permissions = settings.permissions;
    this.#allowedInSandbox = config.allowedInSandbox ?? [];
  }

  rules(kind: RuleKind, tool: string): Rule[] {
    const isSandboxed = kind === 'allow' && !this.#state.sandboxOff;
    return getOrInsert(this.#rules, `${kind} ${tool} ${isSandboxed}`, () =>
      [...(this.#permissions?.[kind] ?? []), ...(isSandboxed ? this.#allowedInSandbox : [])]
        .map((text) => new Rule(text))
        .filter((rule) => rule.concerns(tool, this.tools)),
    );
  }

  /** `masked` says that the caller shows and changes a secret file only through its masked form. */
  check(tool: string, use: 'read' | 'write', paths: string[], state = this.#state, masked = false): PermissionDecision {
    const firstRule = (kind: RuleKind) => {
      // An edit's diff and errors quote the file, so what may not be read may not be changed either.
      const unreadable = use === 'write' ? this.rules(kind, 'read').filter((rule) => !rule.coversAll) : [];
      return [...this.rules(kind, tool), ...unreadable].find(
        (rule) => rule.coversAll || paths.some((path) => this.matches(rule, path)),
      );
    };
    const denied = firstRule('deny');
    if (denied) return denial(denied);
    if (use === 'write' && state.mode === 'plan') return PLAN_DENIAL;
    const caution = firstRule('ask');

    const open = paths.filter(
      (path) => !this.#grants.has(this.#grantFor(use, path)) && !this.#boundary.tmp.holds(path),
    );
    const grants = caution ? undefined : [...new Set(open.map((path) => this.#offer(use, path)))];
    for (const path of open) {
      const crossing = this.#crossing(tool, use, path, state, masked);
      if (crossing)
        return asking(state, `${displayPath(this.#boundary.root, path)} ${crossing}.`, {
          crossesBoundary: true,
          grants,
        });
    }
    if (caution) return asking(state, `The rule ${caution.text} asks first.`);
    const isAllowed = (path: string) => this.rules('allow', tool).some((rule) => this.matches(rule, path));
    const runs = use === 'read' || runsUnasked(state.mode) || open.every(isAllowed);
    return runs ? { decision: 'allow' } : { decision: 'ask', grants };
  }

  /** Checks a symlink by its own name too. */
  noteLink(path: string): void {
    if (!hasSecretName(path) || !statOrNothing(path)?.isSymbolicLink() || !existsSync(path)) return;
    const target = realLocation(path);
    // A second name must not make a secret file pass for another kind.
    if (!hasSecretName(target) && !this.secrets.files.get(target)) this.secrets.files.alias(target, path);
  }

  /** Settles once the boundary can check these paths. */
  async prepare(paths: string[]): Promise<void> {
    await this.#boundary.prepare(paths);
  }

  /** A file that the agent wrote is its own until someone else changes it. One that it only moved is not. */
  noteChanges(changes: FileChange[], source: ChangeSource, sandboxedCommand: string): void {
    const byAgent = (path: string) =>
      source === 'edit' || (source === 'command' && isWrittenBy(sandboxedCommand, path));
    const { files } = this.secrets;
    const gone = new Map(changes.map(({ path, before }) => [before?.digest, path]));
    for (const { path, after } of changes) {
      if (after?.kind !== 'file') continue;
      const origin = gone.get(after.digest);
      const moved = origin === undefined || origin === path ? undefined : files.lastNamesake(origin);
      if (origin && (this.isRestricted(origin) || this.carried.has(origin))) this.carried.add(path);
      else if (moved) files.alias(path, moved);
      else if (!files.found.has(path) && byAgent(path)) files.markAsOwn(path);
    }
  }

  /** Whether a rule or a secret in it keeps a path from the model, before any grant is counted. */
  isSensitive(path: string): boolean {
    return this.isRestricted(path) || this.secrets.files.get(path) !== undefined;
  }

  /** Whether a path's real content is kept from the model. It may have a masked form. */
  withholds(path: string): boolean {
    return this.isRestricted(path) || this.#boundary.isHidden(path) || this.#isClosedSecret(path);
  }

  /** Whether the file tools and the sandbox show it with masks. */
  masks(path: string): boolean {
    return this.secrets.masked(path) !== undefined;
  }

  /** Whether a rule forbids changing a path, which the sandbox then enforces too. */
  seals(path: string): boolean {
    this.#sealing ??= this.rules('deny', 'edit').filter((rule) => !rule.coversAll);
    return this.#sealing.some((rule) => this.matches(rule, path));
  }

  /** Whether a rule denies reading a path, or asks first. */
  isRestricted(path: string): boolean {
    this.#restricting ??= [...this.rules('deny', 'read'), ...this.rules('ask', 'read')].filter(
      (rule) => !rule.coversAll,
    );
    return this.#restricting.some((rule) => this.matches(rule, path));
  }

  #isClosedSecret(path: string): boolean {
    return this.carried.has(path) ? !this.#isOpened(path) : this.secrets.closed(path) !== undefined;
  }

  #isOpened(path: string): boolean {
    return (
      this.#grants.has(`read(${displayPath(this.#boundary.root, path)})`) ||
      this.rules('allow', 'read').some((rule) => rule.namesFile && this.matches(rule, path))
    );
  }

  #crossing(
    tool: string,
    use: 'read' | 'write',
    path: string,
    state: PolicyState,
    masked: boolean,
  ): string | undefined {
    if (this.#boundary.isHidden(path)) return this.#boundary.crossing(path, use);
    if (this.#isClosedSecret(path) && !(masked && this.masks(path)))
      return 'is a secret file, and what the model reads goes to its server';
    // A command could do the same unasked.
    if (state.sandboxOff && state.mode === 'auto' && !contains('/proc', path)) return undefined;
    const crossing = this.#boundary.crossing(path, use);
    const isMeant = (rule: Rule) => rule.isAbsolute && this.matches(rule, path);
    return use === 'read' && this.rules('allow', tool).some(isMeant) ? undefined : crossing;
  }

  #offer(use: 'read' | 'write', path: string): string {
    return (!this.#isClosedSecret(path) && this.#boundary.folderGrant(path, use)) || this.#grantFor(use, path);
  }

  #grantFor(use: 'read' | 'write', path: string): string {
    return `${use === 'read' ? 'read' : 'edit'}(${displayPath(this.#boundary.root, path)})`;
  }

  matches(rule: Rule, path: string): boolean {
    if (!rule.isAbsolute) return rule.matchesPath(displayPath(this.#boundary.root, path));
    return (
      spellings(path).some((each) => rule.matchesPath(each)) ||
      (contains(this.#home, path) && rule.matchesPath(slashed(`~${path.slice(this.#home.length)}`)))
    );
  }
}

/** What came from outside the sandbox is not the agent's writing, nor is a `.env` that the command did not name. */
const isWrittenBy = (command: string, path: string): boolean =>
  hasSecretName(path) ? command.includes(basename(path)) : command !== '';
