export const LANES = ['control', 'query', 'execute', 'generate'] as const;
export type Lane = (typeof LANES)[number];

/**
 * What is known of a tool without loading it: a client needs that for its first frame, and for a stored session.
 * Each folder with tools has it in a `tool-info.ts` that imports nothing else.
 */
export interface ToolInfo {
  name: string;
  /** Its name for people. */
  title: string;
  /** The Agent Client Protocol's kinds. A `shell` call runs its `command`, and a `plan` call sets the plan. */
  kind?: 'read' | 'edit' | 'search' | 'execute' | 'fetch' | 'think' | 'shell' | 'plan';
  /** For `ConfirmationPolicy.yoloLanes`. `execute` by default. */
  lane?: Lane;
  /** What is shown after the title: the names of arguments, or a function that gives the values. */
  subject?: string[] | ((args: Record<string, unknown>) => unknown[]);
  /** It is no tool of an ordinary run, so an embedding program may use its name. */
  isUnreserved?: true;
  /** The names, beside its own, that it answers to in rules and hooks, so that it is no way round another's. */
  aliases?: string[];
  /** It only passes a call on, and that call is checked. */
  isRelay?: true;
  /** Coding can do without it, so a model with a small window is not told of it. */
  isExtra?: true;
}

/** a3s's own tools, by name. */
export type ToolTable = ReadonlyMap<string, ToolInfo>;

export const byName = <Name extends string>(tools: Record<Name, Omit<ToolInfo, 'name'>>) =>
  Object.fromEntries(Object.entries<object>(tools).map(([name, info]) => [name, { name, ...info }])) as Record<
    Name,
    ToolInfo
  >;
