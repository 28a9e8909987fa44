import { A3sError } from '../../base/errors.ts';
import { asking, type PermissionDecision } from '../../permissions/policy/decision.ts';
import { refusalBy } from '../../permissions/policy/restrictions.ts';
import { textPart } from '../../protocol/content.ts';
import type { ToolCall, ToolDetails, ToolResult } from '../../protocol/messages.ts';
import type { CallOutcome } from '../extension.ts';
import { shorten } from '../output/truncate.ts';
import { riskOf, runGuarded, saveBefore } from '../safeguard/guard.ts';
import type { Safeguard } from '../safeguard/safeguard.ts';
import type { PreparedCall } from '../services.ts';
import type { RunContext } from '../state.ts';
import { type Action, type Invocation, type ToolContext, textResult, withinTime } from '../tool.ts';
import { normalizedArguments, prepareCall } from './toolbox.ts';

/** The one way to a tool: validate, hooks, judge, ask, checkpoint, run, bound the result. */
export async function prepareToolCall(given: Invocation, context: RunContext): Promise<PreparedCall> {
  const { toolContext, hooks } = context;
  try {
    const call = { ...given, args: normalizedArguments(given, context) };
    const action = await validated(call, context);
    // A call may be judged many times but is run once, so that is when hooks are asked.
    if (hooks.some((hook) => hook.beforeCall))
      return { concurrent: false, run: (signal) => settle(executeGated(call, context, signal), toolContext, signal) };
    const verdict = await checkCallPermission(call, action, context);
    return {
      concurrent: onlyReads(action, verdict) && verdict.decision === 'allow',
      run: (signal) => settle(execute(call, action, verdict, context, signal), toolContext, signal),
    };
  } catch (error) {
    return { concurrent: false, run: async () => bound(failure(error), toolContext) };
  }
}

async function validated(call: ToolCall, context: RunContext): Promise<Action> {
  const action = prepareCall(call, context);
  await action.validate?.();
  return action;
}

const onlyReads = ({ access }: Action, { confinement }: PermissionDecision): boolean =>
  access.kind === 'read' ||
  (access.kind === 'none' && access.changes === false) ||
  (access.kind === 'custom' && access.onlyReads === true) ||
  (access.kind === 'shell' && confinement === 'read');

/** Whatever becomes of a call, it ends as a result of bounded size with no key in it. */
export async function settle(
  running: Promise<ToolResult>,
  toolContext: ToolContext,
  signal: AbortSignal,
): Promise<ToolResult> {
  return bound(await running.catch((error) => failure(error, signal)), toolContext);
}

export async function checkCallPermission(
  call: Pick<ToolCall, 'name'>,
  { access }: Pick<Action, 'access'>,
  { toolContext, run }: RunContext,
): Promise<PermissionDecision> {
  const name = call.name.toLowerCase();
  return (
    (await refusalBy(run.restrictions, name, access, toolContext.files)) ?? toolContext.checkPermission(name, access)
  );
}

/** What hooks leave of a call is validated and judged afresh. */
async function executeGated(given: ToolCall, context: RunContext, signal: AbortSignal): Promise<ToolResult> {
  const { denial, args, context: remarks = [] } = await screenCall(given, context, signal);
  const call = { ...given, args: args ?? given.args };
  if (denial) return refuse(call, denial.reason, context, { denial });
  if (args) remarks.push(`[A hook changed the arguments to ${JSON.stringify(args)}]`);
  const action = await validated(call, context);
  return withRemarks(
    await execute(call, action, await checkCallPermission(call, action, context), context, signal),
    remarks,
  );
}

/** Each hook sees what the earlier ones rewrote. The first denial is final. */
export async function screenCall(call: ToolCall, context: RunContext, signal: AbortSignal): Promise<CallOutcome> {
  let args: ToolCall['args'] | undefined;
  const remarks: string[] = [];
  for (const hook of context.hooks) {
    const outcome = await hook.beforeCall?.(args ? { ...call, args } : call, signal);
    if (outcome?.denial) return { denial: outcome.denial, args };
    if (outcome?.args) args = normalizedArguments({ ...call, args: outcome.args }, context);
    remarks.push(...(outcome?.context ?? []));
  }
  return { args, context: remarks };
}

const withRemarks = (result: ToolResult, remarks: string[]): ToolResult => ({
  ...result,
  content: [...result.content, ...remarks.map((text) => textPart(text))],
});

function refuse(
  { id, name, args }: ToolCall,
  reason: string,
  { state }: RunContext,
  details?: ToolDetails,
): ToolResult {
  state.emit('permission_denied', { tool_id: id, tool_name: name, args, reason });
  return textResult(`Not run. ${reason}`, details, 'denied');
}

async function execute(
  call: ToolCall,
  action: Action,
  verdict: PermissionDecision,
  context: RunContext,
  signal: AbortSignal,
) {
  signal.throwIfAborted();
  const refusal =
    verdict.decision === 'allow' ? undefined : await requestApproval(call, action, verdict, context, signal);
  signal.throwIfAborted();
  if (refusal) return refuse(call, refusal, context);

  const { confinement = 'read' } = verdict;
  const save = async () =>
    confinement === 'read' ? undefined : saveBefore(action.access, confinement !== 'none', context, signal);
  let safeguard = await save();
  const risk = riskOf(safeguard, context.toolContext.root);
  if (risk) {
    // The answer may take long, and no hard link should wait for it.
    safeguard?.close();
    const question = asking(context.state, risk, { confinement, crossesBoundary: true });
    const refusal = await requestApproval(call, action, question, context, signal, true);
    if (refusal) return refuse(call, refusal, context);
    safeguard = await save();
  }
  return runApproved(call, action, verdict, context, signal, safeguard).finally(() => safeguard?.close());
}

