import type { Extension, LoopHook } from '../../agent/extension.ts';
import type { RunServices } from '../../agent/services.ts';
import { canonicalDigest } from '../../base/digest.ts';
import type { Message } from '../../protocol/messages.ts';

const digests = new WeakMap<Message, string>();

/** Of what the model reads. A message is hashed once, however many requests hold it. */
function digestOfMessage(message: Message): string {
  const digest = digests.get(message) ?? canonicalDigest({ role: message.role, content: message.content });
  digests.set(message, digest);
  return digest;
}

/** Events that say by digest what a run could do, and what each model call and tool call was given. */
export const evidence = (isOn = false): Extension => (isOn ? { hook: evidenceHook } : {});

function evidenceHook({ emit, client, mode, sandboxOff, effort, secrets }: RunServices): LoopHook {
  let call_sequence = 0;
  let capabilities: string | undefined;
  let presentation: string | undefined;
  return {
    async aroundModelCall({ system, tools, messages }, call) {
      const names = tools.map(({ name }) => name);
      const snapshot = { model: client.model.ref, effort, mode: mode(), sandboxed: !sandboxOff, tools: names };
      if (capabilities !== JSON.stringify(snapshot)) emit('run_capability_bound', { snapshot });
      capabilities = JSON.stringify(snapshot);

      const shown = { system_digest: canonicalDigest(system), tools_digest: canonicalDigest(tools) };
      if (presentation !== JSON.stringify(shown)) emit('model_presentation_bound', { snapshot: shown });
      presentation = JSON.stringify(shown);

      const input_digest = canonicalDigest({ ...shown, messages: messages.map(digestOfMessage) });
      const input = { call_sequence: ++call_sequence, input_digest };
      emit('model_input_bound', { snapshot: { ...input, message_count: messages.length } });
      const reply = await call();
      const { model, usage, cost } = reply;
      emit('model_usage_bound', { snapshot: { ...input, model, usage, cost } });
      return reply;
    },
    beforeRunning({ id, name, args }) {
      const snapshot = { tool_name: name, arguments_digest: canonicalDigest(secrets.redactAll(args)) };
      emit('tool_request_bound', { tool_id: id, snapshot });
    },
  };
}
