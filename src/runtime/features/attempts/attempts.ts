import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunResult } from '../../agent/run-result.ts';
import type { RunServices } from '../../agent/services.ts';
import { deferred } from '../../base/async/deferred.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import { plural } from '../../base/strings.ts';
import type { Config } from '../../config/load.ts';
import { textPart, usageOf } from '../../protocol/content.ts';
import type { Verification } from '../../protocol/events.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { Model } from '../../providers/models/resolve.ts';
import { sameVersion } from '../../workspace/merge.ts';
import type { Verify } from '../verify/verify.ts';
import { applyWorktree } from '../worktrees/apply.ts';
import { readVersion } from '../worktrees/files.ts';
import { uniqueName, type Worktrees } from '../worktrees/worktrees.ts';
import { Attempt, type AttemptResult } from './attempt.ts';
import { crossTest, rank } from './judge.ts';
import type { AttemptsOptions } from './options.ts';

export interface AttemptsResult extends RunResult, AttemptsOutcome {}

interface AttemptsOutcome {
  /** Best first. */
  attempts: AttemptResult[];
  /** The name of the one that was applied. */
  applied?: string;
}

interface Needs {
  config: Config;
  verify: Verify;
  worktrees: Worktrees;
  /** One for each attempt. */
  models: Model[];
}

/** Answers one prompt by several attempts, in place of the loop. */
export class Attempts implements Extension {
  readonly outcome: AttemptsOutcome = { attempts: [] };
  readonly #needs: Needs;
  readonly #options: AttemptsOptions;

  constructor(needs: Needs, options: AttemptsOptions) {
    this.#needs = needs;
    this.#options = options;
  }

  hook(parent: RunServices): LoopHook {
    let input: Input;
    let verification: Verification | undefined;
    return {
      afterPrompt: async (given) => {
        input = given;
      },
      replaceLoop: async () => {
        verification = await this.#answer(parent, input);
        return true;
      },
      afterRun: async () => {
        if (verification) this.#needs.verify.adopt(parent.run, verification);
      },
    };
  }

  async #answer(parent: RunServices, input: Input): Promise<Verification> {
    const ranked = await this.#runAll(parent, input);
    this.outcome.attempts = ranked.map(({ result }) => result);
    const [best] = ranked as [Attempt];
    if (parent.run.signal.aborted || ranked.every(({ failure, changes }) => failure && changes.length === 0)) {
      for (const attempt of ranked)
        if (attempt.changes.length === 0) await removeIfEmpty(attempt, this.#needs.worktrees);
      parent.run.signal.throwIfAborted();
      throw best.failure;
    }

    const kept = `${plural(ranked.length, 'attempt')} ran, each in a worktree that is kept. Nothing was applied`;
    const unchanged = async (text: string): Promise<Verification> => {
      await reply(parent, text);
      return { status: 'unchanged', checks: [] };
    };
    if (this.#options.apply === false) return unchanged(`${kept} yet.`);
    if (!best.isVerified || !best.worktree) return unchanged(`${kept}, as none is verified.`);
    const { applied, conflicts } = await applyWorktree(parent, best.worktree);
    if (!applied) {
      const paths = conflicts.map(({ path }) => path).join(', ');
      return unchanged(`${kept}, as ${best.result.name} conflicts with what changed meanwhile in ${paths}.`);
    }

    this.outcome.applied = best.result.name;
    await reply(parent, best.result.text || `Attempt ${best.result.number} was applied.`);
    const { origin } = best.worktree.record;
    const merged = best.changes.find(({ path, after }) => !sameVersion(readVersion(origin, path), after));
    await Promise.all(
      ranked.map(
        (attempt) =>
          attempt.changes.length > 0 &&
          attempt !== best &&
          attempt.worktree?.dropDependencies().catch(swallow('free space')),
      ),
    );
    for (const attempt of ranked)
      if (attempt === best || attempt.changes.length === 0) await removeIfEmpty(attempt, this.#needs.worktrees);
    const { verification } = best.result;
    return merged
      ? {
          ...verification,
          status: 'unverified',
          reason: `${merged.path} was merged with your changes after the checks ran.`,
        }
      : verification;
  }

  async #runAll(parent: RunServices, input: Input): Promise<Attempt[]> {
    const { models, ...needs } = this.#needs;
    const judged = deferred<void>();
    const setup = { ...needs, parent, input, allow: this.#options.allow ?? [], judged: judged.promise };
    const prefix = uniqueName('attempt');
    const attempts = models.map((model, n) => new Attempt(setup, n + 1, `${prefix}-${n + 1}`, model));
    const running = attempts.map((attempt) => attempt.run());
    try {
      await Promise.all(attempts.map(({ finished }) => finished));
      await crossTest(attempts, needs.verify);
    } finally {
      judged.resolve();
      await Promise.all(running);
    }
    for (const { result, worktree } of attempts) result.path = worktree?.info.path;
    return rank(attempts);
  }
}

/** Throws what would stop every attempt, before a prompt is recorded or a token spent. */
export function assertCanAttempt({ mode, sandboxOff }: { mode: string; sandboxOff: boolean }): void {
  if (mode === 'plan')
    throw new A3sError('INVALID_ARGUMENT', 'Plan mode is read-only, so it makes no attempts.', 'Choose another mode.');
  if (sandboxOff && mode !== 'auto') {
    const message = 'Attempts run commands unasked, and the sandbox is off.';
    throw new A3sError('INVALID_ARGUMENT', message, 'Turn the sandbox on, or choose auto mode.');
  }
}

/** `remove` refuses one that holds work after all. */
async function removeIfEmpty({ worktree, result }: Attempt, worktrees: Worktrees): Promise<void> {
  if (!worktree) return;
  await worktrees.remove(result.name).then(() => {
    result.path = undefined;
  }, swallow("remove an attempt's worktree"));
}

async function reply({ log, emit, client }: RunServices, text: string): Promise<void> {
  emit('turn_start', { turn: log.projector.nextTurn });
  emit('text_delta', { text });
  const content = [textPart(text)];
  await log.append({
    type: 'message',
    message: { role: 'assistant', model: client.model.ref, content, stop: 'end', usage: usageOf() },
  });
}
