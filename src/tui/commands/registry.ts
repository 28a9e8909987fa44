import { draftOf } from '../prompt/draft.ts';
import type { SlashCommand } from '../slash-command.ts';
import { ASSET_COMMANDS } from './assets.ts';
import { EDITOR_COMMANDS } from './editor.ts';
import { GOAL_COMMANDS } from './goal-commands.ts';
import { diff, redo, rewind, undo } from './history.ts';
import { KNOWLEDGE_COMMANDS } from './knowledge/index.ts';
import { MODEL_COMMANDS } from './models.ts';
import { permissions } from './permissions.ts';
import { manageQueue } from './prompt.ts';
import { SESSION_COMMANDS } from './sessions.ts';
import { manageTasks } from './tasks.ts';
import { theme } from './theme.ts';

export type { SlashCommand };

const INIT_PROMPT = `Write AGENTS.md at the root of this workspace, for coding agents that will work here. If it exists, keep what is still true and improve it.
Look at the project first. Cover only what you confirmed: what it is, how to build, test (one test too) and lint it, how the code is laid out, and conventions that the code does not make obvious. Keep it under 60 lines, and leave out general advice.`;

/** The menu, `/help` and the check for idle-only commands all come from this list. */
export const COMMANDS: SlashCommand[] = [
  {
    name: 'help',
    argument: '[topic]',
    description: 'show commands and keys',
    run: async (chat, topic) => (await import('./help.ts')).help(chat, COMMANDS, topic),
  },
  ...MODEL_COMMANDS,
  {
    name: 'status',
    description: 'show context use, tokens, cache hits and cost',
    run: async (chat) => (await import('./status.ts')).status(chat),
  },
  { name: 'undo', description: "take back the last turn's changes to files", idleOnly: true, run: undo },
  { name: 'redo', description: 'take back the last undo or rewind', idleOnly: true, run: redo },
  { name: 'rewind', description: 'take code, conversation or both back to a prompt', idleOnly: true, run: rewind },
  {
    name: 'revert',
    argument: '[file]',
    description: 'take back one turn, call or file, and keep later changes',
    idleOnly: true,
    isFallback: true,
    run: async (chat, file) => (await import('./revert.ts')).revert(chat, file),
  },
  {
    name: 'commit',
    argument: '[message]',
    description: "commit this session's changes, and none of yours",
    idleOnly: true,
    isFallback: true,
    run: async (chat, message) => (await import('./commit.ts')).commit(chat, message),
  },
  { name: 'diff', description: "show this session's changes", run: diff },
  {
    name: 'waive',
    description: 'accept that the last turn removed tests',
    idleOnly: true,
    run: async (chat) => chat.print({ kind: 'status', verification: await chat.session.waiveTestRemoval() }),
  },
  { name: 'files', description: 'open or close the panel of changed files', run: (chat) => chat.changes.toggle() },
  ...EDITOR_COMMANDS,
  ...SESSION_COMMANDS,
  {
    name: 'worktree',
    argument: '[name|list|apply|leave|remove]',
    description: 'go on in a git worktree, or bring one back',
    idleOnly: true,
    run: async (chat, argument) => (await import('./worktree.ts')).worktree(chat, argument),
  },
  {
    name: 'attempts',
    argument: '<n> <prompt>',
    description: 'try a prompt several times at once, and pick one',
    idleOnly: true,
    run: async (chat, argument) => (await import('./attempts.ts')).attempts(chat, argument),
  },
  {
    name: 'background',
    argument: '[prompt]',
    description: 'quit, and let the turn go on without the terminal',
    run: async (chat, argument) => (await import('./background.ts')).background(chat, argument),
  },
  ...KNOWLEDGE_COMMANDS,
  {
    name: 'compact',
    argument: '[focus]',
    description: 'replace the history by a summary',
    idleOnly: true,
    run: (chat, focus) =>
      chat.work(async () => {
        if (!(await chat.session.compact(focus))) chat.note('There is nothing to compact.');
      }),
  },
  {
    name: 'copy',
    description: 'copy the last reply, or code from it',
    run: async (chat) => (await import('./copy.ts')).copy(chat),
  },
  {
    name: 'btw',
    argument: '<question>',
    description: 'ask on the side, and leave the conversation alone',
    run: async (chat, question) => (await import('./aside.ts')).askAside(chat, question),
  },
  {
    name: 'usage',
    description: "show tokens and cost over this folder's sessions",
    run: async (chat) => (await import('./usage.ts')).showUsage(chat),
  },
  {
    name: 'ps',
    description: 'show or stop background commands',
    run: async (chat) => (await import('./processes.ts')).manageProcesses(chat),
  },
  { name: 'tasks', description: 'watch, stop or background subagents', run: manageTasks },
  ...GOAL_COMMANDS,
  {
    name: 'flow',
    argument: '[what|run|review|clone]',
    description: 'draft, list and run scripts that direct subagents',
    idleOnly: true,
    run: async (chat, argument) => (await import('./flow.ts')).flow(chat, argument),
  },
  ...ASSET_COMMANDS,
  {
    name: 'review',
    argument: '[base]',
    description: 'find faults in the uncommitted change, or in all since a branch',
    idleOnly: true,
    // Many teams have a /review of their own.
    isFallback: true,
    run: async (chat, base) => (await import('./review.ts')).reviewChange(chat, base),
  },
  {
    name: 'research',
    argument: '[query]',
    description: 'open a report, or start one as ? does',
    run: async (chat, query) =>
      query ? chat.turns.add(draftOf(`? ${query}`), 'queue') : (await import('./research.ts')).chooseReport(chat),
  },
  {
    name: 'mcp',
    argument: '[verb name]',
    description: 'show, reconnect, draft, clone or review MCP servers',
    run: async (chat, argument) => (await import('./mcp.ts')).manageMcp(chat, argument),
  },
  {
    name: 'use',
    argument: '[status|repair]',
    description: 'show the state of the browser, Office and OCR',
    run: async (chat, argument) => (await import('./use.ts')).showUse(chat, argument),
  },
  {
    name: 'login',
    argument: '[token]',
    description: 'sign in to A3S OS, for its models',
    run: async (chat, token) => (await import('./login.ts')).login(chat, token),
  },
  { name: 'logout', description: 'sign out of A3S OS', run: async (chat) => (await import('./login.ts')).logout(chat) },
  { name: 'queue', description: 'edit, reorder or remove queued prompts', run: manageQueue },
  { name: 'plan', description: 'only read, and end in a plan to approve', run: (chat) => chat.setMode('plan') },
  { name: 'accept', description: 'ask only at the edge of the sandbox', run: (chat) => chat.setMode('accept') },
  { name: 'auto', description: 'work without asking, inside the sandbox', run: (chat) => chat.setMode('auto') },
  { name: 'permissions', description: 'show rules, and remove grants', run: permissions },
  {
    name: 'init',
    description: 'have the model write AGENTS.md',
    idleOnly: true,
    run: (chat, instructions) => chat.turns.add(draftOf(`${INIT_PROMPT}\n${instructions}`.trim()), 'queue'),
  },
  { name: 'theme', argument: '[name]', description: 'set the colours of code', run: theme },
  {
    name: 'update',
    argument: '[check|rollback]',
    description: 'install the latest a3s, and go on in it',
    idleOnly: true,
    run: async (chat, argument) => (await import('./update.ts')).update(chat, argument),
  },
  { name: 'exit', description: 'quit, and print how to resume', run: (chat) => chat.quit() },
];
