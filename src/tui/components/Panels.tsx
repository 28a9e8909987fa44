import type { ReactNode } from 'react';
import { plural } from '../../runtime/base/strings.ts';
import type { PlanStep } from '../../runtime/index.ts';
import { clip, truncate, widthOf } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import { lastName } from '../../text/summary.ts';
import type { ChangedFiles, FileWithState } from '../changed-files.ts';
import type { Chat } from '../chat.ts';
import { clamp } from '../screen/ranges.ts';
import { planProgress, planRow } from '../transcript/cards.ts';
import type { LiveTask } from '../transcript/view.ts';
import type { Turns } from '../turns.ts';
import { Attempts } from './Attempts.tsx';
import { Rows } from './Rows.tsx';

const MAX_PLAN_ROWS = 6;
const MAX_FILE_ROWS = 10;
const MAX_TASK_ROWS = 6;
const MAX_QUEUE_ROWS = 3;

/** What stays in view above the prompt. Each panel is empty when it has nothing to say. */
export function Panels({ chat, width }: { chat: Chat; width: number }): ReactNode {
  const { view, changes, turns, isBusy, panels } = chat;
  const rows = [
    ...[...panels.values()].flatMap((rowsOf) => rowsOf(width)),
    ...planPanel(view.plan, isBusy, width),
    ...tasksPanel(view.tasks, width),
    ...filesPanel(changes, width),
    ...queuePanel(turns, width),
  ];
  return (
    <>
      {view.attempts && <Attempts attempts={view.attempts} width={width} />}
      {rows.length > 0 && <Rows rows={['', ...rows]} />}
    </>
  );
}

const andMore = (count: number): string[] => (count > 0 ? [style.quiet(`  … ${count} more`)] : []);

/** The steps around the one in hand while the turn runs; afterwards one row, if steps are left. */
function planPanel(plan: PlanStep[] = [], isBusy: boolean, width: number): string[] {
  const current = plan.findIndex(({ status }) => status !== 'completed');
  const heading = `${style.strong('Plan')} ${style.quiet(planProgress(plan))}`;
  if (current < 0) return [];
  if (!isBusy) return [clip(`${heading} ${style.quiet(`· next: ${oneLine(plan[current]?.step ?? '')}`)}`, width)];
  const top = clamp(current - 1, plan.length - MAX_PLAN_ROWS);
  const rows = plan.slice(top, top + MAX_PLAN_ROWS).map((step) => clip(planRow(step), width));
  return [heading, ...rows, ...andMore(plan.length - top - MAX_PLAN_ROWS)];
}

function tasksPanel(tasks: LiveTask[], width: number): string[] {
  const row = ({ agent, description, status, isBackground }: LiveTask) =>
    `  ${oneLine(agent)} ${truncate(oneLine(description), width >> 1)} ${style.quiet(`· ${isBackground ? 'background · ' : ''}${oneLine(status)}`)}`;
  const heading = `${style.strong(plural(tasks.length, 'subagent'))} ${style.quiet('· Ctrl+B')}`;
  const rows = [heading, ...tasks.slice(0, MAX_TASK_ROWS).map(row), ...andMore(tasks.length - MAX_TASK_ROWS)];
  return tasks.length > 0 ? rows.map((each) => clip(each, width)) : [];
}

function filesPanel({ files, branch, others, isOpen }: ChangedFiles, width: number): string[] {
  const count = `${plural(files.length, 'file')} changed`;
  if (!isOpen) {
    const rowWith = (nameOf: (path: string) => string) =>
      [
        style.quiet(count),
        ...files.slice(0, MAX_FILE_ROWS).map((file) => `${mark(file)} ${style.quiet(oneLine(nameOf(file.path)))}`),
      ].join('  ');
    const whole = rowWith((path) => path);
    return files.length > 0 ? [clip(widthOf(whole) > width ? rowWith(lastName) : whole, width)] : [];
  }
  const git = [branch && `on ${oneLine(branch)}`, others > 0 && `${others} other not committed`].filter(Boolean);
  const row = (file: FileWithState) => `  ${mark(file)} ${oneLine(file.path)} ${style.quiet(gitWords(file.git))}`;
  return [
    [style.strong(count), ...git.map((words) => style.quiet(`· ${words}`))].join(' '),
    ...files.slice(0, MAX_FILE_ROWS).map(row),
    ...andMore(files.length - MAX_FILE_ROWS),
  ].map((each) => clip(each, width));
}

function mark({ action }: FileWithState): string {
  return { create: style.good('A'), update: style.caution('M'), delete: style.bad('D') }[action];
}

function gitWords(code: string | undefined): string {
  if (!code) return '';
  if (code === '??') return 'untracked';
  if (/U|AA|DD/.test(code)) return 'in conflict';
  return code[0] === ' ' ? 'not staged' : code[1] === ' ' ? 'staged' : 'partly staged';
}

function queuePanel({ steering, queue }: Turns, width: number): string[] {
  const rows = [
    ...steering.map(({ draft }) => `steering: ${draft.text}`),
    ...queue.map(({ draft }) => `queued: ${draft.text}`),
  ];
  const shown = rows.slice(0, MAX_QUEUE_ROWS).map((row) => style.quiet(truncate(oneLine(row), width)));
  return [...shown, ...andMore(rows.length - MAX_QUEUE_ROWS)];
}
