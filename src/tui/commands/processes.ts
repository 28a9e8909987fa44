import { firstLine, waitInWords } from '../../runtime/base/strings.ts';
import type { ProcessInfo } from '../../runtime/index.ts';
import { truncate } from '../../text/measure.ts';
import { oneLine, outputLines } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat, Offer } from '../chat.ts';

const BADGE = 'processes';
const PREVIEW_ROWS = 5;

const nameOf = (command: string): string => firstLine(command, 80);

/** Counts the background commands in the status line, and says when one ends. */
export async function followProcesses(chat: Chat): Promise<void> {
  const { session } = chat;
  const running = new Map<string, string>();
  session.subscribe(({ type, payload }) => {
    if (chat.session !== session) return;
    if (type === 'process_start') running.set(payload.id, nameOf(payload.command));
    else if (type === 'process_end') {
      chat.note(
        `Background command ended with exit code ${payload.exit_code}: ${running.get(payload.id) ?? payload.id}`,
      );
      running.delete(payload.id);
    } else return;
    if (running.size > 0) chat.badges.set(BADGE, `${running.size} running (/ps)`);
    else chat.badges.delete(BADGE);
  });
}

export async function manageProcesses(chat: Chat): Promise<void> {
  const { session } = chat;
  const running = await session.processes();
  if (running.length === 0) return chat.note('No command is running in the background. Ctrl+B sends one there.');
  const stop = (...processes: ProcessInfo[]) => Promise.all(processes.map(({ id }) => session.stopProcess(id)));
  const showOutput = async (listed: ProcessInfo) => {
    const { command, output } = (await session.processes()).find(({ id }) => id === listed.id) ?? listed;
    chat.print({ kind: 'rows', rows: [style.strong(oneLine(command)), ...linesOf(output)] });
  };
  const offerOf = (process: ProcessInfo): Offer => ({
    label: nameOf(process.command),
    detail: `${process.id} · ${waitInWords(Date.now() - process.startedAt)}`,
    run: () =>
      chat.offer(nameOf(process.command), [
        { label: 'Show its latest output', run: () => showOutput(process) },
        { label: 'Stop it', run: () => stop(process) },
      ]),
  });
  const stopAll = running.length > 1 ? [{ label: 'Stop them all', run: () => stop(...running) }] : [];
  chat.offer('Background commands', [...running.map(offerOf), ...stopAll], {
    preview({ detail }, width) {
      const selected = running.find(({ id }) => detail?.startsWith(id));
      const lines = selected ? linesOf(selected.output).slice(-PREVIEW_ROWS) : [];
      return lines.map((line) => style.quiet(truncate(line, width)));
    },
  });
}

const linesOf = (output: string): string[] => outputLines(output.trimEnd() || '(no output yet)');
