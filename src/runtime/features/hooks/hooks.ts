import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { Run } from '../../agent/run.ts';
import type { RunServices, SessionServices } from '../../agent/services.ts';
import { A3sError } from '../../base/errors.ts';
import { swallow } from '../../base/logger.ts';
import { textIn, textPart } from '../../protocol/content.ts';
import type { ToolCall } from '../../protocol/messages.ts';
import type { Input } from '../../protocol/prompt.ts';
import type { Hook, HookEvent, HookOutcome, HookPayload, HookServices } from './events.ts';

const DEFAULT_PRIORITY = 100;

function enforce({ denial }: HookOutcome): void {
  if (denial) throw new A3sError('HOOK_DENIED', denial.reason, 'Hooks are set in config.acl, or by registerHook.');
}

/** The user's hooks. A command from the config is one kind of `Hook`, and a function is another. */
export class Hooks implements Extension {
  readonly #host: SessionServices;
  readonly #registered: ReadonlyMap<string, Hook>;
  readonly #configured: Hook[] = [];
  /** The skills that are in force, which they are to the end of a run. */
  readonly #skills = new WeakMap<Run, HookPayload[]>();
  #hasStarted = false;

  constructor(host: SessionServices, registered: ReadonlyMap<string, Hook>) {
    this.#host = host;
    this.#registered = registered;
    for (const [id, { command, ...rest }] of Object.entries(host.config.settings.hooks ?? {})) {
      const handle: Hook['handle'] = async (payload, signal, context) =>
        (await import('./command.ts')).runCommand(command, payload, host, signal, context);
      this.#configured.push({ id, ...rest, handle });
    }
  }

  async fire(
    event: HookEvent,
    fields: HookPayload,
    context?: HookServices,
    signal = context?.run.signal,
  ): Promise<HookOutcome> {
    const hooks = this.#hooksFor(event);
    if (hooks.length === 0) return { context: [] };
    const { log, emit, secrets } = this.#host;
    const { root } = context ?? this.#host;
    const payload = { event, session_id: log.sessionId, cwd: root, agent: context?.task?.agent, ...fields };
    const warn = (message: string) => emit('notice', { level: 'warning', message: secrets.redact(message) });
    return (await import('./dispatch.ts')).dispatch(hooks, secrets.redactAll(payload), { context, signal, warn });
  }

  async skillLoaded(skill: HookPayload, context: HookServices): Promise<void> {
    this.#skills.set(context.run, [...(this.#skills.get(context.run) ?? []), skill]);
    await this.fire('skill_load', skill, context);
  }

  hook(context: RunServices): LoopHook {
    const { run, task, log, emit } = context;
    const model = context.client.model.ref;
    const fire = (event: HookEvent, fields: HookPayload = {}) => this.fire(event, fields, context);
    const onCall = (event: HookEvent, { id, name, args }: ToolCall, signal: AbortSignal, more?: HookPayload) =>
      this.fire(event, { tool: name.toLowerCase(), tool_id: id, args, ...more }, context, signal);
    const tell = async ({ context: texts }: HookOutcome) => {
      if (texts.length > 0) await log.tellModel(texts.join('\n\n'));
    };
    const screen = async (input: Input) => {
      const [first, ...rest] = input.content;
      const outcome = await fire('pre_prompt', { prompt: first?.type === 'text' ? first.text : '' });
      if (outcome.prompt) input.content = [textPart(outcome.prompt), ...rest];
      await tell(outcome);
      return outcome;
    };
    const hasGuard = () => this.#hooksFor('pre_tool_use').length > 0;
    const guard = (call: ToolCall, signal: AbortSignal) => onCall('pre_tool_use', call, signal);
    let finalReply: string | undefined;
    return {
      beforeBriefing: async () => tell(await fire('pre_context_perception')),
      afterBriefing: async (topics) => tell(await fire('post_context_perception', { topics })),
      onReasoning: () => void fire('pre_reasoning', { model }).catch(swallow('run a pre_reasoning hook')),
      onRateLimit: (wait_ms, signal) =>
        void this.fire('on_rate_limit', { model, wait_ms }, context, signal).catch(
          swallow('run an on_rate_limit hook'),
        ),
      beforePrompt: async (input) => {
        if (task) return;
        if (!this.#hasStarted) {
          this.#hasStarted = true;
          await tell(await fire('session_start'));
        }
        enforce(await screen(input));
      },
      async beforeSteering(input) {
        const { denial } = await screen(input);
        if (denial) emit('notice', { level: 'warning', message: denial.reason });
        return !denial;
      },
      beforeRequest: async () => void (await fire('generate_start', { model })),
      // Its presence has calls run one at a time, so it is there only while such a hook is.
      get beforeCall() {
        return hasGuard() ? guard : undefined;
      },
      afterAsking: async (call, refusal, signal) =>
        void (await onCall('on_confirmation', call, signal, { approved: !refusal, reason: refusal })),
      beforeAsking: (call, reason, signal) => onCall('permission_request', call, signal, { reason }),
      async afterResult(call, { content, error }, signal) {
        const output = content.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
        return (await onCall('post_tool_use', call, signal, { output, error })).context;
      },
      async afterRound(reply, results) {
        finalReply = results.length === 0 ? textIn(reply) : undefined;
        const thoughts = reply.content.flatMap((part) => (part.type === 'reasoning' && part.text) || []);
        if (thoughts.length > 0) await fire('post_reasoning', { model, text: thoughts.join('\n\n') });
        await fire('generate_end', { model, text: textIn(reply), usage: reply.usage });
      },
      beforeSummary: async () => enforce(await fire('pre_compact')),
      afterSummary: async (summary) => void (await fire('post_compact', { summary })),
      atEnd: async () => {
        for (const skill of this.#skills.get(run) ?? [])
          await this.fire('skill_unload', { agent: task?.agent, ...skill });
        if (finalReply !== undefined && !task) await fire('post_response', { text: finalReply });
      },
      afterRun: async (error) => {
        if (error) await this.fire('on_error', { run_id: run.id, code: error.code, message: error.message });
        else await this.fire('on_success', { run_id: run.id, verification: run.verification });
      },
    };
  }

  async close(): Promise<void> {
    if (this.#hasStarted) await this.fire('session_end', {});
  }

  #hooksFor(event: HookEvent): Hook[] {
    // A program's function gets none of the run's services.
    const registered = [...this.#registered.values()].map(
      (hook): Hook => ({ ...hook, handle: (payload, signal) => hook.handle(payload, signal) }),
    );
    return [...this.#configured, ...registered]
      .filter((hook) => hook.event === event)
      .sort((a, b) => (a.priority ?? DEFAULT_PRIORITY) - (b.priority ?? DEFAULT_PRIORITY));
  }
}
