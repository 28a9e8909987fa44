import type { AgentDefinition } from '../features/subagents/agents.ts';
import type { LoopHook } from './loop.ts';
import type { RunContext, SessionState } from './state.ts';
import type { Tool, ToolContext } from './tool.ts';

/**
 * A feature that adds to the one loop and the one pipeline. A session's subagents share its extensions.
 * Making one must cost nothing: whatever is heavy waits behind `import()`.
 */
export interface Extension {
  /** Asked before every request. A change of what is offered costs the prompt cache. */
  tools?(context: RunContext): Tool[];
  /** A tool that `tools` does not list, such as one of a server that is still starting. */
  toolNamed?(name: string, context: RunContext): Tool | undefined;
  /** Made for each run, a subagent's too. */
  hook?(context: RunContext): LoopHook | LoopHook[];
  /** Later ones take the name of earlier ones. */
  agents?(): Promise<AgentDefinition[]>;
  /** The host has time to spare. */
  warmUp?(): Promise<void>;
  close?(): Promise<void>;
}

export interface ExtensionHost {
  state: SessionState;
  toolContext: ToolContext;
}
