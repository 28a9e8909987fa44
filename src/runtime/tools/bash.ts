import * as z from 'zod/mini';
import type { Instrumented } from '../agent/extension.ts';
import { defineTool, type Execution, type ToolContext, textResult } from '../agent/tool.ts';
import { deferred } from '../base/async/deferred.ts';
import { A3sError } from '../base/errors.ts';
import { refuseMaskWrites } from '../permissions/secrets/edit.ts';
import type { Emit } from '../protocol/events.ts';
import type { ToolResult } from '../protocol/messages.ts';
import { adaptBashArguments, timeoutOf } from './bash-arguments.ts';
import { CommandOutput, previewOf } from './command-output.ts';
import { startBackground } from './process.ts';
import { processesOf } from './processes.ts';
import { TOOL_INFO } from './tool-info.ts';
import { checkWorkdir, inFolder, locateWorkdir } from './workdir.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

interface CommandExecution extends Omit<Execution, 'id' | 'context'> {
  /** Present if the user may send the command to the background. A program that waits for its result would be misled. */
  detachable?: { emit: Emit; isPrivate?: boolean };
}

const duration = z.optional(z.number().check(z.gte(1), z.lt(2 ** 31)));

export const bash = defineTool({
  ...TOOL_INFO.bash,
  description:
    'Run a command in a fresh bash, in workdir (default: the workspace). timeout is in ms (default 120000). Set background for servers and interactive programs.',
  parameters: z.object({
    command: z.string().check(z.minLength(1)),
    timeout: duration,
    workdir: z.optional(z.string()),
    background: z.optional(z.boolean()),
    unsandboxed: z.optional(z.boolean()),
    timeout_ms: duration,
  }),
  unlisted: ['timeout_ms'],
  adapt: adaptBashArguments,
  unusableArguments: ({ mode, sandboxOff }) => (mode() === 'auto' || sandboxOff ? ['unsandboxed'] : []),
  prepare(args, toolContext, { byModel }) {
    const { command, background, unsandboxed = false } = args;
    if (byModel) {
      refuseMaskWrites(command);
      toolContext.files.secrets.copies.noteWritten(command);
    }
    const timeout = timeoutOf(args, byModel);
    const workdir = locateWorkdir(args.workdir, toolContext);
    const script = inFolder(command, workdir);
    const access = { kind: 'shell', command, unsandboxed, background, workdir } as const;
    return {
      access,
      async run(given) {
        const execution = { ...given, isVerbatim: !byModel, detachable: byModel && { emit: given.context.emit } };
        await checkWorkdir(args.workdir, toolContext);
        const instrumented = await execution.context.instrument(access);
        return background
          ? startBackground(script, timeout, toolContext, execution)
          : runCommand(script, timeout ?? DEFAULT_TIMEOUT_MS, toolContext, execution, instrumented);
      },
    };
  },
});

export async function runCommand(
  command: string,
  timeout: number,
  toolContext: ToolContext,
  { signal, confinement, isVerbatim, progress, holdsBackups, detachable }: CommandExecution,
  instrumented?: Instrumented,
): Promise<ToolResult> {
  const { shell: noShell } = toolContext.workspace.unsupported;
  if (noShell) throw new A3sError('TOOL_FAILED', noShell.message);
  const output = new CommandOutput(toolContext, confinement, isVerbatim ? undefined : command);
  output.progress = progress;
  const onOutput = (text: string) => output.add(instrumented?.filter(text) ?? text);
  const startedAt = Date.now();
  const job = await toolContext.shell.start(instrumented?.script ?? command, confinement, onOutput, {
    source: command,
  });

  let ending: 'timeout' | 'interrupted' | undefined;
  let stopping: Promise<void> | undefined;
  const stop = (reason: typeof ending) => {
    ending ??= reason;
    stopping ??= job.stop();
  };
  const interrupt = () => stop('interrupted');
  const cancelTimeout = toolContext.network.setTimeout(() => stop('timeout'), timeout);
  signal.addEventListener('abort', interrupt);
  if (signal.aborted) interrupt();
  const processes = processesOf(toolContext);
  const ended = deferred<number | undefined>();
  const foreground = {
    obstacle: holdsBackups
      ? 'it may delete or overwrite files that undo covers only while a3s waits for it'
      : undefined,
    detach: () => ending || ended.resolve(undefined),
  };
  if (detachable) processes.foreground.add(foreground);
  job.finished.then(ended.resolve);
  const exitCode = await ended.promise;
  processes.foreground.delete(foreground);
  cancelTimeout();
  signal.removeEventListener('abort', interrupt);
  await stopping;

  const { text, ...saved } = output.take(exitCode !== undefined);
  if (detachable && exitCode === undefined) {
    const { emit, isPrivate } = detachable;
    output.progress = undefined;
    toolContext.shell.usesBackground = true;
    const shown = toolContext.secrets.redact(command);
    const id = processes.add({ command: shown, job, output, startedAt, isDetached: true, isPrivate }, emit);
    const note = `[The user sent it to the background, where it is still running as process ${id}.]`;
    const details = { summary: `In the background as ${id}`, preview: previewOf(text), ...saved };
    return textResult([text, note].filter(Boolean).join('\n'), details);
  }
  const endings = { timeout: `Timed out after ${timeout} ms`, interrupted: 'Interrupted by the user' };
  const summary = ending ? endings[ending] : exitCode === 0 ? undefined : `Exit code ${exitCode}`;
  const hint = await toolContext.shell.explain(job, text, exitCode !== 0);
  const content =
    [text, summary && `[${summary}.]`, hint && `[${hint.forModel}]`].filter(Boolean).join('\n') || '[No output.]';
  return textResult(
    content,
    { exitCode, summary, hint: hint?.forUser, preview: previewOf(text), ...saved },
    ending ?? (summary ? 'failed' : undefined),
  );
}
