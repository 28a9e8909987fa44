import { firstLine } from '../../base/strings.ts';
import { callLabel } from '../../protocol/content.ts';
import type { ToolErrorKind } from '../../protocol/messages.ts';

/** All that a script can ask of the world. Steps and outcomes are plain JSON, so they can be stored and sent. */
export type Step =
  | { kind: 'tool'; name: string; args: Record<string, unknown> }
  /** A governed `read` that gives the file's exact text. */
  | { kind: 'file'; path: string }
  | {
      kind: 'agent';
      prompt: string;
      agent?: string;
      description?: string;
      schema?: Record<string, unknown>;
      maxSteps?: number;
      worktree?: boolean;
    };

export interface Outcome {
  output: string;
  error?: ToolErrorKind;
  exitCode?: number;
  /** A subagent's answer as data. */
  value?: unknown;
  /** The digests of files as the script now knows them. */
  seen?: Record<string, string | null>;
}

export interface StepControl {
  signal: AbortSignal;
  /** Called just before the step does something that may change anything. The step waits for it. */
  beforeChange?(): unknown;
}

/** Where a flow's steps really run. A step that fails gives an outcome that says so. */
export interface StepExecutor {
  execute(step: Step, control: StepControl): Promise<Outcome>;
  /** A step that had finished earlier stands, and is not executed again. */
  recall(outcome: Outcome): void;
  close(): Promise<void>;
}

/** Any other tool is taken to change something. What a composite one calls is seen call by call. */
export const isHarmless = (tool: string): boolean =>
  /^(read|grep|glob|ls|search|code_(symbols|navigation|diagnostics)|update_plan|ask_user|generate_object|program|batch)$/i.test(
    tool,
  );

export function noteSeen(known: Map<string, string>, { seen = {} }: Outcome): void {
  for (const [path, digest] of Object.entries(seen)) {
    if (digest) known.set(path, digest);
    else known.delete(path);
  }
}

export function labelOf(step: Step): string {
  if (step.kind === 'tool') return callLabel(step.name, step.args);
  const subject =
    step.kind === 'file' ? `read ${step.path}` : `${step.agent ?? 'general'}: ${step.description ?? step.prompt}`;
  return firstLine(subject, 120);
}
