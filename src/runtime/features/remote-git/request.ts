import * as z from 'zod/mini';
import { A3sError } from '../../base/errors.ts';
import { gitOperand } from '../../tools/git.ts';

export const parameters = z.object({
  command: z.enum(['status', 'log', 'diff', 'branch', 'checkout', 'stash', 'remote']),
  subcommand: z.optional(z.string()),
  name: gitOperand,
  ref: gitOperand,
  base: gitOperand,
  target: gitOperand,
  path: z.optional(z.string()),
  message: z.optional(z.string()),
  force: z.optional(z.boolean()),
  include_untracked: z.optional(z.boolean()),
  limit: z.optional(z.int().check(z.gte(1))),
  cursor: z.optional(z.coerce.number().check(z.int(), z.gte(0))),
});

export type GitArgs = z.infer<typeof parameters>;

/** What each form takes. Any other argument is refused, since leaving it out would answer another question. */
const FORMS = {
  'status list': [],
  'log list': ['limit', 'cursor'],
  'diff list': ['base', 'target', 'ref', 'path'],
  'remote list': [],
  'branch list': [],
  'branch create': ['name', 'base'],
  'checkout list': ['ref', 'name', 'force'],
  'stash list': [],
  'stash push': ['message', 'include_untracked'],
} satisfies Record<string, (keyof GitArgs)[]>;

export type Form = keyof typeof FORMS;

export interface GitRequest extends GitArgs {
  form: Form;
  changes: boolean;
  /** The command that would do the same, for rules to match. */
  line: string;
}

export function requestFrom(args: GitArgs): GitRequest {
  const { command, subcommand: given, ...rest } = args;
  const { name, base, path, message, force, include_untracked } = rest;
  const isPush = command === 'stash' && (message || include_untracked);
  const subcommand = given ?? (command === 'branch' && name ? 'create' : isPush ? 'push' : 'list');
  const form = `${command} ${subcommand}` as Form;
  const invalid = (problem: string, next?: string) => new A3sError('INVALID_ARGUMENT', problem, next);
  if (!Object.hasOwn(FORMS, form)) {
    const next = 'It can list and create branches and stashes, but not delete or apply them.';
    throw invalid(`Remote git has no ${command} ${JSON.stringify(subcommand)}.`, next);
  }
  const taken: string[] = FORMS[form];
  const [unusable] = Object.entries(rest).find(([key, value]) => value && !taken.includes(key)) ?? [];
  if (unusable)
    throw invalid(`Remote git's ${command} takes no ${unusable}.`, `It takes ${taken.join(', ') || 'nothing'}.`);

  const ref = args.target ?? args.ref ?? (command === 'checkout' ? name : undefined);
  // Git would take these for paths, and discard their changes unasked.
  if (command === 'checkout' && (!ref || /^[.:]|[*?[]|\/$/.test(ref)))
    throw invalid('This git checkout needs ref: a branch, a tag or a commit.');
  // A diff of `HEAD:folder` names its files from that folder, so no rule on their paths would match.
  if (command === 'diff' && [base, ref].some((each) => each?.includes(':')))
    throw invalid("Remote git's diff compares branches, tags and commits.", 'Narrow it with path.');
  if (form === 'branch create' && !name) throw invalid('This git branch needs name.');
  const words = {
    branch: form === 'branch list' ? ['--list'] : [name, base],
    stash: [subcommand],
    checkout: [force && '--force', ref],
    diff: [base, ref, path && `-- ${path}`],
  }[command as string];
  const line = ['git', command, ...(words ?? [])].filter(Boolean).join(' ');
  return { ...args, ref, form, line, changes: command === 'checkout' || subcommand !== 'list' };
}
