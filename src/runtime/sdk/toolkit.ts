import { Run } from '../agent/run.ts';
import type { RunContext } from '../agent/state.ts';
import type { ObjectRequest } from '../agent/structured/generate.ts';
import { anyObject, optional, text, words } from '../base/validate.ts';
import { snakeCase } from '../config/readers.ts';
import type { VerifyCommand } from '../features/verify/reports.ts';
import type { Verification, VerificationReport } from '../protocol/events.ts';
import type { GeneratedObject, ToolSpec } from '../protocol/messages.ts';
import type { ToolOutcome } from './direct-calls.ts';
import { checkVerifyCommands } from './option-checks.ts';
import { Supervised } from './supervised.ts';

type Args = Record<string, unknown>;

export interface ToolDefinition extends ToolSpec {
  /** Whether the model is told of it. */
  offered: boolean;
}

export interface GitRequest {
  command: 'status' | 'log' | 'branch' | 'checkout' | 'diff' | 'stash' | 'remote' | 'worktree';
  subcommand?: string;
  name?: string;
  ref?: string;
  base?: string;
  target?: string;
  path?: string;
  message?: string;
  force?: boolean;
  limit?: number;
  cursor?: number;
}

export interface ProgramRequest {
  type?: 'script';
  source?: string;
  path?: string;
  inputs?: Args;
  allowedTools?: string[];
  limits?: { timeoutMs?: number; maxToolCalls?: number; maxOutputBytes?: number };
}

export interface TaskOrder {
  agent: string;
  prompt: string;
  description?: string;
  maxSteps?: number;
  outputSchema?: Args;
  background?: boolean;
  worktree?: boolean;
}

const directCalls = () => import('./direct-calls.ts');

/** Gives the keys at the top the spelling that tools have. */
function snakeKeys(given: object): Args {
  anyObject(given, 'The request');
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [snakeCase(key), value]));
}

function checkCall(name: string, args: Args): void {
  text(name, "The tool's name");
  anyObject(args, 'The arguments');
}

/** A session's tools, for the embedding program. Direct calls may overlap each other and a run. */
export class Toolkit extends Supervised {
  readonly #direct = new Set<Run>();

  /** Calls a tool without permission rules or confirmation. Hooks, budgets, the sandbox and the boundary still apply. */
  async tool(name: string, args: Args = {}): Promise<ToolOutcome> {
    checkCall(name, args);
    return this.#beside(async (context) => (await directCalls()).callDirectly(context, name, args));
  }

  /** Calls a tool as the model would, in an idle session. The model reads of it with the next prompt. */
  async governedTool(name: string, args: Args = {}): Promise<ToolOutcome> {
    checkCall(name, args);
    const result = await this.exclusively(async (run) => (await this.loadEngine()).governedTool(run, name, args));
    return (await directCalls()).outcomeOf(name, result);
  }

  /** A text file as it is, up to 8 MiB. */
  async readFile(path: string): Promise<string> {
    return this.#beside(async (context) => (await directCalls()).readExactly(context, path));
  }

