import { existsSync } from 'node:fs';
import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import type { Place } from '../skills/places.ts';
import { instructionsHook } from './instructions.ts';
import { ownPlugins, pluginRegistry } from './locations.ts';
import { type HookSession, loopHook } from './loop-hook.ts';
import type { HookRunner } from './runner.ts';
import { type ClaudeEvent, NO_SETUP, type Setup } from './types.ts';

/** What a session takes from Claude Code's and Codex's files: instructions, variables, hooks and plugins. */
export class ClaudeSetup implements Extension, HookSession {
  readonly #host: SessionServices;
  readonly #setup: Setup;
  #runner: Promise<HookRunner> | undefined;
  #hasStarted = false;

  constructor(host: SessionServices) {
    this.#host = host;
    this.#setup = host.config.claude ?? NO_SETUP;
    this.addVariables(this.#setup.env);
  }

  hook(services: RunServices): LoopHook[] {
    // A subagent in a worktree has a shell of its own.
    Object.assign(services.toolContext.shell.variables, this.#host.toolContext.shell.variables);
    const instructions = instructionsHook(this.#host.config, services);
    return this.#setup.hooks.length > 0 ? [instructions, loopHook(this, services)] : [instructions];
  }

  /** Where the plugins that are on now keep their skills, commands and agents. */
  async pluginPlaces(): Promise<Place[]> {
    const { root, config } = this.#host;
    if (![pluginRegistry(config.home), ownPlugins(config.home)].some((path) => existsSync(path))) return [];
    const [{ activePlugins }, { readSettings }] = await Promise.all([import('./plugins.ts'), import('./settings.ts')]);
    // Broken settings are reported where the config is read.
    const plugins = await activePlugins(root, config.home, await readSettings(root, config).catch(() => []));
    return plugins.flatMap(({ name, root, assets }) =>
      assets.map(({ kind, path }) => ({
        kind,
        folder: path,
        isProject: false,
        isClaude: true,
        namespace: name,
        pluginRoot: root,
      })),
    );
  }

  has(event: ClaudeEvent): boolean {
    return this.#setup.hooks.some((hook) => hook.event === event);
  }

  runner(): Promise<HookRunner> {
    this.#runner ??= import('./runner.ts').then(({ HookRunner }) => new HookRunner(this.#host, this.#setup));
    return this.#runner;
  }

  takeStart(): 'startup' | 'resume' | undefined {
    if (this.#hasStarted) return undefined;
    this.#hasStarted = true;
    return this.#host.log.history.messages.some(({ role }) => role === 'assistant') ? 'resume' : 'startup';
  }

  addVariables(variables: Record<string, string>): void {
    Object.assign(this.#host.toolContext.shell.variables, variables);
  }

  async close(): Promise<void> {
    if (this.#hasStarted && this.has('SessionEnd'))
      await (await this.runner()).fire('SessionEnd', { reason: 'other' }, { subject: 'other' });
    await (await this.#runner)?.close();
  }
}
