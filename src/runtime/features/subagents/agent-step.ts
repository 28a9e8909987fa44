import type { RunServices } from '../../agent/services.ts';
import type { ToolErrorKind } from '../../protocol/messages.ts';
import type { AgentDefinition } from './agents.ts';
import type { TaskRequest, TaskServices, Tasks } from './tasks.ts';

export type AgentStepServices = TaskServices & Pick<RunServices, 'screenCall' | 'checkPermission'>;

/** A subagent that no `task` call started is no way round that tool's hooks and rules. What it cannot obey is a refusal. */
export async function runAgentStep(
  tasks: Tasks,
  context: AgentStepServices,
  request: TaskRequest & { agent: AgentDefinition },
  signal: AbortSignal,
  parentId: string,
): Promise<{ output: string; error?: ToolErrorKind; value?: unknown }> {
  const refuse = (reason?: string) => ({ output: `Not run. ${reason}`, error: 'denied' as const });
  const args = { agent: request.agent.name, prompt: request.prompt };
  const id = `nested_${context.log.env.newId()}`;
  const screened = await context.screenCall({ type: 'tool_call', id, name: 'task', args }, signal);
  if (screened.denial || screened.question) return refuse(screened.denial?.reason ?? screened.question);
  if (screened.args) return refuse("A hook changed the task, which a flow's step cannot follow.");
  const { decision, reason } = await context.checkPermission('task', { kind: 'none', names: [args.agent] });
  if (decision !== 'allow') return refuse(reason);
  const { success, output, value } = await tasks.run(context, request, signal, parentId);
  const error = success ? undefined : signal.aborted ? 'interrupted' : 'failed';
  return { output, error, value: context.secrets.redactAll({ value }).value };
}
