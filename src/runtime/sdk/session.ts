import { type Destination, type PastPrompt, promptsIn, type Restoration, travel } from '../agent/log/time-travel.ts';
import type { RunResult } from '../agent/runs/result.ts';
import type { ShellResult } from '../agent/user-calls.ts';
import { A3sError } from '../base/errors.ts';
import { anyObject, choice, count, fields, flag, listOf, text } from '../base/validate.ts';
import type { MemoryItem } from '../features/knowledge/memory-item.ts';
import { GRANT_SCOPES, type Grant } from '../permissions/rules/grants.ts';
import { currentLine } from '../protocol/entries.ts';
import type { FileDiff } from '../protocol/file-diff.ts';
import type { Prompt } from '../protocol/prompt.ts';
import type { RestoreOptions } from '../workspace/checkpoints/undo/restorer.ts';
import type { ChangedFile } from '../workspace/checkpoints/undo/session-diff.ts';
import { branchOf, repositoryOf } from '../workspace/git/repository.ts';
import { Extensible } from './extensible.ts';
import type { Extensions } from './features.ts';

export type RewindOptions = RestoreOptions & { code?: boolean; conversation?: boolean };

const RESTORE = { dryRun: flag, overwrite: listOf(text) };
const checkRestoreOptions = fields(RESTORE);
const checkRewindOptions = fields({ ...RESTORE, code: flag, conversation: flag });
const checkShellOptions = fields({ share: flag });
const checkGrant = fields({ rule: text, scope: choice(GRANT_SCOPES) }, ['rule', 'scope']);

/**
 * One conversation in one workspace. Its members come in layers, a file each: `Conversation` (prompts and settings),
 * `Supervised` (runs and approvals), `Toolkit` (direct calls), `Extensible` (additions), and here memory, undo and files.
 */
export class Session extends Extensible {
  /** Runs the user's own command, outside the sandbox. Unless `share` is off, the model reads it with the next prompt. */
  async shell(command: string, options: { share?: boolean } = {}): Promise<ShellResult> {
    text(command, 'The command');
    checkShellOptions(options, 'options');
    return this.exclusively(async (run) => (await this.loadEngine()).shell(run, command, options.share ?? true));
  }

  /** `send`, for a final answer that fits a JSON Schema. One that does not goes back to the model, twice at most. */
  async sendForObject(prompt: Prompt, schema: Record<string, unknown>): Promise<RunResult & { object: unknown }> {
    anyObject(schema, 'The schema');
    const answer = new (await import('../agent/structured/answer.ts')).CheckedAnswer(schema);
    const result = await this.send(prompt, { extension: answer.asExtension });
    return { ...result, object: this.state.secrets.redactAll(answer.value) };
  }

  async rememberSuccess(task: string, tools: string[], result: string): Promise<MemoryItem> {
    checkOutcome(task, tools, result);
    return (await this.#knowledge()).rememberSuccess(task, tools, result);
  }

  async rememberFailure(task: string, error: string, tools: string[] = []): Promise<MemoryItem> {
    checkOutcome(task, tools, error);
    return (await this.#knowledge()).rememberFailure(task, error, tools);
  }

  /** The memories that share most words with `query`, best first. */
  async recallSimilar(query: string, limit = 5): Promise<MemoryItem[]> {
    text(query, 'The query');
    count(limit, 'limit');
    return (await this.#knowledge()).recallSimilar(query, limit);
  }

  /** Those with any of the tags, newest first. An outcome is tagged `success` or `failure`, and with its tools. */
  async recallByTags(tags: string[], limit = 10): Promise<MemoryItem[]> {
    listOf(text)(tags, 'tags');
    count(limit, 'limit');
    return (await this.#knowledge()).recallByTags(tags, limit);
  }

  async memoryRecent(limit = 10): Promise<MemoryItem[]> {
    count(limit, 'limit');
    return (await this.#knowledge()).memoryRecent(limit);
  }

  /** Subagents, MCP servers and the like, for a host that shows or manages them. */
  async extension<Name extends keyof Extensions>(name: Name): Promise<Extensions[Name]> {
    return (await this.loadEngine()).extensions[name];
  }

  /** Takes back the last run that changed files. Gives `undefined` if there is none. */
  undo(options?: RestoreOptions): Promise<Restoration | undefined> {
    return this.#travel('undo', options);
  }

  /** Takes back the last undo or rewind. */
  redo(options?: RestoreOptions): Promise<Restoration | undefined> {
    return this.#travel('redo', options);
  }

  /** Takes the files, the conversation or both back to just before a prompt of `prompts()`. */
  async rewind(promptId: string, options: RewindOptions = {}): Promise<Restoration | undefined> {
    checkRewindOptions(options, 'options');
    const { code = true, conversation = true, ...restore } = options;
    return this.#travel({ promptId, code, conversation }, restore);
  }

  async prompts(): Promise<PastPrompt[]> {
    return promptsIn(currentLine(await this.state.log.entries()));
  }

  /** How the files that this session changed differ from what they were before it. */
  async diff(): Promise<FileDiff[]> {
    return this.unscheduled(async () => (await this.loadEngine()).restorer.diff());
  }

  /** The names of the files that `diff` would show. It is cheap, and works during a run. */
  async changedFiles(): Promise<ChangedFile[]> {
    return (await this.loadEngine()).restorer.changedFiles();
  }

  /** The workspace's files, without the ignored ones, in batches as they are found. */
  async *files(): AsyncGenerator<string[]> {
    yield* (await this.loadEngine()).files();
  }

  get branch(): string | undefined {
    return branchOf(repositoryOf(this.workspace));
  }

  /** For a program that a host runs for the user: no model key, and no PATH folder that the agent can write to. */
  async userEnvironment(): Promise<Record<string, string>> {
    return (await this.loadEngine()).userEnvironment();
  }

  /** git's two-letter state, by workspace path, of all that is not as committed. An untracked folder ends in `/`. */
  async gitStatus(): Promise<Map<string, string>> {
    return (await this.loadEngine()).gitStatus();
  }

  grants(): Promise<Grant[]> {
    return this.state.grants.load();
  }

  async revoke(grant: Grant): Promise<void> {
    checkGrant(grant, 'grant');
    return this.state.grants.remove(grant);
  }

  #knowledge(): Promise<Extensions['knowledge']> {
    this.requireOpen();
    return this.extension('knowledge');
  }

  async #travel(to: Destination, options: RestoreOptions = {}): Promise<Restoration | undefined> {
    checkRestoreOptions(options, 'options');
    return this.unscheduled(async () => {
      const { restorer, extensions } = await this.loadEngine();
      if (this.state.options.workspaceBackend && (typeof to === 'string' || to.code))
        throw new A3sError('INVALID_ARGUMENT', 'Changes to a bucket cannot be undone.', "Use the bucket's versioning.");
      if (extensions.tasks.running.length > 0 || this.hasDirectCalls)
        throw new A3sError('SESSION_BUSY', 'Background tasks are still at work.', 'Wait for them, or stop them.');
      const restoration = await travel(to, options, this.state.log, restorer);
      if (restoration && !options.dryRun) extensions.reports.forgetRun();
      return restoration;
    });
  }
}

function checkOutcome(task: string, tools: string[], outcome: string): void {
  text(task, 'The task');
  listOf(text)(tools, 'tools');
  text(outcome, 'The outcome');
}
