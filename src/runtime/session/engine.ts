import { LIMIT_KEYS, type Limits } from '../config/schema.ts';
import { briefing, briefModel } from '../context/briefing.ts';
import { compaction, summarise } from '../context/compaction.ts';
import { reportUsage } from '../context/window.ts';
import { ModelClient } from '../model/client.ts';
import { bytesFor } from '../model/content.ts';
import { EFFORT_LIMITS } from '../model/effort.ts';
import type { Part } from '../model/types.ts';
import { Boundary } from '../policy/boundary.ts';
import { Policy } from '../policy/policy.ts';
import { Shell } from '../shell/shell.ts';
import type { Workbench } from '../tools/tool.ts';
import { toolsFor } from '../tools/toolbox.ts';
import { pruneSavedOutput } from '../tools/truncate.ts';
import { requiredChecks } from '../verify/checks.ts';
import { poisonedHistory, repeats, roundLimit, silentTrimming, steering, unfinishedReplies } from './hooks.ts';
import { runLoop } from './loop.ts';
import { playRound } from './round.ts';
import type { Run } from './run.ts';
import type { RunContext, SessionState } from './state.ts';

/** In the order in which they are asked. */
const HOOKS = [
  steering,
  briefing,
  compaction,
  poisonedHistory,
  silentTrimming,
  repeats,
  roundLimit,
  unfinishedReplies,
  requiredChecks,
];

const DEFAULT_LIMITS = {
  maxRetries: 6,
  duplicateToolCallThreshold: 3,
  llmApiTimeoutMs: 900_000,
  autoCompactThreshold: 0.85,
  projectDocMaxBytes: 32 * 1024,
};

const MAX_RESULT_BYTES = 48 * 1024;
const MIN_RESULT_BYTES = 2 * 1024;
/** One result may take at most this share of a small window. */
const RESULT_SHARE = 0.2;

/** The working parts of a session: model client, tools, policy and shell. Loaded on first use. */
export class Engine {
  readonly #state: SessionState;
  readonly #boundary: Boundary;
  readonly #bench: Workbench;
  #client: ModelClient;

  constructor(state: SessionState) {
    const { root, config, secrets, log, interactions } = state;
    const boundary = new Boundary(root, log.sessionId, config, secrets.files);
    const shell = new Shell(config, boundary, secrets);
    this.#state = state;
    this.#boundary = boundary;
    this.#client = new ModelClient(state.model, config.env);
    this.#bench = {
      root,
      secrets,
      shell,
      home: config.home,
      policy: new Policy(state, config, boundary, (confinement) => shell.sandboxProblem(confinement)),
      processes: new Map(),
      seen: log.history.seen,
      askUser: (...question) => interactions.ask(...question),
      outputLimit: () => ({
        bytes: Math.max(MIN_RESULT_BYTES, Math.min(MAX_RESULT_BYTES, bytesFor(this.#client.window * RESULT_SHARE))),
        folder: boundary.outputFolder,
      }),
    };
  }

  async warmUp(run: Run): Promise<void> {
    toolsFor(this.#client.model);
    await this.#client.warmUp();
    if (this.#state.log.history.messages.length === 0) return;
    await this.#client.lookUpWindow();
    reportUsage(this.#contextFor(run));
  }

  async converse(run: Run, content: Part[]): Promise<void> {
    const context = this.#contextFor(run);
    await this.#state.log.closeOpenCalls();
    await briefModel(context);
    await this.#state.log.append({ type: 'message', message: { role: 'user', content } });
    const hooks = HOOKS.map((hook) => hook(context));
    await runLoop(() => playRound(context), hooks, run.signal);
  }

  compact(run: Run, focus?: string): Promise<boolean> {
    return summarise(this.#contextFor(run), 0, focus);
  }

  async close(): Promise<void> {
    await this.#bench.shell.close();
    pruneSavedOutput(this.#boundary.outputFolder);
  }

  #contextFor(run: Run): RunContext {
    const state = this.#state;
    if (this.#client.model !== state.model) this.#client = new ModelClient(state.model, state.config.env);
    const defaults = { ...DEFAULT_LIMITS, ...EFFORT_LIMITS[state.effort] };
    const chosen = LIMIT_KEYS.map((key) => [key, state.options[key] ?? state.config.settings[key] ?? defaults[key]]);
    return {
      state,
      run,
      client: this.#client,
      bench: this.#bench,
      limits: Object.fromEntries(chosen) as Required<Limits>,
    };
  }
}
