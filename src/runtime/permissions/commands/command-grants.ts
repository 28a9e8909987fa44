import { contains } from '../../base/fs/paths.ts';
import { isReadOnly, isSafeAssignment } from '../../base/shell-syntax/command-kinds.ts';
import { HARMLESS_VARIABLE, quoteSpaced, type ShellPart } from '../../base/shell-syntax/parse.ts';
import type { PolicyContext } from '../policy/context.ts';
import type { Rule } from '../rules/rule.ts';
import { prefixOf } from './command-prefix.ts';

/** Covers each of the project's checks, and narrower runs of them. */
const CHECKS_GRANT = 'checks(project)';

/** A part as rules and exact grants see it. */
const lineOf = ({ assignments, words }: ShellPart): string =>
  [...assignments.filter((each) => !HARMLESS_VARIABLE.test(each)), ...words.map(quoteSpaced)].join(' ');

/** What would have to be granted for these parts to run unasked in `folder`: a class where there is one. */
export async function missingGrants(
  parts: ShellPart[],
  allow: Rule[],
  folder: string,
  context: PolicyContext,
): Promise<string[]> {
  const { state, grants } = context;
  const missing = new Set<string>();
  for (const part of parts) {
    const line = lineOf(part);
    const isAllowed = allow.some((rule) => [line, line.replaceAll('"', '')].some((each) => rule.matchesCommand(each)));
    if (isAllowed || grants.has(`bash(${line})`)) continue;
    // A class holds only inside the sandbox.
    const isClassed = !state.sandboxOff && part.assignments.every(isSafeAssignment);
    // `sleep` is not read-only, as such calls run side by side and the next one would not wait.
    if (isClassed && (isReadOnly(part) || part.words[0] === 'sleep' || keepsLog(part, context))) continue;
    const classes = isClassed ? await classesOf(part, folder, context) : [];
    if (classes.some((each) => grants.has(each))) continue;
    for (const each of classes.length > 0 ? classes : [`bash(${line})`]) missing.add(each);
  }
  return [...missing].sort((a, b) => Number(a === CHECKS_GRANT) - Number(b === CHECKS_GRANT));
}

async function classesOf(part: ShellPart, folder: string, context: PolicyContext): Promise<string[]> {
  const prefix = prefixOf(part);
  const isCheck = await context.isCheckRun?.(part, folder);
  return [...(prefix ? [`prefix(${prefix})`] : []), ...(isCheck ? [CHECKS_GRANT] : [])];
}

/** As `tee /tmp/test.log` does. */
const keepsLog = ({ words: [name, ...args], literal }: ShellPart, context: PolicyContext): boolean =>
  name === 'tee' && literal > args.length && args.every((arg) => arg === '-a' || isScratch(arg, context));

/** Whether a path, as a command spells it, is in the sandbox's own `/tmp`, where nothing of the user's is. */
export function isScratch(path: string, context: PolicyContext): boolean {
  if (context.state.sandboxOff || !path.startsWith('/tmp/') || /\.\.|\/\.?\/|[*?[]/.test(path)) return false;
  const { root, config, grants } = context;
  return ![root, ...(config.settings.sandbox?.writable ?? []), ...grants.of('writable')].some((folder) =>
    contains(folder, path),
  );
}
