import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { PERFORM, type SessionHandle } from '../../agent/session-handle.ts';
import type { Tool } from '../../agent/tool.ts';
import { ifExists } from '../../base/errors.ts';
import { writeAtomically } from '../../base/fs/bytes.ts';
import { displayPath, realLocation } from '../../base/fs/paths.ts';
import { type Command, CommandRegistry, parseCommand } from '../../protocol/commands.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { HookServices } from '../hooks/events.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { AgentDefinition } from '../subagents/agents.ts';
import { flagOf } from './frontmatter.ts';
import { invocation, keepSkills } from './keep-skills.ts';
import { type AssetKind, type Place, placesOf } from './places.ts';
import type { Asset, Catalog } from './scan.ts';
import { listing, namesOf, searchSkills, skillTool } from './tools.ts';

const MAX_PROBLEMS_SHOWN = 10;

export interface InlineSkill {
  name: string;
  /** What the model chooses it by. Without one, the first line of `content`. */
  description?: string;
  content: string;
  /** Rules. Once it is loaded, the run can only read and use these. */
  allowedTools?: string[];
}

export interface SkillHost extends Pick<SessionServices, 'root' | 'config' | 'emit' | 'toolContext'> {
  hooks: Pick<Hooks, 'skillLoaded'>;
  pluginPlaces(): Promise<Place[]>;
  /** By lower-case name. */
  inlineSkills: ReadonlyMap<string, InlineSkill>;
  /** The session's model, as it is now. */
  modelRef(): string;
}

