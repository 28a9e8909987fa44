import { debug, swallow, timed } from '../../base/logger.ts';
import { type Access, asking, type PermissionDecision, type PolicyState } from '../../permissions/policy/decision.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import type { ToolCall, ToolDetails, ToolResult } from '../../protocol/messages.ts';
import type { CallOutcome, RunCall } from '../extension.ts';
import { riskOf, runGuarded, saveBefore } from '../safeguard/guard.ts';
import type { Safeguard } from '../safeguard/safeguard.ts';
import type { PreparedCall } from '../services.ts';
import type { RunContext } from '../state.ts';
import { type Action, type Invocation, textResult, withinTime } from '../tool.ts';
import { requestApproval } from './approval.ts';
import { settle, withRemarks } from './results.ts';
import { normalizedArguments, prepareCall } from './toolbox.ts';

interface Checked {
  action: Action;
  permission: PermissionDecision;
}

/** The one way to a tool. Preparing a call has no effect, so it may be done many times. */
export async function prepareToolCall(given: Invocation, context: RunContext): Promise<PreparedCall> {
  const { toolContext, hooks } = context;
  try {
    const call = { ...given, args: normalizedArguments(given, context) };
    const action = await validate(call, context);
    // What a hook may yet refuse or rewrite cannot be decided in advance.
    const mayChange = hooks.some((hook) => hook.beforeCall);
    const checked = mayChange ? undefined : await check(call, action, context);
    return {
      concurrent: checked?.permission.decision === 'allow' && onlyReads(checked),
      run: (signal) =>
        timed(
          'tool',
          { name: call.name, id: call.id },
          () => settle(runToolCall(call, checked, context, signal), toolContext, signal),
          ({ error }) => ({ failure: error }),
        ),
    };
  } catch (error) {
    return { concurrent: false, run: () => settle(Promise.reject(error), toolContext) };
  }
}

async function runToolCall(
  given: Invocation,
  checkedEarly: Checked | undefined,
  context: RunContext,
  signal: AbortSignal,
  isApproversOwn = false,
): Promise<ToolResult> {
  const { hooks, state, toolContext } = context;

  // 1. Hooks may refuse the call, or rewrite it.
  const { denial, args, question: doubt, context: notes = [] } = await screenCall(given, context, signal);
  const call = { ...given, args: args ?? given.args };
  if (denial) return refuse(call, denial.reason, context, { denial });
  if (args) notes.push(`[A hook changed the arguments to ${JSON.stringify(args)}]`);

  // 2. What they leave is validated, and its permission checked.
  const checked = (!args && checkedEarly) || (await check(call, await validate(call, context), context));
  const { action } = checked;
  const permission = doubt ? withQuestion(checked.permission, doubt, state) : checked.permission;
  const { decision, reason, confinement = 'read' } = permission;
  debug('permission', { id: call.id, access: action.access.kind, decision, confinement, reason });
  signal.throwIfAborted();

  // 3. The user approves what the rules do not allow outright.
  // Other arguments that the approver gives start again at 1, and are asked about only if they go further.
  let updated: ToolCall | undefined;
  const rewrite = (args: ToolCall['args']) => {
    updated = { ...call, args: normalizedArguments({ ...call, args }, context) };
  };
  const isSettled = isApproversOwn && decision === 'ask' && !permission.crossesBoundary && !doubt;
  const refusal = isSettled
    ? undefined
    : await requestApproval(
        call,
        action,
        permission,
        context,
        signal,
        Boolean(doubt),
        isApproversOwn ? undefined : rewrite,
      );
  signal.throwIfAborted();
  if (refusal) return withRemarks(refuse(call, refusal, context), notes);
  if (updated) {
    const result = await runToolCall(updated, undefined, context, signal, true);
    return withRemarks(result, [...notes, `[The user changed the arguments to ${JSON.stringify(updated.args)}]`]);
  }

  // 4. What it would destroy is saved. If that cannot be done, the user is asked in any mode.
  const save = async () =>
    confinement === 'read' ? undefined : saveBefore(action.access, confinement !== 'none', context, signal);
  let safeguard = await save();
  const risk = riskOf(safeguard, toolContext.root);
  if (risk) {
    // The answer may take long, and no hard link should wait for it.
    safeguard?.close();
    const question = asking(state, risk, { confinement, crossesBoundary: true });
    const refusal = await requestApproval(call, action, question, context, signal, true);
    if (refusal) return withRemarks(refuse(call, refusal, context), notes);
    safeguard = await save();
  }

  let remarksOnRun: string[] = [];
  try {
    for (const hook of hooks) if (hook.beforeRunning) await hook.beforeRunning(call);
    const { access } = action;
    const isRepeatable = action.isRepeatable ?? onlyReads(checked);
    const runHere: RunCall = async (signal) => {
      // 5. Its start is logged, so that recovery never runs it twice.
      if (!isRepeatable) await context.log.markStart(call.id);
      signal.throwIfAborted();

      // 6. It runs.
      const run = () => execute(call, checked, safeguard, context, signal);
      const mayWrite = access.kind === 'write' || confinement !== 'read';
      const { result, remarks } = await (mayWrite ? toolContext.checkpoints.duringCall(call.id, run) : run());
      await Promise.all(hooks.map((hook) => hook.afterCall?.(access, result)));
      remarksOnRun = remarks;
      return result;
    };
    const allowed = { ...call, access, isRepeatable, isDirect: Boolean(toolContext.showsSecrets && !context.task) };
    const result = await hooks.reduceRight<RunCall>(
      (run, hook) => (hook.aroundCall ? (signal) => hook.aroundCall?.(allowed, run, signal) ?? run(signal) : run),
      runHere,
    )(signal);

    // 7. Hooks see the result, and may add to it.
    return withRemarks(result, [...remarksOnRun, ...(await remarksOfHooks(call, result, context, signal)), ...notes]);
  } finally {
    safeguard?.close();
  }
}

