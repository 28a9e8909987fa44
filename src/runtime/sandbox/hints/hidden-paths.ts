import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { contains, tryRealLocation } from '../../base/fs/paths.ts';
import type { Boundary } from '../../permissions/boundary/boundary.ts';
import { TMP } from '../../permissions/boundary/private-tmp.ts';
import { type Cause, type Evidence, linesWith, pathsIn } from './explain.ts';

const MISSING = /No such file|ENOENT|not found|cannot (find|open|access)|does not exist|not a git repository/i;

/** A hidden file looks absent, and a model would go on to create it or to search for it. */
export function hiddenPath(evidence: Evidence, boundary: Boundary): Cause | undefined {
  const { root, home } = boundary;
  const named = linesWith(MISSING, evidence)
    .slice(0, 50)
    .flatMap((line) => pathsIn(line.replaceAll('~/', `${home}/`), root));
  // A listing of a hidden folder gives no error.
  const listed = [
    ...evidence.command.matchAll(
      /\b(?:ls|find|grep|rg|du|tree)\b[^|;&\n]*\s"?(?:~|\$HOME)(\/[\w./-]*)?(?=["\s;|&]|$)/g,
    ),
  ];
  const path = [...named, ...listed.map(([, rest = '']) => resolve(join(home, rest)))]
    .flatMap(tryRealLocation)
    .find(
      (each) =>
        !/^\/(proc|dev)\b/.test(each) && each !== TMP && boundary.accessTo(each) === 'hidden' && existsSync(each),
    );
  if (!path) return undefined;
  const grant = boundary.folderGrant(path, 'read');
  const cause = path === home ? 'The sandbox hides the home, but for toolchains.' : `The sandbox hides ${path}.`;
  return {
    cause,
    grants: grant ? [grant] : undefined,
    advice: 'The read tool asks the user for it, except in auto mode.',
  };
}

export function unreadStartupFiles(evidence: Evidence, { toolchain }: Boundary): Cause | undefined {
  const problem = toolchain?.shell.problem;
  return problem && linesWith(/command not found/, evidence).length > 0
    ? { cause: `The ${problem}, so commands lack what those set up.`, isFinal: true }
    : undefined;
}

/** For a command outside the sandbox, whose /tmp is the host's. */
export function privateTmpFile(command: string, boundary: Boundary): Cause | undefined {
  const path = command.match(/(?<![\w./])\/tmp\/[\w./-]+/g)?.find((each) => {
    const onHost = boundary.toHost(each);
    return contains(TMP, each) && !existsSync(each) && boundary.tmp.holds(onHost) && existsSync(onHost);
  });
  return path
    ? { cause: `Outside the sandbox, its ${path} is at ${boundary.toHost(path)}.`, isFinal: true }
    : undefined;
}
