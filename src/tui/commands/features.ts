import type { Features } from '../chat.ts';
import { offerSkills } from './assets.ts';
import { COMMANDS } from './registry.ts';

export const FEATURES: Features = {
  commands: COMMANDS,
  research: async (chat, query) => (await import('./research.ts')).runResearch(chat, query),
  onOpen: [
    async (chat) => (await import('./processes.ts')).followProcesses(chat),
    offerSkills,
    async (chat) => {
      const { statusLine } = chat.config.settings;
      if (statusLine) (await import('./status-command.ts')).attachStatusCommand(chat, statusLine);
    },
    async (chat) => void (chat.session.isSaved && (await (await import('./goal.ts')).offerToResume(chat))),
    async (chat) => (await import('./mcp.ts')).attachMcp(chat),
  ],
};
