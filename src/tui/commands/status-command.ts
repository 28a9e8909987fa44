import { shellOutput } from '../../runtime/base/process/shell-output.ts';
import { A3sError } from '../../runtime/index.ts';
import { oneLine, outputLines } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';

const TIME_LIMIT_MS = 3000;
const PAUSE_MS = 300;
const MAX_ROWS = 3;
const MAX_ROW_LENGTH = 1000;

/** Shows what the config's `status_line` prints. It runs again when what it is told has changed, one run at a time. */
export function attachStatusCommand(chat: Chat, command: string): void {
  let rows: string[] = [];
  let told: string | undefined;
  let isRunning = false;

  const run = async (input: string) => {
    [told, isRunning] = [input, true];
    const { session } = chat;
    const { stdout, problem } = await session
      .userEnvironment()
      .then((env) => shellOutput({ command, cwd: session.workspace, env }, { timeLimitMs: TIME_LIMIT_MS, input }))
      .catch((error) => ({ stdout: '', problem: `did not start: ${A3sError.from(error).message}` }));
    const text = outputLines(problem ? `status_line ${problem}` : stdout).join('\n');
    rows = chat.host.agent
      .redact(text)
      .split('\n')
      .filter((line) => line.trim())
      .slice(0, MAX_ROWS)
      .map((line) => `  ${(problem ? style.caution : style.quiet)(oneLine(line.slice(0, MAX_ROW_LENGTH)))}`);
    chat.redraw();
    setTimeout(() => {
      isRunning = false;
      refresh();
    }, PAUSE_MS).unref();
  };
  const refresh = () => {
    const input = isRunning || chat.footer !== footer ? told : `${JSON.stringify(stateOf(chat))}\n`;
    if (input && input !== told) run(input);
  };
  const footer = () => {
    refresh();
    return rows;
  };
  chat.footer = footer;
}

/** Where Claude Code has the same field, it has the same name, so that scripts carry over. */
function stateOf({ session, isBusy, view: { context, cost } }: Chat): object {
  const { model, effort, mode } = session.settings;
  return {
    session_id: session.id,
    cwd: session.workspace,
    workspace: { current_dir: session.workspace, project_dir: session.workspace },
    model: { id: model, display_name: model },
    effort: { level: effort },
    mode,
    is_busy: isBusy,
    cost: { total_cost_usd: cost ?? 0 },
    context_window: {
      context_window_size: context?.window_tokens ?? null,
      used_percentage: context ? Math.ceil((100 * context.used_tokens) / context.window_tokens) : 0,
    },
  };
}
