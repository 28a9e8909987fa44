import type { BudgetGuard } from '../features/budget/budget.ts';
import { hostPartsOf } from '../features/harness/recipe.ts';
import type { Hook } from '../features/hooks/events.ts';
import type { CustomCommand } from '../features/host/commands.ts';
import type { CustomTool } from '../features/host/tools.ts';
import type { InlineSkill } from '../features/skills/assets.ts';
import type { WorkerAgent } from '../features/subagents/agents.ts';
import { CommandRegistry } from '../protocol/commands.ts';
import type { PartOptions } from './part-options.ts';

const byName = <T extends { name: string }>(items: T[] = []): Map<string, T> =>
  new Map(items.map((item) => [item.name.toLowerCase(), item]));

/** What the embedding program has added to a session. It is plain data, so adding to it loads nothing. */
export class Additions {
  readonly hooks = new Map<string, Hook>();
  /** These three are kept by their names in lower case. */
  readonly tools: Map<string, CustomTool>;
  readonly skills: Map<string, InlineSkill>;
  readonly agents: Map<string, WorkerAgent>;
  readonly commands = new CommandRegistry<CustomCommand>();
  budgetGuard: BudgetGuard | undefined;

  constructor(options: PartOptions) {
    this.tools = byName([...hostPartsOf(options).flatMap(({ tools = [] }) => tools), ...(options.tools ?? [])]);
    this.skills = byName(options.inlineSkills);
    this.agents = byName(options.workerAgents);
    this.budgetGuard = options.budgetGuard;
  }

  /** The name of the first field that is not empty. */
  get firstKind(): string | undefined {
    const isUsed = (each: unknown) =>
      each instanceof CommandRegistry ? each.all.length : each instanceof Map ? each.size : each;
    return Object.entries(this).find(([, each]) => isUsed(each))?.[0];
  }
}
