import type { SlashCommand } from '../../slash-command.ts';

export const KNOWLEDGE_COMMANDS: SlashCommand[] = [
  {
    name: 'memory',
    argument: '[add <text>]',
    description: 'browse, share or forget memories',
    run: async (chat, argument) => (await import('./memory.tsx')).memory(chat, argument),
  },
  {
    name: 'sleep',
    argument: '[focus]',
    description: "distil today's sessions into memories",
    idleOnly: true,
    run: async (chat, focus) => (await import('./sleep.ts')).sleep(chat, focus),
  },
  {
    name: 'kb',
    argument: '[action]',
    description: 'add, import, search or edit notes',
    idleOnly: true,
    run: async (chat, argument) => (await import('./kb.ts')).kb(chat, argument),
  },
  {
    name: 'ctx',
    argument: '<query>',
    description: 'search past sessions, and attach a hit',
    run: async (chat, argument) => (await import('./ctx.ts')).ctx(chat, argument),
  },
];
