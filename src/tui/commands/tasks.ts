import type { StartedTask } from '../../runtime/index.ts';
import { outputLines } from '../../text/sanitize.ts';
import type { Chat, Offer } from '../chat.ts';

export const isRunningCommand = ({ view }: Chat): boolean =>
  view.tools.some(({ name, args }) => args && name.toLowerCase() === 'bash');

/** Ctrl+B. */
export async function detachOrListTasks(chat: Chat): Promise<void> {
  if (!isRunningCommand(chat) || !(await chat.session.detachCommands())) await manageTasks(chat);
}

export async function manageTasks(chat: Chat): Promise<void> {
  const { all, running } = await chat.session.extension('tasks');
  if (all.length === 0) return chat.note('No subagent has run in this session.');
  const waitedFor = running.filter(({ isBackground }) => !isBackground);
  const detachAll = {
    label: 'Go on without waiting',
    detail: 'send them to the background',
    run: () => waitedFor.map((task) => task.detach()),
  };
  const offerOf = (task: StartedTask): Offer => ({
    label: `${task.agent}: ${task.description}`,
    detail: !task.result ? task.status : task.result.success ? 'done' : 'failed',
    run() {
      if (task.result) return chat.print({ kind: 'rows', rows: outputLines(task.result.output) });
      chat.offer(task.description, [
        { label: 'Let it run', run() {} },
        { label: 'Stop it', run: task.stop },
      ]);
    },
  });
  const ended = all.filter(({ result }) => result).reverse();
  chat.offer('Subagents', [...(waitedFor.length > 0 ? [detachAll] : []), ...[...running, ...ended].map(offerOf)]);
}