  /** The matching lines, each as `file:line:text`. */
  async grep(pattern: string, path?: string): Promise<string> {
    return (await this.#find('grep', { pattern, path })).join('\n');
  }

  async glob(pattern: string, path?: string): Promise<string[]> {
    return this.#find('glob', { pattern, path });
  }

  /** What a command printed, followed by its exit code if that is not 0. It throws if the command did not run to its end. */
  async bash(command: string, timeoutMs?: number): Promise<string> {
    const outcome = await this.tool('bash', { command, timeout: timeoutMs });
    const { error, details, output } = outcome;
    if (error && (error !== 'failed' || details?.exitCode === undefined)) throw (await directCalls()).errorOf(outcome);
    return details?.preview === '' && !error ? '' : output;
  }

  writeFile(path: string, content: string): Promise<ToolOutcome> {
    return this.tool('write', { file_path: path, content });
  }

  editFile(path: string, oldString: string, newString: string, replaceAll?: boolean): Promise<ToolOutcome> {
    return this.tool('edit', {
      file_path: path,
      old_string: oldString,
      new_string: newString,
      replace_all: replaceAll,
    });
  }

  /** Applies the hunks of a unified diff. */
  patchFile(path: string, diff: string): Promise<ToolOutcome> {
    return this.tool('patch', { file_path: path, diff });
  }

  ls(path?: string): Promise<ToolOutcome> {
    return this.tool('ls', { path });
  }

  git(request: GitRequest | GitRequest['command']): Promise<ToolOutcome> {
    return this.tool('git', typeof request === 'string' ? { command: request } : { ...request });
  }

  /** Runs a script in QuickJS. Its calls are direct too. */
  async program(request: ProgramRequest): Promise<ToolOutcome> {
    return this.tool('program', snakeKeys(request));
  }

  /** Runs a subagent. Its own calls are under the session's rules. */
  async task(order: TaskOrder): Promise<ToolOutcome> {
    return this.tool('task', snakeKeys(order));
  }

  /** Runs subagents side by side. */
  async tasks(orders: TaskOrder[]): Promise<ToolOutcome> {
    return this.tool('parallel_task', { tasks: Array.isArray(orders) ? orders.map(snakeKeys) : orders });
  }

  /** Asks the model, without tools or history, for JSON that fits a schema. */
  async generateObject(request: ObjectRequest & { timeoutMs?: number }): Promise<GeneratedObject> {
    const outcome = await this.tool('generate_object', snakeKeys(request));
    if (outcome.error) throw (await directCalls()).errorOf(outcome, 'MODEL_FAILED');
    return outcome.details?.generated as GeneratedObject;
  }

  /** Every tool that can be called, with those of MCP servers that are up. */
  async toolDefinitions(): Promise<ToolDefinition[]> {
    this.requireOpen();
    return (await this.loadEngine()).toolDefinitions();
  }

  async toolNames(): Promise<string[]> {
    return (await this.toolDefinitions()).map(({ name }) => name);
  }

  /** Runs checks in the sandbox. Their report counts for the latest run, while the files stay as they are. */
  async verifyCommands(subject: string, commands: VerifyCommand[]): Promise<VerificationReport> {
    words(subject, 'The subject');
    checkVerifyCommands(commands, 'commands');
    return this.#beside((context) => context.extensions.reports.verify(context, subject, commands));
  }

  /** The reports of runs, of `verifyCommands` and of the attestor since the session was opened, oldest first. */
  async verificationReports(): Promise<VerificationReport[]> {
    return structuredClone((await this.loadEngine()).extensions.reports.all);
  }

  /** The latest run's status, on the files as they are now. */
  async verificationSummary(): Promise<Verification> {
    this.requireOpen();
    return (await this.loadEngine()).extensions.reports.summary(this.state.log.history.lastRun?.verification);
  }

  /** Accepts that the latest run removed tests, and gives its status after that. */
  async waiveTestRemoval(): Promise<Verification> {
    this.requireOpen();
    return (await this.loadEngine()).extensions.reports.waiveTestRemoval();
  }

  /** Makes a call of this session. `interrupt` ends the run or the direct call that it began, and nothing else. */
  interruptibly<T>(call: () => T): { result: T; interrupt(): Promise<unknown> } {
    const [before, earlier] = [this.runControlSnapshot()?.runId, new Set(this.#direct)];
    const result = call();
    const runId = this.runControlSnapshot()?.runId;
    const direct = [...this.#direct].filter((run) => !earlier.has(run));
    const interrupt = () => {
      for (const run of direct) run.interrupt();
      return Promise.all([runId && runId !== before && this.cancelRun(runId), ...direct.map(({ done }) => done)]);
    };
    return { result, interrupt };
  }

  override async cancel(reason?: string): Promise<boolean> {
    optional(text)(reason, 'The reason');
    const direct = [...this.#direct];
    for (const run of direct) run.interrupt(reason);
    const [wasRunning] = await Promise.all([super.cancel(reason), ...direct.map(({ done }) => done)]);
    return wasRunning;
  }

  protected get hasDirectCalls(): boolean {
    return this.#direct.size > 0;
  }

  #find(name: 'grep' | 'glob', args: Args): Promise<string[]> {
    return this.#beside(async (context) => (await directCalls()).findAll(context, name, args));
  }

  /** It shares the session's place in the scheduler, so a hook or a custom tool can make such a call during a run. */
  #beside<T>(work: (context: RunContext) => Promise<T>): Promise<T> {
    this.requireOpen();
    const run = new Run(this.state.log.env.newId());
    const result = this.state.permit.run(run.signal, async () => work(await (await this.loadEngine()).beside(run)));
    this.#direct.add(run);
    const ended = result.finally(() => this.#direct.delete(run));
    run.done = ended.catch(() => {});
    return ended;
  }
}
