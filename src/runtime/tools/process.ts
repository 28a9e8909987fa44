import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { defineTool, type Execution, type ToolContext, textResult } from '../agent/tool.ts';
import { A3sError } from '../base/errors.ts';
import type { ToolResult } from '../protocol/messages.ts';
import { CommandOutput, previewOf } from './command-output.ts';
import { type BackgroundProcess, processesOf } from './processes.ts';
import { TOOL_INFO } from './tool-info.ts';

const DEFAULT_WAIT_MS = 1000;
/** From a model, a wait up to this is meant in seconds. */
const MAX_WAIT_SECONDS = 60;
const POLL_MS = 10;
/** Output that has begun gets this long to go on, so that one answer is not split over two reads. */
const SETTLE_MS = 100;

export const processIds = (toolContext: ToolContext): string[] =>
  [...processesOf(toolContext).background].flatMap(([id, { isPrivate }]) => (isPrivate ? [] : id));

export async function stopProcesses(toolContext: ToolContext, except: string[] = []): Promise<void> {
  await Promise.all([...processesOf(toolContext).background].map(([id, { job }]) => except.includes(id) || job.stop()));
}

export const processTool = defineTool({
  ...TOOL_INFO.process,
  description:
    'Use a background command. read waits up to wait ms for output; write sends input (end a line with \\n; "" closes stdin).',
  parameters: z.object({
    id: z.string(),
    action: z.enum(['read', 'write', 'stop']),
    input: z.optional(z.string()),
    wait: z.optional(z.number().check(z.gte(0), z.lte(600_000))),
  }),
  prepare({ id, action, input, wait: given = DEFAULT_WAIT_MS }, toolContext, { byModel }) {
    const wait = byModel && given <= MAX_WAIT_SECONDS ? given * 1000 : given;
    const running = processesOf(toolContext).background.get(id);
    if (!running || running.isPrivate) {
      const others = processIds(toolContext).join(', ') || 'none';
      throw new A3sError('TOOL_FAILED', `There is no process ${id}. Processes end when a3s does. Known: ${others}.`);
    }
    if (action === 'write' && input === undefined) throw new A3sError('TOOL_FAILED', 'write needs input.');
    if (action !== 'write' && input) throw new A3sError('INVALID_ARGUMENT', `${action} takes no input.`, 'Use write.');
    if (action === 'write' && running.isDetached)
      throw new A3sError('TOOL_FAILED', `Process ${id} takes no input.`, 'Start it again with background.');
    const { job } = running;
    return {
      access:
        action === 'write' && input
          ? { kind: 'input', command: input, confinement: job.confinement }
          : { kind: 'none' },
      async run(execution) {
        if (action === 'stop') await job.stop();
        else if (action === 'write' && input) job.write(input);
        else if (action === 'write') job.endInput();
        return report(id, running, wait, toolContext, execution);
      },
    };
  },
});

export async function startBackground(
  command: string,
  timeout: number | undefined,
  toolContext: ToolContext,
  execution: Execution,
): Promise<ToolResult> {
  const processes = processesOf(toolContext);
  processes.assertRoom();
  const output = new CommandOutput(toolContext, execution.confinement, execution.isVerbatim ? undefined : command);
  const job = await toolContext.shell.start(command, execution.confinement, output.add, { withInput: true });
  const running: BackgroundProcess = {
    command: toolContext.secrets.redact(command),
    job,
    output,
    timeout,
    startedAt: Date.now(),
  };
  const expire = () => {
    running.hasTimedOut = true;
    void job.stop();
  };
  const timer = timeout === undefined ? undefined : setTimeout(expire, timeout).unref();
  job.finished.then(() => clearTimeout(timer));
  const id = processes.add(running, execution.context.emit);
  return report(id, running, 300, toolContext, execution);
}

async function report(
  id: string,
  running: BackgroundProcess,
  wait: number,
  toolContext: ToolContext,
  execution: Execution,
) {
  const { output } = running;
  output.progress = execution.progress;
  let deadline = Date.now() + wait;
  while (running.exitCode === undefined && Date.now() < deadline && !execution.signal.aborted) {
    if (!output.isEmpty) deadline = Math.min(deadline, Date.now() + SETTLE_MS);
    await sleep(POLL_MS);
  }
  output.progress = undefined;
  const { exitCode } = running;
  if (exitCode !== undefined) processesOf(toolContext).background.delete(id);
  const { text, ...saved } = output.take(exitCode !== undefined);
  const summary = `Process ${id} ${statusOf(running)}`;
  const hint = await toolContext.shell.explain(running.job, text, Boolean(exitCode));
  return textResult(`${text || '[No new output.]'}\n[${summary}.]${hint ? `\n[${hint.forModel}]` : ''}`, {
    summary,
    hint: hint?.forUser,
    exitCode,
    preview: previewOf(text),
    ...saved,
  });
}

function statusOf({ exitCode, timeout, hasTimedOut, wasStoppedByUser }: BackgroundProcess): string {
  if (exitCode === undefined) return timeout ? `is running, until its timeout of ${timeout} ms` : 'is running';
  if (wasStoppedByUser) return 'was stopped by the user';
  return hasTimedOut ? `timed out after ${timeout} ms` : `ended with exit code ${exitCode}`;
}
