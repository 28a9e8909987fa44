import { defineTool, type Tool } from '../../agent/tool.ts';
import type { PolicyContext } from '../../permissions/policy/context.ts';
import { asking, denial, type PermissionDecision, PLAN_DENIAL } from '../../permissions/policy/decision.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import { TOOL_INFO } from '../../tools/tool-info.ts';
import type { RemoteRepository } from './repository.ts';
import { type GitRequest, parameters, requestFrom } from './request.ts';

const DESCRIPTION = `Git for this workspace. It cannot commit, push, fetch or pop a stash.
log: limit, cursor. diff: uncommitted changes, or against target; path narrows it. branch: lists, or creates name from base. checkout: ref, force. stash: lists, or with message stashes the changes.`;

export const remoteGitTool = (connect: () => Promise<RemoteRepository>): Tool =>
  defineTool({
    ...TOOL_INFO.git,
    description: DESCRIPTION,
    parameters,
    unlisted: ['subcommand'],
    isRemote: true,
    prepare(args, toolContext) {
      const request = requestFrom(args);
      const { changes, line: command } = request;
      return {
        access: {
          kind: 'custom',
          changes,
          onlyReads: !changes,
          check: async (tool, context) => checkPermission(tool, request, context),
          exceeds: async (rules, tool, files) =>
            Boolean(
              await refusalBy([{ source: '', ...rules }], tool, { kind: 'shell', command, unsandboxed: false }, files),
            ),
        },
        run: async (execution) => (await connect()).run(request, execution, toolContext),
      };
    },
  });

/** A change counts as a write. Rules match it as they would the same command of `bash`. */
function checkPermission(tool: string, request: GitRequest, { state, files }: PolicyContext): PermissionDecision {
  const { line, changes, force } = request;
  const ruleTo = (kind: 'deny' | 'ask' | 'allow') => files.rules(kind, tool).find((rule) => rule.matchesCommand(line));
  const denied = ruleTo('deny');
  if (denied) return denial(denied);
  if (changes && state.mode === 'plan') return PLAN_DENIAL;
  const asked = ruleTo('ask');
  if (asked) return asking(state, `The rule ${asked.text} asks first.`);
  if (force && !files.rules('allow', tool).some((rule) => rule.text.includes('--force') && rule.matchesCommand(line)))
    return asking(state, 'It discards uncommitted changes, and that cannot be undone.', { crossesBoundary: true });
  return { decision: changes && state.mode === 'default' && !ruleTo('allow') ? 'ask' : 'allow' };
}
