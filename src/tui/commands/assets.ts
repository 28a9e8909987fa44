import type { Chat } from '../chat.ts';
import { draftOf } from '../prompt/draft.ts';
import type { SlashCommand } from './registry.ts';

const verbs = () => import('./asset-verbs.ts');

export const ASSET_COMMANDS: SlashCommand[] = [
  ...(['skill', 'agent', 'okf'] as const).map(
    (kind): SlashCommand => ({
      name: kind,
      argument: '[description]',
      description: `pick, draft, clone or review ${kind === 'okf' ? 'knowledge packages' : `${kind}s`}`,
      idleOnly: true,
      run: async (chat, argument) => (await verbs()).manageAssets(chat, kind, argument),
    }),
  ),
  { name: 'plugin', description: 'turn skills on or off', run: async (chat) => (await verbs()).toggleSkills(chat) },
  {
    name: 'reload',
    description: 'read skills, commands, agents and MCP files again',
    idleOnly: true,
    run: async (chat) => (await verbs()).reload(chat),
  },
];

/** Puts skills and commands in the menu. They are sent as typed, and the runtime expands them. */
export async function offerSkills(chat: Chat): Promise<void> {
  const skills = await (await chat.session.extension('assets')).commands();
  const commands = skills.map(
    ({ name, description, argument: hint }): SlashCommand => ({
      name,
      description,
      argument: hint?.replace(/[\s\p{Cc}]+/gu, ' '),
      run: (_, argument) => chat.turns.add(draftOf(`/${name} ${argument}`.trim()), 'queue'),
    }),
  );
  chat.commands.offer('skills', commands);
}
