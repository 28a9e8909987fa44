import { A3sError } from '../base/errors.ts';
import { callback, identifier, text } from '../base/validate.ts';
import { readRules } from '../config/rule-syntax.ts';
import type { BudgetGuard } from '../features/embed/budget.ts';
import type { CommandHandler } from '../features/embed/commands.ts';
import type { CustomTool } from '../features/embed/custom-tool.ts';
import {
  HOOK_EVENTS,
  type HookConfig,
  type HookEvent,
  type HookHandler,
  type HookMatcher,
} from '../features/hooks/events.ts';
import type { McpStatus } from '../features/mcp/server.ts';
import type { McpServerSettings } from '../features/mcp/settings.ts';
import {
  checkAgent,
  checkBudgetGuard,
  checkHookConfig,
  checkHookMatcher,
  checkMcpServer,
  checkName,
  checkSkill,
  checkTool,
} from './option-checks.ts';
import type { InlineSkill, WorkerAgent } from './part-options.ts';
import { Toolkit } from './toolkit.ts';

/** What the embedding program can add to a live session. One that has the name of another takes its place. */
export class Extensible extends Toolkit {
  /** It applies at once, and to subagents too. */
  registerHook(
    id: string,
    event: HookEvent,
    matcher: HookMatcher | null | undefined,
    config: HookConfig | null | undefined,
    hook: HookHandler,
  ): void {
    identifier(id, "The hook's id");
    if (!HOOK_EVENTS.includes(event))
      throw new A3sError('INVALID_ARGUMENT', `a3s has no hook event ${event}.`, `Choose ${HOOK_EVENTS.join(', ')}.`);
    checkHookMatcher(matcher ?? {}, 'matcher');
    checkHookConfig(config ?? {}, 'config');
    callback(hook, 'The hook');
    this.#additions.hooks.set(id, { id, event, ...matcher, ...config, handle: hook });
  }

  /** Gives false if there was none. A hook from the config stays. */
  unregisterHook(id: string): boolean {
    return this.#additions.hooks.delete(id);
  }

  /** `null` removes it. */
  setBudgetGuard(guard: BudgetGuard | null): void {
    checkBudgetGuard(guard ?? {}, 'guard');
    this.#additions.budgetGuard = guard ?? undefined;
  }

  /** The model is offered it from the next request on, which costs the prompt cache. */
  registerTool(tool: CustomTool): void {
    checkTool(tool, 'tool');
    this.#additions.tools.set(tool.name.toLowerCase(), tool);
  }

  unregisterTool(name: string): boolean {
    return this.#remove(this.#additions.tools, name);
  }

  /** The model hears of it with the next prompt. */
  addSkill(skill: InlineSkill): void {
    checkSkill(skill, 'skill');
    this.#additions.skills.set(skill.name.toLowerCase(), skill);
  }

  removeSkill(name: string): boolean {
    return this.#remove(this.#additions.skills, name);
  }

  /** The skills that the model may load. */
  async skillNames(): Promise<string[]> {
    return (await (await this.#extensions()).assets.forModel()).map(({ name }) => name);
  }

  registerWorkerAgent(agent: WorkerAgent): void {
    checkAgent(agent, 'agent');
    const tools = { others: [...this.state.additions.tools.keys()].map((name) => name.toLowerCase()), isOpen: true };
    readRules(agent.disallowedTools, { name: 'agent.disallowedTools', tools });
    this.#additions.agents.set(agent.name.toLowerCase(), agent);
  }

  /** A prompt that starts with `/name` is answered by `command`, with no model call. */
  registerCommand(name: string, description: string, command: CommandHandler): void {
    checkName(name, "The command's name");
    text(description, 'The description');
    callback(command, 'The command');
    this.#additions.commands.set(name.toLowerCase(), { name, description, handler: command });
  }

  unregisterCommand(name: string): boolean {
    return this.#remove(this.#additions.commands, name);
  }

  /** What a prompt can start with after `/`: registered commands, skills, and commands from files. */
  async listCommands(): Promise<{ name: string; description: string }[]> {
    const all = [...(await (await this.#extensions()).assets.commands()), ...this.#additions.commands.values()];
    return [...new Map(all.map(({ name, description }) => [name.toLowerCase(), { name, description }])).values()];
  }

  /** Resolves once the server is up or has failed. Its tools are `mcp__<name>__<tool>`. */
  async addMcpServer(name: string, settings: McpServerSettings): Promise<McpStatus> {
    checkName(name, "The server's name");
    checkMcpServer(settings, 'settings');
    return (await this.#extensions()).mcp.add(name, settings);
  }

  async removeMcpServer(name: string): Promise<void> {
    await (await this.#extensions()).mcp.remove(name);
  }

  async mcpStatus(): Promise<McpStatus[]> {
    return (await (await this.#extensions()).mcp.servers()).all.map(({ status }) => status);
  }

  get #additions() {
    this.requireOpen();
    return this.state.additions;
  }

  async #extensions() {
    this.requireOpen();
    return (await this.loadEngine()).extensions;
  }

  #remove(from: Map<string, unknown>, name: string): boolean {
    text(name, 'The name');
    return from.delete(name.toLowerCase());
  }
}
