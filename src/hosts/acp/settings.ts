import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import { EFFORTS, MODES, type Mode, type Session } from '../../runtime/index.ts';

/** What an editor's pickers show. */

const MODE_DESCRIPTIONS: Record<Mode, string> = {
  default: 'Asks before it changes anything',
  plan: 'Only reads',
  accept: 'Asks only for what leaves the workspace or the sandbox',
  auto: 'Never asks, and refuses what leaves the workspace or the sandbox',
};

const titled = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

export function modesOf({ settings }: Session): SessionModeState {
  const availableModes = MODES.map((id) => ({ id, name: titled(id), description: MODE_DESCRIPTIONS[id] }));
  return { currentModeId: settings.mode, availableModes };
}

export function configOptionsOf(session: Session, models: string[]): SessionConfigOption[] {
  const { settings } = session;
  const picker = (id: 'mode' | 'model' | 'effort', category: string, options: { value: string; name: string }[]) =>
    ({ type: 'select', id, name: titled(id), category, currentValue: settings[id], options }) as const;
  const modes = modesOf(session).availableModes.map(({ id, ...words }) => ({ value: id, ...words }));
  const named = [...new Set([...models, settings.model])].map((value) => ({ value, name: value }));
  const efforts = EFFORTS.map((value) => ({ value, name: titled(value) }));
  return [picker('mode', 'mode', modes), picker('model', 'model', named), picker('effort', 'thought_level', efforts)];
}
