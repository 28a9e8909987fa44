import { basename, resolve } from 'node:path';
import { contains, statOrNothing } from '../../base/fs/paths.ts';
import type { Platform } from '../../base/platform.ts';
import { flagsFor } from '../../permissions/rules/grant-flags.ts';
import type { MountPlan } from '../mounts/mount-plan.ts';

/** What a sandboxed command did. */
export interface Evidence {
  command: string;
  output: string;
  /** By its exit code. A pipe or a later command can hide a failure, so no cause should depend on this alone. */
  failed: boolean;
  plan: MountPlan;
  platform: Platform;
}

/** How the sandbox got in a command's way. */
export interface Cause {
  cause: string;
  /** What the user could allow. */
  grants?: string[];
  /** For the model alone. */
  advice?: string;
  /** The user is asked for the grants when the command is run again. */
  isAskedOnRerun?: boolean;
  /** There is no way out to offer. */
  isFinal?: boolean;
}

/** The causes, with the way out for each reader. */
export interface Hint {
  forModel: string;
  forUser: string;
}

const sentences = (parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

/** Offers only what exists: where nobody can be asked, that is a flag for the next run. */
export function hintFor(causes: Cause[], canAsk: boolean): Hint | undefined {
  const hints = causes.map(({ cause, grants, advice, isAskedOnRerun, isFinal }) => {
    const flags = flagsFor(grants);
    if (isFinal) return { forModel: sentences([cause, advice]), forUser: cause };
    if (canAsk && isAskedOnRerun)
      return { forModel: sentences([cause, advice, 'Run it again, and the user is asked.']), forUser: cause };
    const way = flags ? `allow it with ${flags}` : 'run the command outside the sandbox';
    return {
      forModel: sentences([
        cause,
        advice,
        (flags || !canAsk) && `The user can ${way}.`,
        canAsk && 'To ask to leave the sandbox, run it again with unsandboxed set.',
      ]),
      forUser: `${cause} You can ${way}.`,
    };
  });
  if (hints.length === 0) return undefined;
  return {
    forModel: sentences(hints.map(({ forModel }) => forModel)),
    forUser: sentences(hints.map(({ forUser }) => forUser)),
  };
}

/** The lines of the output that show a symptom, unless the command has those words in it and so may just print them. */
export function linesWith(symptom: RegExp, { command, output }: Evidence): string[] {
  return symptom.test(command) || !symptom.test(output) ? [] : output.split('\n').filter((line) => symptom.test(line));
}

/** The paths in a message: those in quotes, those with a slash, and one before a colon. */
export function pathsIn(line: string, root: string): string[] {
  const quoted = [...line.matchAll(/(?<!\w)['"`‘]([^'"`’]+)['"`’]/g)].map(([, path = '']) => path);
  const bare =
    line.replace(/unix:\/\//g, ' ').match(/[^\s'"`‘’:()]*\/[^\s'"`‘’:(),]+|(?<=: )[^\s:]+(?=: [A-Z])/g) ?? [];
  return [...quoted, ...bare].slice(0, 20).map((path) => resolve(root, path));
}

const byText =
  (program: RegExp, symptom: RegExp, cause: Cause) =>
  (evidence: Evidence): Cause | undefined =>
    program.test(evidence.command) && linesWith(symptom, evidence).length > 0 ? cause : undefined;

function readOnlyPath(evidence: Evidence): Cause | undefined {
  const { plan, platform, failed } = evidence;
  const { root, writable, readOnly, pinned } = plan;
  // Seatbelt refuses a read and a write in the same words.
  const symptom =
    platform === 'darwin' ? /Operation not permitted|EPERM/ : /Read-only file system|EROFS|resource busy|EBUSY/i;
  const lines = linesWith(symptom, evidence);
  const paths = lines.flatMap((line) => pathsIn(line, root));
  const guarded = paths.find((path) => pinned.includes(path) || readOnly.some((each) => contains(each, path)));
  if (guarded)
    return { cause: `The sandbox keeps ${guarded} read-only, as it does git's config and hooks and a3s's files.` };
  const original = plan.repository?.original;
  if (original && paths.some((path) => contains(original, path)))
    return {
      cause: "From a worktree, the repository's stash, tags and branches outside a3s/ are read-only.",
      isFinal: true,
    };
  const candidates = paths.filter((path) => !writable.some((folder) => contains(folder, path)));
  // In /tmp only the way to a workspace that lies there is read-only.
  const outside = candidates.findLast((path) => !contains('/tmp', path)) ?? candidates.at(-1);
  const cause = `The sandbox writes only in the workspace and ${platform === 'darwin' ? '$TMPDIR' : '/tmp'}.`;
  if (outside) {
    const folder = statOrNothing(outside)?.isDirectory() ? outside : resolve(outside, '..');
    // The home as a whole is not offered.
    const isHidden = plan.mounts.some(
      ({ kind, path }) => kind === 'hidden' && contains(folder, path) && !contains(root, path),
    );
    if (!isHidden) return { cause, grants: [`writable(${folder})`] };
    return { cause, advice: 'If a tool only needs scratch space in the home, run it with HOME=$TMPDIR.' };
  }
  return failed && lines.length > 0 && paths.length === 0 ? { cause } : undefined;
}

function withheldFile(evidence: Evidence): Cause | undefined {
  const lines = linesWith(/Permission denied|EACCES|Operation not permitted/, evidence);
  const name = evidence.plan.locked
    .map((path) => basename(path))
    .find((each) => lines.some((line) => line.includes(each)));
  const advice = 'Leave it out, or use the read tool to ask the user for it.';
  return name ? { cause: `The sandbox withholds ${name}.`, advice, isFinal: true } : undefined;
}

function hostSocket(evidence: Evidence): Cause | undefined {
  const { root, writable } = evidence.plan;
  const socket = linesWith(/connect|ENOENT/i, evidence)
    .flatMap((line) => pathsIn(line, root))
    .map((path) => path.replace(/\.$/, ''))
    .find((path) => statOrNothing(path)?.isSocket() && !writable.some((folder) => contains(folder, path)));
  const advice = socket && /PGSQL|mysql|redis/.test(socket) ? 'Connect to its TCP port, with -h 127.0.0.1.' : undefined;
  return socket ? { cause: `The sandbox hides the host's sockets, such as ${socket}.`, advice } : undefined;
}

/** The first that applies is told. */
const CAUSES: ((evidence: Evidence) => Cause | undefined)[] = [
  withheldFile,
  byText(/\bgit\b/, /could not (write|lock) config file|unable to write upstream|update of config-file failed/i, {
    cause: "The sandbox keeps git's config read-only, so that part was not done.",
  }),
  byText(/\bgit\b/, /unable to (unlink|create file).*(Read-only file system|resource busy)/, {
    cause: "The sandbox keeps hooks, secrets and agents' settings read-only, so git left those files as they were.",
    advice: 'Do not commit them.',
  }),
  byText(/\b(git|gpg)\b/, /failed to sign|Couldn't load public key|No secret key/, {
    cause: 'The sandbox hides signing keys.',
  }),
  byText(/\b(systemctl|journalctl|dbus-\w+|ssh(-add)?)\b/, /connect to bus|your authentication agent/i, {
    cause: "The sandbox hides the host's sockets.",
  }),
  hostSocket,
  readOnlyPath,
];

/** Says so when the sandbox's view of the files is the likely reason that a command did not do its work. */
export function findCause(evidence: Evidence): Cause | undefined {
  for (const find of CAUSES) {
    const cause = find(evidence);
    if (cause) return cause;
  }
  return undefined;
}
