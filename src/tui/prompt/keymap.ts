import { DEFAULT_KEYS, type KeyAction } from '../../runtime/config/index.ts';
import type { Config } from '../../runtime/index.ts';

const ACTIONS = Object.keys(DEFAULT_KEYS) as KeyAction[];
const LABELS: Record<string, string> = { pageup: 'PgUp', pagedown: 'PgDn' };

/** The config's keys replace an action's own, and are taken from any other action that had them. */
function keysFor({ settings: { keys = {} } }: Config, action: KeyAction): string[] {
  const taken = Object.values(keys).flat();
  return keys[action] ?? DEFAULT_KEYS[action].filter((name) => !taken.includes(name));
}

export const actionOf = (config: Config, name: string): KeyAction | undefined =>
  ACTIONS.find((action) => keysFor(config, action).includes(name));

/** As a hint writes it: `Ctrl+T`, or with a `count` of 2, `Ctrl+T, PgUp`. */
export const keyLabel = (config: Config, action: KeyAction, count = 1): string =>
  keysFor(config, action)
    .slice(0, count)
    .map((name) => name.replace(/[a-z]+/g, (word) => LABELS[word] ?? word.charAt(0).toUpperCase() + word.slice(1)))
    .join(', ');

/** For /help and `?`. An action that has no key is left out. */
export function keyRows(config: Config): [keys: string, meaning: string][] {
  const label = (action: KeyAction, count?: number) => keyLabel(config, action, count);
  const both = (first: string, second: string) => [first, second].filter(Boolean).join(', ');
  const rows: [string, string][] = [
    ['@path', 'attach a file or a folder; @path:10-20, those lines'],
    ['!command', 'run it in your shell; !! keeps it from the model'],
    ['? query', 'research it, and write a report with checked quotes'],
    [label('submit'), 'send; during a turn, queue'],
    [label('steer'), 'steer the running turn'],
    [label('sendNow'), 'stop the turn and send this first'],
    [label('newline', 2), 'new line'],
    ['Esc', 'stop the turn; twice, rewind'],
    [label('cycleMode'), 'mode: default, plan, accept, auto'],
    [label('transcript', 2), 'the whole transcript'],
    [both('↑ ↓', label('searchHistory')), 'queued and earlier prompts; search them'],
    [label('background'), 'send a command to the background; else list subagents'],
    [label('pasteImage'), 'paste an image, or drag one in'],
    ['Tab', 'complete; open a collapsed paste'],
    [label('externalEditor'), 'write the prompt in $EDITOR'],
    ['Ctrl+A E W K U Y', 'edit, as in a shell'],
    [both(label('undo'), label('redo')), 'undo an edit of the prompt; redo it'],
    [both(label('clearScreen'), label('suspend')), 'clear the screen; suspend'],
    ['Ctrl+C twice', 'quit'],
  ];
  return rows.filter(([keys]) => keys);
}
