import type { Integer } from '../base/integer.ts';
import type { Settings } from '../config/schema.ts';
import type { BudgetGuard } from '../features/budget/budget.ts';
import type { HarnessOptions } from '../features/harness/recipe.ts';
import type { PathRule } from '../features/host/path-rules.ts';
import type { CustomTool } from '../features/host/tools.ts';
import type { ContextProvider } from '../features/knowledge/context-providers.ts';
import type { MemoryStore } from '../features/knowledge/memory-store.ts';
import type { McpServerSettings } from '../features/mcp/config.ts';
import type { WorkspaceRetrievalOptions } from '../features/retrieval/types.ts';
import type { InlineSkill } from '../features/skills/assets.ts';
import type { WorkerAgent } from '../features/subagents/agents.ts';
import type { PlanningMode } from '../features/subagents/config.ts';
import type { ToolResultTransformPolicy } from '../protocol/projection.ts';
import type { CustomModel } from '../providers/models/custom.ts';

export const DECISIONS = ['allow', 'ask', 'deny'] as const;

export interface PermissionPolicy {
  deny?: string[];
  ask?: string[];
  allow?: string[];
  /** For a call that no rule matches. Without it, the mode decides. */
  defaultDecision?: (typeof DECISIONS)[number];
  /** `false` sets this policy aside. The config's rules and the mode still hold. */
  enabled?: boolean;
}

/** The options that shape a session's model, prompt and tools. */
export interface PartOptions extends HarnessOptions {
  /** Your own model, in place of `model`. */
  modelClient?: CustomModel;
  /** `enabled` has each prompt planned first, `auto` those that need it at effort `ultracode`, and `disabled` offers no plan tool. */
  planningMode?: PlanningMode;

  /** Instructions that the model is given once it reads or changes a file that they cover. */
  pathRules?: PathRule[];
  memoryStore?: MemoryStore;
  /** Each is asked what it has on a prompt, and the model reads that as data. */
  contextProviders?: ContextProvider[];
  /** Adds the events that give digests of what each model call and tool call was given. */
  evidenceEvents?: boolean;

  tools?: CustomTool[];
  mcpServers?: Record<string, McpServerSettings>;
  /** Turns on semantic and hybrid search. */
  workspaceRetrieval?: WorkspaceRetrievalOptions;
  skillDirs?: string[];
  inlineSkills?: InlineSkill[];
  agentDirs?: string[];
  workerAgents?: WorkerAgent[];
  autoDelegation?: Settings['autoDelegation'];

  permissionPolicy?: PermissionPolicy;
  budgetGuard?: BudgetGuard;
  toolResultTransformPolicy?: ToolResultTransformPolicy;

  /** How many failures in a row end a model call: `maxRetries` plus one. */
  circuitBreakerThreshold?: Integer;
  /** `false` never shortens the history unasked. */
  autoCompact?: boolean;
  /** Takes the model's window to be no larger than this. */
  maxContextTokens?: Integer;
}
