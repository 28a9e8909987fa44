import * as z from 'zod/mini';
import { defineTool } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import { quote } from '../base/process/programs.ts';
import { bash } from './bash.ts';
import { TOOL_INFO } from './tool-info.ts';

export const gitOperand = z.optional(z.string().check(z.regex(/^[^-]/, 'must not be empty or start with "-"')));

const parameters = z.object({
  command: z.enum(['status', 'log', 'branch', 'checkout', 'diff', 'stash', 'remote', 'worktree']),
  subcommand: z.optional(z.string()),
  name: gitOperand,
  ref: gitOperand,
  base: gitOperand,
  target: gitOperand,
  path: gitOperand,
  message: z.optional(z.string()),
  force: z.optional(z.boolean()),
  limit: z.optional(z.int().check(z.gte(1), z.lte(200))),
  cursor: z.optional(z.coerce.number().check(z.gte(0))),
});

/** A git command line, which is checked and sandboxed as one of `bash`. */
export const git = defineTool({
  ...TOOL_INFO.git,
  description: 'Look at the repository, or change its branches, stashes and worktrees. It neither commits nor pushes.',
  parameters,
  offeredTo: () => false,
  prepare: (args, toolContext, call) =>
    bash.prepare({ command: ['git', ...wordsOf(args)].map(quoteIfNeeded).join(' ') } as never, toolContext, call),
});

const quoteIfNeeded = (word: string): string => (/^[\w./=:-]+$/.test(word) ? word : quote(word));

function wordsOf(args: z.infer<typeof parameters>): string[] {
  const { command, name, ref, base, target, path, message, limit = 20, cursor = 0 } = args;
  const force = args.force && '--force';
  const paths = path ? ['--', path] : [];
  const need = (key: 'name' | 'ref' | 'path', value = args[key]) => {
    if (value) return value;
    throw new A3sError('INVALID_ARGUMENT', `This git ${command} needs ${key}.`);
  };
  const list = () => ['list'];
  const forms: Record<string, () => (string | false | undefined)[]> = {
    status: { list: () => ['--short', '--branch', ...paths] },
    log: { list: () => ['--oneline', `--max-count=${limit}`, `--skip=${cursor}`, ref, '--', path] },
    diff: { list: () => [base, target ?? ref, '--', path] },
    remote: { list: () => ['-v'] },
    checkout: { list: () => [force, need('ref', ref ?? name), '--'] },
    branch: {
      list: () => ['--list'],
      create: () => [force, need('name'), base],
      delete: () => ['--delete', force, need('name')],
    },
    stash: { list, push: () => ['push', message && `--message=${message}`, ...paths], pop: () => ['pop', ref] },
    worktree: {
      list,
      create: () => ['add', force, name && '-b', name, need('path'), base ?? ref],
      remove: () => ['remove', force, need('path')],
    },
  }[command];
  const implied = command === 'branch' && name ? 'create' : command === 'stash' && message ? 'push' : 'list';
  const subcommand = args.subcommand ?? implied;
  const form = Object.hasOwn(forms, subcommand) && forms[subcommand];
  if (form) return [command, ...form().flatMap((word) => word || [])];
  const next = `Choose ${Object.keys(forms).join(', ')}, or use bash.`;
  throw new A3sError('INVALID_ARGUMENT', `git ${command} has no subcommand ${JSON.stringify(subcommand)}.`, next);
}
