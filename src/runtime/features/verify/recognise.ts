import { resolve } from 'node:path';
import { parse } from 'unbash';
import { partOf, type ShellPart } from '../../base/shell-syntax/parse.ts';
import type { Config } from '../../config/load.ts';
import { Detector } from './detect.ts';
import { invocationOf } from './invocation.ts';
import { ProjectFiles } from './project/project-files.ts';
import { extentOf, type Invocation, type Step } from './toolchains/toolchain.ts';

/** The steps of a check that the user wrote as `a && b`. One of any other shape has none, and counts only as written. */
export function stepsOf(check: string, root: string): Step[] {
  const [statement, ...more] = parse(check).commands;
  if (!statement || statement.background || more.length > 0) return [];
  const { command } = statement;
  const isChain = command.type === 'AndOr' && command.operators.every((each) => each === '&&');
  const steps: Step[] = [];
  let folder = root;
  for (const node of isChain ? command.commands : [command]) {
    if (node.type !== 'Command' || node.redirects.length > 0) return [];
    const part = partOf(node);
    if (part.literal < part.words.length || /^(export|source|\.|)$/.test(part.words[0] ?? '')) return [];
    if (part.words[0] === 'cd') folder = resolve(folder, part.words[1] ?? '');
    else steps.push(matching(invocationOf(part, folder)));
  }
  return steps;
}

const matching =
  (wanted: Invocation): Step =>
  ({ tool, folder, args, variables, inEnvironment }) => {
    const extent = tool === wanted.tool && folder === wanted.folder ? extentOf(args, wanted.args) : undefined;
    const isAlike =
      wanted.variables.every((each) => variables.includes(each)) && (inEnvironment || !wanted.inEnvironment);
    return extent && (isAlike ? extent : 'part');
  };

/** Tells whether an invocation runs a check, or part of one: one of `named` if there are any, or else a detected one. */
export function recogniser(root: string, named: string[] | undefined, known: Step[] = []) {
  const detector = new Detector(new ProjectFiles(root));
  const steps = [...known, ...(named ?? []).flatMap((check) => stepsOf(check, root))];
  return (invocation: Invocation): boolean => {
    const around = named ? [] : detector.checksAround(invocation.folder).flat();
    return [...steps, ...around.flatMap((check) => check.steps)].some((step) => step(invocation));
  };
}

/** Whether a simple command, run in `folder`, is one of the project's checks or a narrower run of one. It spawns nothing. */
export function isCheckRun(part: ShellPart, project: { config: Config; root: string }, folder = project.root) {
  return recogniser(project.root, project.config.settings.verify?.commands)(invocationOf(part, folder));
}
