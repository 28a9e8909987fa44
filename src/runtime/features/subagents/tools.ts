import * as z from 'zod/mini';
import { clip } from '../../agent/output/truncate.ts';
import { defineTool, type Execution, type Tool, textResult } from '../../agent/tool.ts';
import { Deadline } from '../../base/async/timeout.ts';
import { textIn } from '../../protocol/content.ts';
import type { Message, ToolResult } from '../../protocol/messages.ts';
import type { StartedTask, Task, Tasks } from './tasks.ts';
import { TOOL_INFO } from './tool-info.ts';

const MAX_TASKS = 32;

const oneTask = z.object({
  agent: z.string(),
  prompt: z.string().check(z.minLength(1)),
  description: z.optional(z.string()),
  background: z.optional(z.boolean()),
  worktree: z.optional(z.boolean()),
  max_steps: z.optional(z.int().check(z.gte(1))),
  output_schema: z.optional(z.looseObject({})),
});

type OneTask = z.infer<typeof oneTask>;

export function taskTools(owner: Tasks): Tool[] {
  const task: Tool = defineTool({
    ...TOOL_INFO.task,
    description:
      'Hand a task to a subagent, only if the user or your instructions ask for that. It sees only your prompt. Agents: explore, plan, review (read-only), verification, general. background reports later; worktree gives it a git branch.',
    parameters: oneTask,
    standsFor: ({ tasks }) => (tasks === undefined ? undefined : parallelTask),
    prepare: (each) => ({
      access: { kind: 'none', names: [each.agent] },
      run: (execution) => delegate(owner, [each], execution, 1),
    }),
  });

  const parallelTask = defineTool({
    ...TOOL_INFO.parallel_task,
    description: "Run several tasks at once, each with task's arguments.",
    parameters: z.object({
      tasks: z.array(oneTask).check(z.minLength(1), z.maxLength(MAX_TASKS)),
      allow_partial_failure: z.optional(z.boolean()),
      min_success_count: z.optional(z.int().check(z.gte(1))),
      timeout_ms: z.optional(z.int().check(z.gte(1), z.lt(2 ** 31))),
    }),
    // Spelling the items out again would cost every request their bytes.
    schema: {
      type: 'object',
      properties: {
        tasks: {
          type: 'array',
          items: {
            type: 'object',
            properties: { agent: { type: 'string' }, prompt: { type: 'string' } },
            required: ['agent', 'prompt'],
          },
        },
      },
      required: ['tasks'],
    },
    prepare: ({ tasks, allow_partial_failure, min_success_count, timeout_ms }) => ({
      access: { kind: 'none', names: tasks.map(({ agent }) => agent) },
      async run(execution) {
        const needed = min_success_count ?? (allow_partial_failure ? 1 : tasks.length);
        const deadline = timeout_ms ? new Deadline(timeout_ms, execution.signal) : undefined;
        const { signal } = deadline ?? execution;
        const result = await delegate(owner, tasks, { ...execution, signal }, needed).finally(() => deadline?.clear());
        const details = { ...result.details, summary: `timed out after ${timeout_ms} ms` };
        return deadline?.hasExpired && result.error ? { ...result, details, error: 'timeout' } : result;
      },
    }),
  });
  return [task, parallelTask];
}

type Reported = Pick<Task, 'id' | 'agent' | 'description' | 'result'>;

const REPORT = /^\[Task (\w{8}) \((\S+): (.*)\) (is running|is done|failed)[^\]]*\]$/gm;

/** The background tasks whose reports a conversation still waits for. */
export function awaitedIn(messages: Message[]): Reported[] {
  const awaited = new Map<string, Reported>();
  for (const message of messages) {
    const isReport =
      message.role === 'tool' ? /^(parallel_)?task$/i.test(message.name) : message.role === 'user' && message.origin;
    if (!isReport) continue;
    for (const [, id = '', agent = '', description = '', state] of textIn(message).matchAll(REPORT)) {
      if (state !== 'is running') awaited.delete(id);
      else if (message.role === 'tool') awaited.set(id, { id, agent, description });
    }
  }
  return [...awaited.values()];
}

export function reportOf({ id, agent, description, result }: Reported): string {
  const state = !result
    ? 'is running in the background; its result will come as a message'
    : result.success
      ? 'is done'
      : 'failed';
  return [`[Task ${id} (${agent}: ${description}) ${state}.]`, result?.output ?? []].flat().join('\n');
}

async function delegate(
  tasks: Tasks,
  requests: OneTask[],
  { context, signal, id }: Execution,
  needed: number,
): Promise<ToolResult> {
  tasks.assertMayStart('task', context.run);
  // All names are checked first, so that a wrong one starts nothing.
  const agents = await Promise.all(requests.map(({ agent }) => tasks.agentNamed(agent)));
  // An alias is no way round a rule for the agent that it stands for.
  const names = agents.map(({ name }) => name);
  const { decision, reason } = await context.checkPermission('task', { kind: 'none', names });
  if (decision === 'deny') return textResult(`Not run. ${reason}`, undefined, 'denied');
  const started: StartedTask[] = [];
  for (const [n, { max_steps, output_schema, background, ...rest }] of requests.entries()) {
    const request = { ...rest, agent: agents[n] ?? rest.agent, maxSteps: max_steps, outputSchema: output_schema };
    started.push(await tasks.start(context, request, { signal, toolId: id, background, detachable: true }));
  }
  await Promise.all(started.map(({ released }) => released));

  // What went to the background is reported once, by message, even if it has ended already.
  const seen = started.map((each) => (each.isBackground ? { ...each, result: undefined } : each));
  const share = Math.floor(context.toolContext.outputLimit().bytes / started.length);
  const reports = seen.map((each) => (started.length > 1 ? clip(reportOf(each), share) : reportOf(each)));
  const failed = seen.filter(({ result }) => result?.success === false).length;
  const running = seen.filter(({ result }) => !result).length;
  const counts = [
    started.length > Math.max(1, failed + running) && `${started.length - failed - running} done`,
    failed > 0 && `${failed} failed`,
    running > 0 && 'in the background',
  ];
  const error = signal.aborted && failed > 0 ? 'interrupted' : started.length - failed < needed ? 'failed' : undefined;
  const preview = seen.length === 1 && !error ? clip(seen[0]?.result?.output ?? '', 2000) : undefined;
  return textResult(reports.join('\n\n'), { summary: counts.filter(Boolean).join(', ') || undefined, preview }, error);
}
