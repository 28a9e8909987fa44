import type { Access } from '../../permissions/policy/decision.ts';
import { textIn } from '../../protocol/content.ts';
import type { ToolResult } from '../../protocol/messages.ts';
import { inFolder } from '../../tools/workdir.ts';
import { type CheckRun, exitCodeOf } from './check.ts';
import { definitionsOf } from './definitions.ts';
import { Detector } from './detect.ts';
import type { Effects, Timing } from './effects.ts';
import { type Evidence, NOT_FOUND } from './evidence.ts';
import { failsOnlyByAccess } from './failures.ts';
import type { CheckProbe } from './instrument.ts';
import { isSourceFile } from './project/file-kinds.ts';
import { ProjectFiles } from './project/project-files.ts';

/** Any other command is spared the parser. */
const NAMES_RUNNER =
  /\b(p?npm|yarn|bunx?|npx|node|tsx|vitest|jest|mocha|py\.?test|cargo|go|g?make|just|cmake|ctest|meson|ninja|mvnw?|gradlew?)\b/;
/** As `invocationOf` spells them. Which project's check it is shows only once the shell has said where it ran. */
const MAY_BE_CHECK =
  /^((p?npm|yarn|bun|node|tsx|cargo|go|just|meson|mvn|gradle) (.* |.*[:/.-])?(tests?|check|verify|package|vitest|jest|mocha)\b|(vitest|jest|mocha|pytest|make|ninja|ctest|cmake) |gradle build)/;
const MISSING_RUNNER = /No module named pytest$|Failed to spawn: `pytest`|Command not found: pytest/m;
const MAX_OUTPUTS = 200;

/** Collects the evidence of a run: which checks ran, how each ended, and on what files. */
export class Observer {
  readonly evidence: Evidence[];
  readonly #root: string;
  readonly #named: string[] | undefined;
  readonly #effects: Effects;
  readonly #probes = new WeakMap<Access, CheckProbe>();
  readonly #remarks = new WeakMap<ToolResult, string[]>();

  /** What failed on the files as the `previous` run left them failed before this run's change. */
  constructor(root: string, named: string[] | undefined, effects: Effects, previous?: Observer) {
    this.#root = root;
    this.#named = named;
    this.#effects = effects;
    this.evidence = previous ? previous.#standingFailures() : [];
  }

  async instrument(access: Access): Promise<CheckProbe | undefined> {
    if (access.kind !== 'shell' || access.background || this.#isNamedCheck(access)) return undefined;
    if (this.#named ? this.#named.length === 0 : !NAMES_RUNNER.test(access.command)) return undefined;
    const { CheckProbe, invocationOf, recogniser } = await loadParser();
    const isCheck = recogniser(this.#root, this.#named);
    const probe = CheckProbe.for(inFolder(access.command, access.workdir), (part) => {
      const invocation = invocationOf(part, access.workdir ?? this.#root);
      const { tool, args } = invocation;
      if (MAY_BE_CHECK.test(`${tool} ${args.join(' ')}`)) return true;
      return this.#named
        ? tool !== 'cd' &&
            this.#named.some(
              (check) => check.split(/\s+/).includes(tool) && (isCheck(invocation) || check.includes('cd ')),
            )
        : /^(node|tsx)$/.test(tool) && isCheck(invocation);
    });
    if (probe) this.#probes.set(access, probe);
    return probe;
  }

  async afterCall(access: Access, result: ToolResult): Promise<void> {
    const exitCode = exitCodeOf(result);
    const probe = this.#probes.get(access);
    if (access.kind === 'shell' && this.#isNamedCheck(access) && !access.background) {
      if (exitCode === undefined) this.interrupted();
      else this.record({ command: access.command, exitCode, output: textIn(result), hint: result.details?.hint });
    } else if (probe) await this.#recordProbe(probe, result);
    else this.#endCall([]);
  }

  remarksOn(result: ToolResult): string[] {
    return this.#remarks.get(result) ?? [];
  }

  /** For a command that was a check and nothing else. Gives false if it rewrote what it checked. */
  record({ command, ...run }: CheckRun): boolean {
    const isSettled = this.#endCall([{}])({});
    this.#add({ text: command.trim(), ...run }, isSettled);
    return isSettled;
  }

  /** A check was stopped. It proves nothing, and what it left behind is still not the work. */
  interrupted(): void {
    this.#endCall([{}]);
  }

  async #recordProbe(probe: CheckProbe, result: ToolResult): Promise<void> {
    const { recogniser } = await loadParser();
    const detector = new Detector(new ProjectFiles(this.#root));
    const due = this.#named ? [] : this.#effects.changed().flatMap((name) => detector.requiredFor(name).flat());
    const steps = [...new Set(due)].flatMap((check) => check.steps);
    const isCheck = recogniser(this.#root, this.#named, steps);
    const runs = probe.runs(isCheck);
    const checks = runs.filter((run) => run.isCheck);
    const sawFinalFiles = this.#endCall(checks);
    for (const run of runs) {
      const { text, invocation, exitCode, isStashed } = run;
      if (exitCode === undefined) continue;
      const evidence = { text, invocation, exitCode, output: textIn(result), hint: result.details?.hint };
      this.#add(evidence, sawFinalFiles(run), isStashed);
    }
    // A pipe or `|| true` hides a failure from the model too.
    const hidden = exitCodeOf(result) === 0 ? checks.filter(({ exitCode }) => exitCode) : [];
    // Nor does silence show that a check ran, and the model would run it again to see.
    const silent = result.details?.preview === '' ? checks.filter(({ exitCode }) => exitCode === 0) : [];
    this.#remarks.set(result, [
      ...new Set([...hidden, ...silent].map(({ text, exitCode }) => `[\`${text}\` exited with ${exitCode}.]`)),
    ]);
  }

  #add(run: Omit<Evidence, 'on' | 'isBaseline'>, isSettled: boolean, isStashed = false): void {
    const on = isSettled ? this.#effects.fingerprint : undefined;
    const isMissing = run.exitCode && MISSING_RUNNER.test(run.output);
    this.evidence.push({
      ...run,
      exitCode: isMissing ? NOT_FOUND : run.exitCode,
      output: run.exitCode === 0 ? '' : run.output,
      isBlocked: Boolean(run.exitCode && run.hint && failsOnlyByAccess(run.output)),
      on,
      isBaseline: isStashed || (on !== undefined && on.work === undefined),
    });
    const old = this.evidence.at(-MAX_OUTPUTS);
    if (old && !old.isBaseline) old.output = '';
  }

  #endCall(checks: Timing[]): (run: Timing) => boolean {
    let definitions: Map<string, string> | undefined;
    return this.#effects.endCall(checks, (name) => {
      if (checks.length === 0 || isSourceFile(name)) return true;
      definitions ??= definitionsOf(this.#root, this.#named ?? []);
      return definitions.has(name);
    });
  }

  #isNamedCheck({ command, workdir }: Access & { kind: 'shell' }): boolean {
    return !workdir && (this.#named ?? []).some((check) => check.trim() === command.trim());
  }

  #standingFailures(): Evidence[] {
    const { files, work } = this.#effects.fingerprint;
    return this.evidence
      .filter(({ exitCode, on, isBaseline }) => exitCode && (on?.files === files || (isBaseline && work === undefined)))
      .map((run) => ({ ...run, on: undefined, isBaseline: true }));
  }
}

async function loadParser() {
  const modules = await Promise.all([import('./instrument.ts'), import('./invocation.ts'), import('./recognise.ts')]);
  return { ...modules[0], ...modules[1], ...modules[2] };
}
