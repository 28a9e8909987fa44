// A user's TypeScript, which examples.test.js checks against the built package. It is never run.
import {
  Agent,
  type Config,
  type HostReply,
  type LlmCheck,
  type RewindOptions,
  type RunOptions,
  type TaskOrder,
} from 'a3s-code';

export type Named = [RewindOptions, RunOptions, TaskOrder];

// Features and backends add these to the config's type from their own files.
export const keysOf = ({ settings, mcpFiles }: Config): (string | undefined)[] => [
  settings.fleet?.address,
  settings.flowDir,
  settings.verify?.commands?.[0],
  settings.lsp?.c?.command?.[0],
  settings.storage?.url,
  mcpFiles?.[0]?.path,
];

const spent: LlmCheck[] = [];
const session = (await Agent.create()).session('.', {
  budgetGuard: {
    checkBeforeLlm(check) {
      spent.push(check);
    },
    async checkBeforeTool() {},
  },
  hostParts: { mine: { afterReply(_: HostReply) {} } },
  async completionAttestor() {},
});

for await (const event of await session.stream('Go.')) {
  if (event.type === 'text_delta' || event.type === 'tool_output_delta') process.stdout.write(event.text);
  if (event.type === 'tool_end' || event.type === 'confirmation_required') console.log(event.toolName.length);
  if (event.type === 'confirmation_required') session.confirmToolUse(event.toolId, true);
  // @ts-expect-error A turn has no text.
  if (event.type === 'turn_end') process.stdout.write(event.text);
}
