import type { Integer } from '../base/integer.ts';
import type { Effort } from './effort.ts';
import type { Verification } from './events.ts';
import type { FileDiff } from './file-diff.ts';
import type { Loss } from './projection.ts';

/** a3s's own conversation types. They are stored in sessions; adapters convert them at the edge. */

export interface TextPart {
  type: 'text';
  text: string;
}

export interface ImagePart {
  type: 'image';
  mediaType: string;
  /** Base64. */
  data: string;
}

export type Part = TextPart | ImagePart;

export interface Reasoning {
  type: 'reasoning';
  text: string;
  /** What the wire needs to get this back as it was sent: a signature, an encrypted item, a field name. */
  raw?: unknown;
}

export interface ToolCall {
  type: 'tool_call';
  id: string;
  name: string;
  args: Record<string, unknown>;
  /** The arguments arrived cut short, malformed or nested too deeply; `args` is then empty and the call must not run. */
  malformed?: true | 'too_deep';
  raw?: unknown;
}

export interface Usage {
  /** Includes the cached tokens. */
  prompt_tokens: Integer;
  completion_tokens: Integer;
  total_tokens: Integer;
  cache_read_tokens: Integer;
  cache_write_tokens: Integer;
}

export interface UserMessage {
  role: 'user';
  content: Part[];
  /** Absent when the user wrote it. Other messages are the host's, and no transcript shows them. */
  origin?: 'host' | 'summary';
  /** Marks standing context. The latest message on each topic outlives compaction. */
  topic?: string;
}

export type StopReason = 'end' | 'length' | 'pause' | 'refusal' | 'interrupted';

export interface TokenLogprob {
  token: string;
  logprob: number;
}

export interface AssistantMessage {
  role: 'assistant';
  /** `provider/id` of the model that wrote it, which alone may get its reasoning back. */
  model: string;
  content: ((TextPart & { raw?: unknown }) | Reasoning | ToolCall)[];
  stop: StopReason;
  usage: Usage;
  /** US dollars, where the price is known. */
  cost?: number;
  /** The likeliest first tokens, if the request had `topLogprobs` and the server gave them. */
  logprobs?: TokenLogprob[];
  /** Set in derived history when something before this message was rewritten. */
  rebased?: true;
}

export interface PlanStep {
  step: string;
  status: 'pending' | 'in_progress' | 'completed';
}

export interface Artifact {
  path: string;
  mediaType: string;
  bytes: Integer;
  sha256: string;
}

/** A field that is too large to keep here is `{ artifact }` instead. */
export interface McpDetails {
  server: string;
  tool: string;
  outputSchema?: unknown;
  structuredContent?: unknown;
  meta?: unknown;
  /** Each block as it came, with its address, annotations and metadata, but without its text or bytes. */
  blocks?: unknown;
  artifacts: Artifact[];
}

/** What a tool's result shows on screen, apart from what the model is told. */
export interface ToolDetails {
  summary?: string;
  diffs?: FileDiff[];
  /** What a command changed, if that was a few small files. */
  commandDiffs?: FileDiff[];
  plan?: PlanStep[];
  exitCode?: Integer;
  /** A server's own name for what went wrong. */
  errorCode?: string;
  denial?: { type: 'hook_denied' | 'budget_exhausted'; reason: string; retryable: boolean; retry_after_ms?: Integer };
  /** What the sandbox did to a command, and the way out. */
  hint?: string;
  /** The end of a command's output. */
  preview?: string;
  /** Holds the whole of an output that was shortened. It is kept for a week. */
  outputFile?: string;
  /** Present if the output was shortened. */
  loss?: Loss;
  generated?: GeneratedObject;
  mcp?: McpDetails;
  /** Of a flow that the user started. */
  verification?: Verification;
  /** The digest of each file as the model now knows it, by real path; null for one that is gone. */
  seen?: Record<string, string | null>;
}

export type ToolErrorKind =
  'invalid_call' | 'denied' | 'failed' | 'timeout' | 'interrupted' | 'version_conflict' | 'conflict';

export interface ToolResult {
  content: Part[];
  details?: ToolDetails;
  error?: ToolErrorKind;
}

export interface ToolMessage extends ToolResult {
  role: 'tool';
  callId: string;
  name: string;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  sessionId: string;
  system: string;
  tools: ToolSpec[];
  messages: readonly Message[];
  effort: Effort;
  thinkingBudget: Integer;
  /** Tokens left in the window for the reply. */
  room: Integer;
  temperature?: number;
  /** The reply is to be one token, with the probabilities of this many that it could have been. */
  topLogprobs?: Integer;
  /** The reply is to be JSON: by the provider's own means, or as a call of the tool `name`. */
  format?: { mode: 'strict' | 'json' | 'tool'; name: string; schema: Record<string, unknown> };
}

/** `strict` and `json` are the provider's own, `tool` is a forced call, and `prompt` only asks. */
export type ObjectMode = 'strict' | 'json' | 'tool' | 'prompt';

export interface GeneratedObject {
  object: unknown;
  /** The mode that gave the answer. */
  mode: ObjectMode;
  repairs: Integer;
}
