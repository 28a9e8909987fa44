import { textIn } from '../model/content.ts';
import type { LoopHook } from '../session/loop.ts';
import type { RunContext } from '../session/state.ts';
import { runCommand } from '../tools/bash.ts';

const MAX_REPAIR_ROUNDS = 3;
const CHECK_TIMEOUT_MS = 30 * 60_000;

/**
 * Runs the host's own checks when the model says that it is done. Only their exit codes make a run
 * verified. Failures go back to the model, a bounded number of times.
 */
export function requiredChecks({ state, run, bench }: RunContext): LoopHook {
  const commands = state.options.verify ?? [];
  let repairs = 0;
  return {
    async carryOn() {
      if (commands.length === 0) return false;
      const confinement = state.sandboxOff ? 'none' : state.mode === 'plan' ? 'read' : 'write';
      const problem = confinement === 'none' ? undefined : await bench.shell.sandboxProblem(confinement);
      if (problem) throw problem;

      const checks = [];
      const failures = [];
      for (const command of commands) {
        const result = await runCommand(command, CHECK_TIMEOUT_MS, bench, {
          signal: run.signal,
          confinement,
          progress() {},
        });
        run.signal.throwIfAborted();
        checks.push({ command, exit_code: result.error === 'timeout' ? null : (result.details?.exitCode ?? null) });
        if (result.error) failures.push(`$ ${command}\n${textIn(result)}`);
        state.emit('notice', { level: 'info', message: `Check ${result.error ? 'failed' : 'passed'}: ${command}` });
      }
      run.verification = { status: failures.length > 0 ? 'failed' : 'verified', checks };
      if (failures.length === 0 || ++repairs > MAX_REPAIR_ROUNDS) return false;
      await state.log.tellModel(
        `Required checks failed. Fix the cause; do not weaken the checks.\n\n${failures.join('\n\n')}`,
      );
      return true;
    },
  };
}