const assetOf = ({ name, description, content, allowedTools }: InlineSkill): Asset => ({
  kind: 'skill',
  name,
  description: (description ?? /[^\s#].*/.exec(content)?.[0] ?? '').replace(/\s+/g, ' '),
  path: '',
  isProject: false,
  fields: { allowedTools },
  body: content,
});

/** Such a hook may be a guard, so each is named. */
const hookWarnings = ({ assets }: Catalog, root: string): string[] =>
  assets
    .filter(({ fields }) => fields.hooks)
    .map(({ path }) => `${displayPath(root, path)}: the hooks in its header do not run; move them to a settings file.`);

/** The skills, commands, agents and other assets that are kept in folders. */
export class Assets implements Extension {
  /** What the user has picked for their prompts to work on. */
  focus: Asset | undefined;
  /** Those that the model may load. Known from the first prompt on. */
  skills: Asset[] = [];
  readonly #host: SkillHost;
  readonly #tools = [skillTool(this), searchSkills(this)];
  #catalog: Promise<Catalog> | undefined;
  #disabled: Set<string> | undefined;

  constructor(host: SkillHost) {
    this.#host = host;
  }

  get hasSkills(): boolean {
    return this.skills.length > 0;
  }

  async list(...kinds: AssetKind[]): Promise<Asset[]> {
    this.#catalog ??= this.#scan();
    const skills = this.#host.inlineSkills;
    const isReplaced = ({ kind, name }: Asset) => /skill|command/.test(kind) && skills.has(name.toLowerCase());
    const found = (await this.#catalog).assets.filter((asset) => !isReplaced(asset));
    return [...found, ...[...skills.values()].map(assetOf)].filter(({ kind }) => kinds.includes(kind));
  }

  async hookWarnings(): Promise<string[]> {
    this.#catalog ??= this.#scan();
    return hookWarnings(await this.#catalog, this.#host.root);
  }

  reload(): Promise<Catalog> {
    this.#disabled = undefined;
    this.#catalog = this.#scan();
    return this.#catalog;
  }

  /** What `/<name>` can run. */
  async commands(): Promise<(Asset & Command)[]> {
    return (await this.#enabled())
      .filter(({ fields }) => flagOf(fields, 'user-invocable') !== false)
      .flatMap((asset) => {
        const hint = asset.fields['argument-hint'];
        return namesOf(asset).map((name) => ({
          ...asset,
          name,
          argument: typeof hint === 'string' ? hint : undefined,
        }));
      });
  }

  async forModel(): Promise<Asset[]> {
    return (await this.#enabled()).filter(
      ({ kind, fields }) => kind === 'skill' && !flagOf(fields, 'disable-model-invocation'),
    );
  }

  isEnabled({ name }: Asset): boolean {
    this.#disabled ??= this.#readDisabled();
    return !this.#disabled.has(name);
  }

  setEnabled({ name }: Asset, isEnabled: boolean): void {
    const names = this.#readDisabled();
    names[isEnabled ? 'delete' : 'add'](name);
    mkdirSync(dirname(this.#disabledFile), { recursive: true });
    writeAtomically(realLocation(this.#disabledFile), [...names].map((each) => `${each}\n`).join(''));
    this.#disabled = names;
  }

  /** Lets the model read an asset of the user's, wherever it is kept. A server's folder may hold its keys. */
  reveal({ kind, path, folder = path, isProject }: Asset): string {
    const real = realLocation(folder);
    if (!isProject && kind !== 'mcp') this.#host.toolContext.boundary.reveal(real);
    return real;
  }

  async clone(kind: AssetKind, url: string, session: SessionHandle): Promise<string> {
    const { cloneAsset } = await import('./clone.ts');
    return session[PERFORM](({ run }) => cloneAsset(kind, url, this.#host, run.signal));
  }

  async agents(): Promise<AgentDefinition[]> {
    const found = await this.list('agent');
    if (found.length === 0) return [];
    const { agentOf } = await import('./skills.ts');
    return found.map((asset) => agentOf(asset, this.#host));
  }

  async apply(skill: Asset, argument: string, context: HookServices): Promise<string> {
    return (await import('./skills.ts')).applySkill(skill, argument, context, this.#host);
  }

  async discoverTools(): Promise<[]> {
    this.skills = await this.forModel();
    return [];
  }

  tools(): Tool[] {
    return this.#tools;
  }

  hook(context: HookServices & Pick<RunServices, 'log' | 'client'>): LoopHook {
    const { log } = context;
    return {
      ...keepSkills(context),
      beforeRecovery: async () => void (await this.discoverTools()),
      beforePrompt: async (input) => {
        this.skills = await this.forModel();
        if (this.hasSkills || log.history.topic('skills')) await log.announce('skills', listing(this.skills));
        if (context.task) return;
        const { focus } = this;
        if (focus) await log.announce('asset', `The user is working on the ${focus.kind} at ${this.reveal(focus)}.`);
        else if (log.history.topic('asset')) await log.announce('asset', 'The user has left that asset.');
        await this.#expand(input, context);
      },
      beforeSteering: (input) => this.#expand(input, context).then(() => true),
    };
  }

  /** The prompt stays as it was typed, and the model gets the body just before it. */
  async #expand({ content: [first] }: Input, context: HookServices & Pick<RunServices, 'log'>): Promise<void> {
    const typed = first?.type === 'text' ? parseCommand(first.text) : undefined;
    const skill = typed && new CommandRegistry(await this.commands()).find(typed.name);
    if (!skill) return;
    const text = await this.apply(skill, typed.argument, context);
    await context.log.tellModel(invocation(skill.name, text));
  }

  async #enabled(): Promise<Asset[]> {
    return (await this.list('skill', 'command')).filter((asset) => this.isEnabled(asset));
  }

  get #disabledFile(): string {
    return join(this.#host.toolContext.home.a3s, 'disabled_skills');
  }

  #readDisabled(): Set<string> {
    return new Set(ifExists(() => readFileSync(this.#disabledFile, 'utf8'))?.match(/\S+/g));
  }

  async #scan(): Promise<Catalog> {
    const { config, root, emit, toolContext } = this.#host;
    const places = placesOf(config, root, await this.#host.pluginPlaces()).filter(({ folder }) => existsSync(folder));
    if (places.length === 0) return { assets: [], problems: [] };
    const catalog = await (await import('./scan.ts')).scan(places, toolContext);
    const messages = catalog.problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => `Skipped ${problem}`);
    const more = catalog.problems.length - messages.length;
    if (more > 0) messages.push(`Skipped ${more} more.`);
    for (const message of [...messages, ...hookWarnings(catalog, root)]) emit('notice', { level: 'warning', message });
    return catalog;
  }
}
