import * as z from 'zod/mini';
import type { Environment } from '../runtime/base/home.ts';

/** What a built-in domain is made of. Its module is loaded for a mere doctor too, so heavy code waits behind `import()`. */
export interface Domain {
  /** Its server is `use_<route>`, and its provider `use/<route>`. */
  route: string;
  version: string;
  /** The text of its SKILL.md, which the worker is given. */
  skill: string;
  /** Quick, and changes nothing. Further fields are printed by `a3s use <route> doctor --json`. */
  doctor(): Promise<Diagnostic>;
  tools: UseTool[];
  installer?: Installer;
  verbs?: Verb[];
  /** Called once, before the process ends. */
  close?(): Promise<void>;
}

/** Called at most once in a process, so it may keep state. */
export type CreateDomain = (host: Host) => Domain;

export interface Host {
  env: Environment;
  /** The domain's own folder, `$A3S_DATA_HOME/use/<route>`. It may not exist yet. `provider*` in it is taken. */
  dataDir: string;
  /** `--offline` or `A3S_OFFLINE`: nothing may be downloaded. */
  offline: boolean;
  /** False when offline or with `A3S_NO_AUTO_INSTALL`: only `a3s install` may install, and no tool. */
  mayAutoInstall: boolean;
}

export type Readiness = 'ready' | 'missing' | 'broken' | 'unknown';

export interface Diagnostic {
  readiness: Readiness;
  message: string;
  provider?: string;
  version?: string;
  path?: string;
  suggestions?: string[];
  [more: string]: unknown;
}

/** The output of a doctor tool. */
export const DIAGNOSTIC = z.looseObject({ readiness: z.string(), message: z.string() });

export interface Work {
  signal: AbortSignal;
  /** A line for whoever watches. It also extends a tool's time limit. */
  progress(text: string): void;
}

/** Only `readOnly` without `openWorld` or `destructive` runs unasked. */
export interface Risk {
  readOnly: boolean;
  openWorld: boolean;
  destructive?: boolean;
}

type PathUse = 'read' | 'write' | 'upload';

export interface UseTool<Input = never, Output = unknown> {
  name: string;
  description: string;
  /** Both are objects, of `zod/mini`. */
  input: z.ZodMiniType;
  output: z.ZodMiniType;
  risk: Risk;
  /**
   * The top-level arguments that hold a path, or a list of them. The session judges these by its file policy, and
   * checkpoints what is written; `run` gets them absolute. A tool touches no other file of the user's, so one that
   * saves names its file in every call. `upload` is a read that is refused, not asked about,
   * for a secret or at the boundary.
   */
  paths?: Record<string, PathUse>;
  run(input: Input, call: Call): Promise<Output>;
  /** What the model reads. By default the output as JSON. */
  text?(output: Output): string;
}

export interface Call extends Work {
  /** Adds a picture to the result. */
  image(bytes: Uint8Array, mimeType: string): void;
}

export function defineTool<Input, Output>(
  tool: UseTool<Input, Output> & {
    input: z.ZodMiniType<Input>;
    output: z.ZodMiniType<Output>;
    paths?: { [Name in keyof Input]?: PathUse };
  },
): UseTool {
  return tool;
}

/** An address with its SHA-256 in hex, and a `name` if its own is not unique; or an npm package with its `dist.integrity`. */
export type Source =
  { url: string; sha256: string; name?: string } | { npm: string; version: string; integrity: string };

/** Behind `a3s install use/<route>`. Most call `installProvider`. */
export interface Installer {
  /** The pinned version. */
  version: string;
  /** What would be installed, from where, and its size: for `--dry-run` and the question before it. */
  summary: string;
  /** `--dry-run` lists them, for those who fill a mirror. */
  downloads?: Source[];
  /** It only tries a program of the system's, so there is nothing to ask about. */
  onlyChecks?: true;
  install(request: Work & { force: boolean }): Promise<Installed>;
}

export interface Installed {
  /** False if it was there already. */
  changed: boolean;
  path: string;
  version: string;
}

/** The output of an install tool. */
export const INSTALLED = z.object({ changed: z.boolean(), path: z.string(), version: z.string() });

/** `a3s use <route> <usage>`. */
export interface Verb {
  /** In commander's syntax: `render <url>`. */
  usage: string;
  description: string;
  /** It is for a3s itself, and left out of the help. */
  hidden?: boolean;
  options?: [flags: string, description: string][];
  /** `data` is printed with `--json`, and else `text`. */
  run(
    operands: string[],
    options: Record<string, string | boolean | undefined>,
    work: Work,
  ): Promise<{ data: object; text: string }>;
}