export async function remarksOfHooks(call: ToolCall, result: ToolResult, { hooks }: RunContext, signal: AbortSignal) {
  return (await Promise.all(hooks.map((hook) => hook.afterResult?.(call, result, signal) ?? []))).flat();
}

/** A hook's question can be answered only for this once. */
function withQuestion(permission: PermissionDecision, question: string, state: PolicyState): PermissionDecision {
  const { decision, reason, grants, ...rest } = permission;
  return decision === 'deny' ? permission : asking(state, [question, reason ?? []].flat().join(' '), rest);
}

/** Each hook sees what the earlier ones rewrote. The first denial is final. */
export async function screenCall(call: ToolCall, context: RunContext, signal: AbortSignal): Promise<CallOutcome> {
  let args: ToolCall['args'] | undefined;
  let question: string | undefined;
  const remarks: string[] = [];
  for (const hook of context.hooks) {
    const outcome = await hook.beforeCall?.(args ? { ...call, args } : call, signal);
    if (outcome?.denial) return { denial: outcome.denial, args };
    if (outcome?.args) args = normalizedArguments({ ...call, args: outcome.args }, context);
    question ??= outcome?.question;
    remarks.push(...(outcome?.context ?? []));
  }
  return { args, question, context: remarks };
}

async function validate(call: ToolCall, context: RunContext): Promise<Action> {
  const action = prepareCall(call, context);
  await action.validate?.();
  return action;
}

async function check(call: ToolCall, action: Action, context: RunContext): Promise<Checked> {
  const { access } = action;
  const permission = await checkCallPermission(call.name, access, context);
  // A typo is no reason to ask the user for a folder, and a refusal would not tell the model of it.
  if (permission.decision !== 'allow' && access.kind === 'read')
    for (const path of access.paths) {
      const error = await context.toolContext.workspace.misspelt?.(path);
      if (error) throw error;
    }
  return { action, permission };
}

export async function checkCallPermission(
  tool: string,
  access: Access,
  { toolContext, run }: RunContext,
): Promise<PermissionDecision> {
  const name = tool.toLowerCase();
  return (
    (await refusalBy(run.restrictions, name, access, toolContext.files)) ?? toolContext.checkPermission(name, access)
  );
}

const onlyReads = ({ action: { access }, permission: { confinement } }: Checked): boolean =>
  access.kind === 'read' ||
  (access.kind === 'none' && access.changes === false) ||
  (access.kind === 'custom' && access.onlyReads === true) ||
  (access.kind === 'shell' && confinement === 'read');

function refuse(
  { id, name, args }: ToolCall,
  reason: string,
  { state }: RunContext,
  details?: ToolDetails,
): ToolResult {
  debug('permission.denied', { id, reason });
  state.emit('permission_denied', { tool_id: id, tool_name: name, args, reason });
  return textResult(`Not run. ${reason}`, details, 'denied');
}

/** Under the session's time limit, and under a checkpoint if it may change files. */
async function execute(
  { id, name, args }: ToolCall,
  { action, permission }: Checked,
  safeguard: Safeguard | undefined,
  context: RunContext,
  signal: AbortSignal,
): Promise<{ result: ToolResult; remarks: string[] }> {
  const { emit, options } = context.state;
  emit('tool_execution_start', { id, name, args });
  const progress = (delta: string) => signal.aborted || emit('tool_output_delta', { id, name, delta });
  const { confinement = 'read' } = permission;
  const limit = name.toLowerCase() === 'ask_user' ? undefined : options.toolTimeoutMs;
  const note = `[Timed out after ${limit} ms, the session's toolTimeoutMs. What it changed until then stays.]`;
  const holdsBackups = safeguard?.holdsBackups;
  const run = () =>
    context.state.grants.withTemporary(permission.opens, () =>
      withinTime(limit, note, signal, (signal) =>
        action.run({ id, context, signal, confinement, progress, holdsBackups }),
      ),
    );
  const runWatched = 'command' in action.access ? run : () => context.toolContext.shell.asWriter(args, run);
  // File tools know what they change and say so themselves. What a command changes has to be found out.
  if (confinement === 'read') return { result: await run(), remarks: [] };
  const isSandboxed = confinement !== 'none';
  const { result, remark, loss, steps } = await runGuarded(context, { isSandboxed, safeguard, signal }, runWatched);
  const diffs = options.commandDiffs
    ? await context.toolContext.restorer.diffCommand(steps).catch(swallow("diff a command's changes"))
    : undefined;
  const added = { ...(remark && { hint: remark }), ...(diffs && { commandDiffs: context.secrets.redactAll(diffs) }) };
  return {
    result: remark || diffs ? { ...result, details: { ...result.details, ...added } } : result,
    remarks: [remark && `[${remark}]`, loss && `[${loss} The user has been told.]`].flatMap((text) => text || []),
  };
}