async function runApproved(
  call: ToolCall,
  action: Action,
  verdict: PermissionDecision,
  context: RunContext,
  signal: AbortSignal,
  safeguard: Safeguard | undefined,
): Promise<ToolResult> {
  const {
    state: { emit, options },
    hooks,
  } = context;
  const { id, name, args } = call;
  for (const hook of hooks) if (hook.beforeRunning) await hook.beforeRunning(call);
  if (!action.isRepeatable && !onlyReads(action, verdict)) await context.state.log.markStart(id);
  signal.throwIfAborted();
  emit('tool_execution_start', { id, name, args });
  const progress = (delta: string) => signal.aborted || emit('tool_output_delta', { id, name, delta });
  const { confinement = 'read' } = verdict;
  const limit = name.toLowerCase() === 'ask_user' ? undefined : options.toolTimeoutMs;
  const note = `[Timed out after ${limit} ms, the session's toolTimeoutMs. What it changed until then stays.]`;
  const run = () =>
    context.state.grants.withTemporary(verdict.opens, () =>
      withinTime(limit, note, signal, (signal) => action.run({ id, context, signal, confinement, progress })),
    );
  const runWatched = 'command' in action.access ? run : () => context.toolContext.shell.asWriter(args, run);
  // File tools know what they change and say so themselves. What a command changes has to be found out.
  const { result, remark, loss } =
    confinement === 'read'
      ? { result: await run(), remark: undefined, loss: undefined }
      : await runGuarded(context, { isSandboxed: confinement !== 'none', safeguard, signal }, runWatched);
  await Promise.all(hooks.map((hook) => hook.afterCall?.(action.access, result)));
  const remarks = (await Promise.all(hooks.map((hook) => hook.afterResult?.(call, result, signal) ?? []))).flat();
  if (loss) remarks.unshift(`[${loss} The user has been told.]`);
  if (!remark) return withRemarks(result, remarks);
  return withRemarks({ ...result, details: { ...result.details, hint: remark } }, [`[${remark}]`, ...remarks]);
}

async function requestApproval(
  call: ToolCall,
  action: Action,
  verdict: PermissionDecision,
  context: RunContext,
  signal: AbortSignal,
  isIrreversible = false,
) {
  const { state, toolContext, task } = context;
  const { decision, reason, crossesBoundary = false, problem, grants } = verdict;
  if (decision === 'deny') {
    if (problem) state.emit('notice', { level: 'warning', message: problem.explanation });
    return problem ? `Auto mode runs commands only in a sandbox. ${problem.explanation}` : reason;
  }
  if (crossesBoundary && state.options.confined)
    return [reason ?? [], 'This session is confined, so nobody can approve that.'].flat().join(' ');
  // An edit that cannot apply fails without asking, unless its error would quote a file beyond the boundary.
  const diffs = await action.preview?.().catch((error) => (crossesBoundary ? undefined : Promise.reject(error)));
  for (const hook of context.hooks) {
    const { denial, isAllowed } = (await hook.beforeAsking?.(call, reason, signal)) ?? {};
    if (denial || isAllowed) return denial?.reason;
  }
  const explanations = await Promise.all(context.hooks.map((hook) => hook.explain?.(call)));
  const request = {
    // Subagents' calls may share an id.
    tool_id: task ? `${task.id}:${call.id}` : call.id,
    task: task && { id: task.id, agent: task.agent },
    tool_name: call.name,
    args: call.args,
    reason: [...explanations, reason].filter(Boolean).join(' ') || undefined,
    diffs,
    grants,
    crosses_boundary: crossesBoundary,
    sandboxed: 'command' in action.access ? verdict.confinement !== 'none' : undefined,
  };
  // An answer to an earlier request may cover this one too.
  const isCovered = async () => {
    if (isIrreversible) return false;
    const now = await toolContext.checkPermission(call.name.toLowerCase(), action.access);
    return now.decision === 'allow' && now.confinement === verdict.confinement;
  };
  const refusal = await state.interactions.confirm(request, signal, isCovered);
  if (refusal) toolContext.network.decline(verdict.opens);
  for (const hook of context.hooks) await hook.afterAsking?.(call, refusal, signal);
  return refusal;
}

function failure(error: unknown, signal?: AbortSignal): ToolResult {
  if (signal?.aborted)
    return textResult('Interrupted by the user; this call changed nothing.', undefined, 'interrupted');
  const { code, message: reason, explanation } = A3sError.from(error);
  if (code === 'BUDGET_EXHAUSTED')
    return textResult(
      `Not run. ${reason}`,
      { denial: { type: 'budget_exhausted', reason, retryable: false } },
      'denied',
    );
  if (code === 'VERSION_CONFLICT') return textResult(explanation, undefined, 'version_conflict');
  return textResult(explanation, undefined, code === 'INVALID_ARGUMENT' ? 'invalid_call' : 'failed');
}

function bound(result: ToolResult, { secrets, files, showsSecrets, outputLimit }: ToolContext): ToolResult {
  const redact = (text: string) => secrets.redact(showsSecrets ? text : files.secrets.released.apply(text));
  let { details } = result;
  const content = result.content.map((part, n) => {
    if (part.type !== 'text') return part;
    // What the tool has saved itself is its output, which comes first.
    const { text, ...saved } = shorten(redact(part.text), outputLimit(), n === 0 ? details : undefined);
    if (saved.loss && (n === 0 || !details?.loss)) details = { ...details, ...saved };
    return textPart(text.toWellFormed());
  });
  return { ...result, content, details };
}
