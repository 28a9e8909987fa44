import type { FileChange } from '../checkpoints/states.ts';
import type { Config } from '../config/load.ts';
import { slashed, spellings } from '../platform.ts';
import type { GitIndex } from '../workspace/git-index.ts';
import { contains, displayPath, realLocation, statOrNothing } from '../workspace/paths.ts';
import type { Boundary } from './boundary.ts';
import type { Grants } from './grants.ts';
import { runsUnasked } from './modes.ts';
import { Rule } from './rules.ts';
import { isSecretFile, isSharedByConvention, mayBeSecret } from './secret-files.ts';
import { asking, denial, PLAN_DENIAL, type PolicyState, type Verdict } from './verdict.ts';

export type RuleKind = 'deny' | 'ask' | 'allow';

/** Decides about paths: by deny rules, the mode, ask rules, grants, the boundary, and then allow rules. */
export class FilePolicy {
  /** Secret under another name: moved out from under a rule, or the target of a link such as `.env`. */
  readonly carried = new Set<string>();
  /** Secret-looking files that the agent made itself, and so already knows. */
  readonly #ownSecrets = new Set<string>();
  readonly #state: PolicyState;
  readonly #boundary: Boundary;
  readonly #grants: Grants;
  readonly #index: GitIndex;
  readonly #home: string;
  readonly #permissions: Config['settings']['permissions'];
  readonly #rules = new Map<string, Rule[]>();

  constructor(state: PolicyState, { settings, home }: Config, boundary: Boundary, grants: Grants, index: GitIndex) {
    this.#index = index;
    this.#state = state;
    this.#boundary = boundary;
    this.#grants = grants;
    this.#home = home.user;
    this.#permissions = settings.permissions;
  }

  rules(kind: RuleKind, tool: string): Rule[] {
    const key = `${kind} ${tool}`;
    const rules =
      this.#rules.get(key) ??
      (this.#permissions?.[kind] ?? []).map((text) => new Rule(text)).filter((rule) => rule.concerns(tool));
    this.#rules.set(key, rules);
    return rules;
  }

  judge(tool: string, use: 'read' | 'write', paths: string[], state = this.#state): Verdict {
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
      const crossing = this.#crossing(tool, use, path, state);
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

  /** Judges a link by its own name too. */
  noteLink(path: string): void {
    if (mayBeSecret(path) && statOrNothing(path)?.isSymbolicLink() && isSecretFile(path))
      this.carried.add(realLocation(path));
  }

  /** Settles once it is known whether these paths are committed. */
  async prepare(paths: string[]): Promise<void> {
    await this.#boundary.prepare(paths);
    if (paths.some(mayBeSecret)) await this.#index.load();
  }

  /** A file that the agent wrote is its own until someone else changes it. One that it only moved is not. */
  noteChanges(changes: FileChange[], byAgent: (path: string) => boolean): void {
    const gone = new Map(changes.map(({ path, before }) => [before?.digest, path]));
    for (const { path, before, after } of changes) {
      const origin = after?.kind === 'file' ? gone.get(after.digest) : undefined;
      if (origin && (this.#isRestricted('read', origin) || this.carried.has(origin))) this.carried.add(path);
      if (!after || (mayBeSecret(path) && !byAgent(path))) this.#ownSecrets.delete(path);
      else if (!before && !origin && mayBeSecret(path)) this.#ownSecrets.add(path);
    }
  }

  /** Whether a rule or its name keeps a path from the model, before any grant is counted. */
  isSensitive(path: string): boolean {
    return this.#isRestricted('read', path) || isSecretFile(path);
  }

  /** Whether searches pass over a path, and the sandbox hides it. */
  withholds(path: string): boolean {
    return this.#isRestricted('read', path) || this.#boundary.isHidden(path) || this.#isClosedSecret(path);
  }

  /** Whether a rule forbids changing a path, which the sandbox then enforces too. */
  seals(path: string): boolean {
    return this.rules('deny', 'edit').some((rule) => !rule.coversAll && this.matches(rule, path));
  }

  #isRestricted(tool: string, path: string): boolean {
    const applies = (rule: Rule) => !rule.coversAll && this.matches(rule, path);
    return this.rules('deny', tool).some(applies) || this.rules('ask', tool).some(applies);
  }

  #isClosedSecret(path: string): boolean {
    const isSecret = this.carried.has(path) || isSecretFile(path);
    if (!isSecret || this.#ownSecrets.has(path) || this.#grants.has(this.#grantFor('read', path))) return false;
    if (isSharedByConvention(displayPath(this.#boundary.root, path)) && this.#index.isAsCommitted(path)) return false;
    return !this.rules('allow', 'read').some((rule) => rule.namesFile && this.matches(rule, path));
  }

  #crossing(tool: string, use: 'read' | 'write', path: string, state: PolicyState): string | undefined {
    if (this.#isClosedSecret(path)) return 'is a secret file, and what the model reads goes to its server';
    // A command could do the same unasked.
    if (state.sandboxOff && state.mode === 'auto' && !this.#boundary.isHidden(path) && !contains('/proc', path))
      return undefined;
    const crossing = this.#boundary.crossing(path, use);
    const isMeant = (rule: Rule) => rule.isAbsolute && this.matches(rule, path);
    return use === 'read' && !this.#boundary.isHidden(path) && this.rules('allow', tool).some(isMeant)
      ? undefined
      : crossing;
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
