import { resolve } from 'node:path';
import type { CallOutcome, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { textIn } from '../../protocol/content.ts';
import type { ToolCall, ToolResult } from '../../protocol/messages.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { Json } from './json.ts';
import type { Answer, HookRunner, Occasion } from './runner.ts';
import type { ClaudeEvent } from './types.ts';

/** A Stop hook that never relents would spend without end. */
const MAX_BLOCKED_STOPS = 8;

export interface HookSession {
  has(event: ClaudeEvent): boolean;
  runner(): Promise<HookRunner>;
  /** Why the session starts, the first time that this is asked. */
  takeStart(): 'startup' | 'resume' | undefined;
  /** They are for the commands from now on. */
  addVariables(variables: Record<string, string>): void;
}

const objection = (event: string, reason?: string) => `A ${event} hook objects${reason ? `: ${reason}` : '.'}`;
const denied = (reason: string): CallOutcome => ({ denial: { type: 'hook_denied', reason, retryable: false } });
const saying = (answers: Answer[], verdict: Answer['verdict']) => answers.find((each) => each.verdict === verdict);
const contextOf = (answers: Answer[]) => answers.flatMap(({ context }) => context || []);
const refusalIn = (event: string, answers: Answer[]): string | undefined => {
  const reasons = answers.flatMap(({ verdict, reason }) => (verdict === 'deny' ? objection(event, reason) : []));
  return [...new Set(reasons)].join('\n') || undefined;
};

/** Fires Claude Code's events at their places in a run, and acts on the answers. */
export function loopHook(session: HookSession, services: RunServices): LoopHook {
  const { run, task, log, emit } = services;
  /** The calls that a PreToolUse hook has approved. */
  const approved = new Set<string>();
  let blockedStops = 0;

  const ask = async (event: ClaudeEvent, fields: Json, occasion?: Occasion): Promise<Answer[]> =>
    session.has(event)
      ? (await session.runner()).fire(event, fields, { run: services, signal: run.signal, ...occasion })
      : [];
  const fire: typeof ask = async (event, ...rest) => {
    const answers = await ask(event, ...rest);
    const stop = answers.find((each) => each.stop)?.stop;
    if (stop) run.stop(new A3sError('HOOK_DENIED', `A ${event} hook ended the turn: ${stop}`));
    run.signal.throwIfAborted();
    return answers;
  };
  const tell = async (answers: Answer[]) => {
    const texts = contextOf(answers);
    if (texts.length > 0) await log.tellModel(texts.join('\n\n'));
  };
  const enforce = (refusal?: string) => {
    if (refusal) throw new A3sError('HOOK_DENIED', refusal, '`a3s doctor` lists the hooks.');
  };
  const start = async (source: string) => {
    if (!session.has('SessionStart')) return;
    await tell(await fire('SessionStart', { source, model: services.client.model.id }, { subject: source }));
    session.addVariables(await (await session.runner()).exportedVariables(run.signal));
  };
  const screen = async (input: Input) => {
    const answers = await fire('UserPromptSubmit', { prompt: textIn(input) });
    const refusal = refusalIn('UserPromptSubmit', answers);
    if (!refusal) await tell(answers);
    return refusal;
  };

  async function beforeCall(call: ToolCall, signal: AbortSignal): Promise<CallOutcome> {
    approved.delete(call.id);
    const answers = await fire('PreToolUse', {}, { call, signal });
    const refusal = refusalIn('PreToolUse', answers);
    if (refusal) return denied(refusal);
    const { withUpdatedInput } = await import('../hooks/claude-format.ts');
    const { seen, updatedInput } = answers.findLast((each) => each.updatedInput) ?? {};
    const doubt = saying(answers, 'ask');
    if (await approvesAll(call, answers)) approved.add(call.id);
    try {
      const args = seen && updatedInput && withUpdatedInput(call, seen, updatedInput);
      return {
        args,
        context: contextOf(answers),
        question: doubt && (doubt.reason ?? 'A PreToolUse hook asks first.'),
      };
    } catch (error) {
      return denied(objection('PreToolUse', (error as Error).message));
    }
  }

  /** A patch is approved only if each of its files is. */
  async function approvesAll(call: ToolCall, answers: Answer[]): Promise<boolean> {
    const allowed = new Set(answers.flatMap(({ verdict, seen }) => (verdict === 'allow' ? seen : [])));
    if (allowed.size === 0) return false;
    return allowed.size === (await import('../hooks/claude-format.ts')).asClaudeCalls(call, services).length;
  }

  return {
    async beforePrompt(input) {
      if (task) return tell(await fire('SubagentStart', {}, { subject: task.agent }));
      const source = session.takeStart();
      if (source) await start(source);
      enforce(await screen(input));
    },
    async beforeSteering(input) {
      const refusal = task ? undefined : await screen(input);
      if (refusal) emit('notice', { level: 'warning', message: refusal });
      return !refusal;
    },
    // Its presence has calls run one at a time.
    beforeCall: session.has('PreToolUse') ? beforeCall : undefined,
    async beforeAsking(call, _, signal, isRoutine) {
      if (isRoutine && approved.has(call.id)) return { isAllowed: true };
      const answers = await fire('PermissionRequest', {}, { call, signal });
      const refusal = refusalIn('PermissionRequest', answers);
      if (refusal) return denied(refusal);
      // What it approves with a change is another call than this.
      const isAsItIs = !answers.some((each) => each.updatedInput);
      if (isRoutine && isAsItIs && (await approvesAll(call, answers))) return { isAllowed: true };
      if (session.has('Notification') && services.interactions.takesQuestions) {
        const notification_type = 'permission_prompt';
        const fields = { message: `a3s needs your permission to use ${call.name}`, notification_type };
        (await session.runner()).notify('Notification', fields, { run: services, subject: notification_type });
      }
      return {};
    },
    async afterResult(call, result, signal) {
      const hasFailed = Boolean(result.error || result.details?.exitCode);
      const event = hasFailed ? 'PostToolUseFailure' : 'PostToolUse';
      if (!session.has(event) || signal.aborted) return [];
      const fields = hasFailed
        ? { error: textIn(result), is_interrupt: result.error === 'interrupted' }
        : { tool_response: responseOf(call, result, services) };
      // The call has run, so its result is kept even if the turn ends here.
      const answers = await fire(event, fields, { call, signal }).catch(() => []);
      return [...contextOf(answers), refusalIn(event, answers) ?? []].flat();
    },
    async shouldContinue(reply) {
      const event = task ? 'SubagentStop' : 'Stop';
      const fields = { stop_hook_active: blockedStops > 0, last_assistant_message: textIn(reply) };
      const answers = await ask(event, fields, { subject: task?.agent });
      const refusal = answers.some(({ stop }) => stop) ? undefined : refusalIn(event, answers);
      if (!refusal) return false;
      const goesOn = blockedStops++ < MAX_BLOCKED_STOPS;
      const message = goesOn
        ? refusal
        : `A ${event} hook still objects after ${MAX_BLOCKED_STOPS} tries. The turn ends.`;
      emit('notice', { level: goesOn ? 'info' : 'warning', message });
      if (goesOn) await log.tellModel(refusal);
      return goesOn;
    },
    async beforeSummary(trigger) {
      const answers = await fire('PreCompact', { trigger, custom_instructions: '' }, { subject: trigger });
      enforce(refusalIn('PreCompact', answers));
    },
    async afterSummary(compact_summary, trigger) {
      await fire('PostCompact', { trigger, compact_summary }, { subject: trigger });
      if (!task) await start('compact');
    },
    async afterRun(error) {
      if (error?.code !== 'MODEL_FAILED') return;
      await ask('StopFailure', { error: 'unknown', error_details: error.message }, { signal: undefined });
    },
  };
}

/** The fields that scripts read of Claude Code's results. A command's two streams arrive as one. */
function responseOf({ name, args }: ToolCall, result: ToolResult, { root }: RunServices): unknown {
  const content = textIn(result);
  if (result.details?.exitCode !== undefined) return { stdout: content, stderr: '', interrupted: false };
  if (name.startsWith('mcp__')) return [{ type: 'text', text: content }];
  const filePath = typeof args.file_path === 'string' ? resolve(root, args.file_path) : undefined;
  return name === 'read' ? { type: 'text', file: { filePath, content } } : { filePath, success: true, result: content };
}
