import { basename, join } from 'node:path';
import type { Journal } from '../checkpoints/journal.ts';
import { definitionsOf, PYTEST_HOOKS } from './definitions.ts';
import { Detector } from './detect.ts';
import type { Effects } from './effects.ts';
import { bestOutcome, type Checkable, type Evidence, type Outcome, runsOf } from './evidence.ts';
import { failsAlike } from './failures.ts';
import { isProse } from './file-kinds.ts';
import { ProjectFiles } from './project-files.ts';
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
  /** Checks that did not exist when the run began. */
  ownChecks: string[];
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

  const [earlier, now] = [before, after].map((files) => detected(named ? [] : sources, files)) as [Detected, Detected];
  const required = named?.map((command) => [{ command, steps: stepsOf(command, root) }]) ?? now.required;
  const { files, work } = effects.fingerprint;
  const outcomes = required.map((alternatives) => bestOutcome(alternatives, evidence, files, areRequired));

  // A project that is gone, or whose check is, shows only in the files as they were.
  const commands = [
    ...outcomes.map(({ check }) => check.command),
    ...earlier.required.map(([check]) => check?.command ?? ''),
  ];
  const [defined, redefined] = [before, after].map((each) => definitionsOf(root, commands, each));
  const hooksIn = (name: string, each: ProjectFiles) => each.read(root, name)?.match(PYTEST_HOOKS)?.join('').trim();
  const differing = [
    ...[...(defined ?? []), ...(redefined ?? [])]
      .map(([name]) => name)
      .filter((name) => defined?.get(name) !== redefined?.get(name)),
    ...sources.filter((name) => basename(name) === 'conftest.py' && hooksIn(name, before) !== hooksIn(name, after)),
  ];
  const existed = ({ command }: Checkable) => named || earlier.existedIn(command, now);

  return {
    outcomes,
    uncovered: now.uncovered,
    redefined: [...new Set(differing)].filter((name) => effects.originals.has(join(root, name))),
    ownChecks: outcomes.filter(({ check }) => !existed(check)).map(({ check }) => check.command),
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

type Detected = ReturnType<typeof detected>;

function detected(names: string[], files: ProjectFiles) {
  const detector = new Detector(files);
  const each = names.map((name) => ({ name, groups: detector.requiredFor(name) }));
  const required = [
    ...new Map(each.flatMap(({ groups }) => groups).map((group) => [group[0].command, group])).values(),
  ];
  return {
    required,
    uncovered: each.filter(({ groups }) => groups.length === 0).map(({ name }) => name),
    /** By its project, since a new lockfile or virtualenv changes only how it is spelled. */
    existedIn(command: string, later: { required: typeof required }): boolean {
      const check = later.required.flat().find((one) => one.command === command);
      return detector
        .checksIn(check?.folder ?? files.root)
        .some(({ languages }) => languages[0] === check?.languages[0]);
    },
  };
}
