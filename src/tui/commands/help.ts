import { table } from '../../text/measure.ts';
import { oneLine } from '../../text/sanitize.ts';
import { style } from '../../text/style.ts';
import type { Chat } from '../chat.ts';
import { keyRows } from '../prompt/keymap.ts';
import { commandNamed, type SlashCommand } from '../slash-command.ts';

/** A command that is in none is listed under "more". */
const GROUPS: Record<string, string[]> = {
  conversation: ['btw', 'compact', 'copy', 'queue', 'status', 'usage'],
  sessions: ['clear', 'resume', 'rename', 'fork', 'export', 'exit'],
  changes: ['diff', 'files', 'undo', 'redo', 'rewind', 'revert', 'review', 'commit', 'waive', 'ide'],
  modes: ['plan', 'accept', 'auto', 'permissions'],
  work: ['ps', 'background', 'tasks', 'goal', 'loop', 'flow', 'attempts', 'worktree', 'research'],
  knowledge: ['init', 'memory', 'sleep', 'kb', 'ctx', 'okf'],
  extensions: ['skill', 'agent', 'plugin', 'mcp', 'use', 'reload'],
  settings: ['model', 'effort', 'config', 'theme', 'login', 'logout', 'update', 'help'],
};

const groupOf = ({ name }: SlashCommand): string =>
  Object.keys(GROUPS).find((group) => GROUPS[group]?.includes(name)) ?? 'more';

/** `topic` is a group, a command or "all". */
export function help(chat: Chat, commands: SlashCommand[], topic: string): void {
  const groups = [...Object.keys(GROUPS), 'more']
    .map((group) => [group, commands.filter((command) => groupOf(command) === group)] as const)
    .filter(([, members]) => members.length > 0);
  const section = (title: string, rows: [string, string][]) => [
    style.strong(title),
    ...table(rows, chat.surface.screen().columns - 2, style.accent).map((row) => `  ${row}`),
  ];
  const print = (...sections: string[][]) =>
    chat.print({ kind: 'rows', rows: sections.flatMap((rows) => ['', ...rows]).slice(1) });

  const wanted = topic.toLowerCase().replace(/^\//, '');
  if (!wanted) {
    const names = groups.map(([group, members]): [string, string] => [
      group,
      members.map(({ name }) => `/${name}`).join(' '),
    ]);
    return print(
      section('Commands', [...names, ['', style.quiet('/help all, a group or a command says what each does')]]),
      section('Keys', keyRows(chat.config)),
    );
  }
  const chosen = groups.filter(([group]) => wanted === 'all' || wanted === group);
  if (chosen.length === 0) chosen.push(['command', [commandNamed(chat, wanted)]]);
  print(...chosen.map(([group, members]) => section(group, members.map(describe))));
}

const describe = ({ name, argument, description, idleOnly }: SlashCommand): [string, string] => [
  oneLine(argument ? `/${name} ${argument}` : `/${name}`),
  oneLine(description) + (idleOnly ? style.quiet(' (between turns)') : ''),
];
