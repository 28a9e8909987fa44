import { A3sError } from '../../base/errors.ts';
import type { Integer } from '../../base/integer.ts';

export interface AgentDefinition {
  name: string;
  description: string;
  /** Read when the agent is first used. */
  prompt(): Promise<string> | string;
  /** Permission rules. They narrow what the parent may do, and never widen it. */
  tools?: string[];
  disallowedTools?: string[];
  /** It runs as in plan mode, which the sandbox enforces. */
  readOnly?: boolean;
  /** `provider/id`. One that cannot be used here gives way to the parent's. */
  model?: string;
  maxSteps?: Integer;
}

export const BUILT_IN_AGENTS: AgentDefinition[] = [
  {
    name: 'explore',
    description: 'Finds and reads code, and reports what is there. Read-only.',
    readOnly: true,
    prompt: () =>
      'Find what was asked, quickly, by searching and reading. Report facts with exact paths and line numbers, and say what you did not find.',
  },
  {
    name: 'plan',
    description: 'Works out a step-by-step plan. Read-only.',
    readOnly: true,
    prompt: () =>
      'Read the code that matters, then give a plan: the steps in order, the files for each, the risks, and how to check the result.',
  },
  {
    name: 'general',
    description: 'Does any task, and may change files.',
    prompt: () => 'Do the task completely. Report what you changed, what you ran, and what is left.',
  },
  {
    name: 'verification',
    description: 'Runs builds and tests to find out whether work is really done. It has no tool that edits.',
    disallowedTools: ['edit'],
    prompt: () =>
      'Try to show that the work is not done: run the checks, and try the cases that its author may have missed. Fix nothing. Report each command with its result, and end with your verdict.',
  },
  {
    name: 'review',
    description: 'Reviews code for faults. Read-only.',
    readOnly: true,
    prompt: () =>
      'Review what was named. Report real faults only, the worst first, each with its path, its line and the input that shows it.',
  },
];

/** Names that other agents' prompts and skills use. */
const ALIASES = new Map([
  ['general-purpose', 'general'],
  ['implementer', 'general'],
  ['verifier', 'verification'],
]);

/** An agent that the embedding program gives. */
export interface WorkerAgent extends Omit<AgentDefinition, 'prompt'> {
  prompt?: string;
}

export interface AgentSources {
  /** Later ones take the names of earlier ones. */
  features: { agents(): Promise<AgentDefinition[]> }[];
  given: ReadonlyMap<string, WorkerAgent>;
}

export async function allAgents({ features, given }: AgentSources): Promise<AgentDefinition[]> {
  const added = await Promise.all(features.map((each) => each.agents()));
  const workers = [...given.values()].map((agent) => ({ ...agent, prompt: () => agent.prompt ?? agent.description }));
  const all = [...BUILT_IN_AGENTS, ...added.flat(), ...workers];
  return [...new Map(all.map((agent) => [agent.name.toLowerCase(), agent])).values()];
}

export function agentNamed(agents: AgentDefinition[], given: string): AgentDefinition {
  const named = (name?: string) => agents.find((agent) => agent.name.toLowerCase() === name);
  const agent = named(given.toLowerCase()) ?? named(ALIASES.get(given.toLowerCase()));
  if (agent) return agent;
  const names = agents.slice(0, 50).map(({ name }) => name);
  throw new A3sError(
    'INVALID_ARGUMENT',
    `There is no agent ${JSON.stringify(given)}.`,
    `The agents are ${names.join(', ')}.`,
  );
}
