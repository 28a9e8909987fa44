import { basename, join } from 'node:path';
import type { Journal } from '../../workspace/checkpoints/store/journal.ts';
import { definitionsOf, PYTEST_HOOKS } from './definitions.ts';
import { type Check, Detector } from './detect.ts';
import type { Effects } from './effects.ts';
import { bestOutcome, type Evidence, type Outcome, runsOf } from './evidence.ts';
import { failsAlike } from './failures.ts';
import { isHousekeeping, isProse } from './project/file-kinds.ts';
import { ProjectFiles } from './project/project-files.ts';
import { stepsOf } from './recognise.ts';
import { type TestChanges, testChanges } from './test-changes.ts';

export interface AssessmentInput {
  root: string;
  /** The user's checks, which speak for every file. Without them, each file's own are detected. */
  named: string[] | undefined;
  areRequired: boolean;
  effects: Effects;
  evidence: Evidence[];
  journal: Journal;
}

/** What the evidence says of the files as they are now. */
export interface Assessment {
  outcomes: Outcome[];
  /** Changed source files that no check can speak for. */
  uncovered: string[];
  /** Changed files that say what a check does. */
  redefined: string[];
  /** A check did not exist when the run began. */
  hasOwnChecks: boolean;
  tests: TestChanges;
  isOnlyProse: boolean;
  /** Why a failure is not the agent's to fix, if it is not. */
  excuseFor(outcome: Outcome): string | undefined;
}

export function assess({ root, named, areRequired, effects, evidence, journal }: AssessmentInput): Assessment {
  const changed = effects.changed();
  const sources = changed.filter((name) => !isProse(name));
  const originals = [...effects.originals].map(
    ([path, state]) => [path, () => (state && journal.content(state)?.toString()) ?? undefined] as const,
  );
  const before = new ProjectFiles(root, new Map(originals));
  const after = new ProjectFiles(root);

  const earlier = detected(named ? [] : sources, before);
  const now = detected(named ? [] : sources, after);
  const required = named?.map((command) => [{ command, steps: stepsOf(command, root) }]) ?? now.required;
  const { files, work } = effects.fingerprint;
  const outcomes = required.map((alternatives) => bestOutcome(alternatives, evidence, files, areRequired));

  // A project that is gone, or whose check is, shows only in the files as they were.
  const commands = [...outcomes.map(({ check }) => check.command), ...earlier.required.map(([check]) => check.command)];
  const defined = definitionsOf(root, commands, before);
  const redefined = definitionsOf(root, commands, after);
  const hooksIn = (name: string, each: ProjectFiles) => each.read(root, name)?.match(PYTEST_HOOKS)?.join('').trim();
  const differing = [
    ...[...defined.keys(), ...redefined.keys()].filter((name) => defined.get(name) !== redefined.get(name)),
    ...sources.filter((name) => basename(name) === 'conftest.py' && hooksIn(name, before) !== hooksIn(name, after)),
  ];
  // By its project, since a new lockfile or virtualenv changes only how a check is spelled.
  const existed = ({ folder, languages: [language] }: Check) =>
    earlier.detector.checksIn(folder).some(({ languages }) => languages[0] === language);
  const used = new Set(outcomes.map(({ check }) => check));

  return {
    outcomes,
    uncovered: now.uncovered,
    redefined: [...new Set(differing)].filter((name) => effects.originals.has(join(root, name))),
    hasOwnChecks: now.required.flat().some((check) => used.has(check) && !existed(check)),
    tests: testChanges(sources, before, after),
    isOnlyProse: sources.length === 0,
    excuseFor({ check, run }) {
      const runs = runsOf(check, evidence);
      const failedBefore = ({ isBaseline, exitCode, output }: Evidence) =>
        isBaseline && exitCode && failsAlike(run?.output ?? '', output);
      if (runs.some(failedBefore)) return `\`${check.command}\` failed in the same way before the change.`;
      const sameWork = runs.findLast(({ on }) => on && on.work === work && on.files !== files)?.on;
      const hadPassed = sameWork && bestOutcome([check], evidence, sameWork.files, false).result.status === 'passed';
      return hadPassed
        ? `\`${check.command}\` passed before someone else changed ${effects.changedByOthers().slice(0, 5).join(', ')}.`
        : undefined;
    },
  };
}

function detected(names: string[], files: ProjectFiles) {
  const detector = new Detector(files);
  const each = names.map((name) => ({ name, groups: detector.requiredFor(name) }));
  const required = [
    ...new Map(each.flatMap(({ groups }) => groups).map((group) => [group[0].command, group])).values(),
  ];
  return {
    required,
    uncovered: each
      .filter(({ name, groups }) => groups.length === 0 && !(isHousekeeping(name) && required.length > 0))
      .map(({ name }) => name),
    detector,
  };
}
