import type { SessionSummary } from '../runtime/index.ts';
import { titleFrom } from '../runtime/protocol/index.ts';

/** How a saved session is named in a list. */

export interface ListedSession extends SessionSummary {
  /** The other agent whose session it is. */
  agent?: string;
}

const UNITS: [name: string, minutes: number][] = [
  ['y', 365 * 24 * 60],
  ['w', 7 * 24 * 60],
  ['d', 24 * 60],
  ['h', 60],
  ['m', 1],
];

export const shortId = (id: string): string => (/^[\da-f]{8}-/.test(id) ? id.slice(0, 8) : id);

export const titleOf = ({ title, prompt, agent }: ListedSession): string =>
  `${agent ? `[${agent}] ` : ''}${title || titleFrom(prompt) || '(no prompt)'}`;

export function ageOf(time: number): string {
  const minutes = (Date.now() - time) / 60_000;
  const [name, size] = UNITS.find(([, each]) => minutes >= each) ?? [];
  return size ? `${Math.floor(minutes / size)}${name}` : 'now';
}

/** Age, turns and id, in columns that stay put while the turns are being counted. */
export function factsOf({ sessionId, mtime, turns }: SessionSummary): string {
  const count = `${`${turns ?? '…'}`.padStart(2)} ${turns === 1 ? 'turn ' : 'turns'}`;
  return `${ageOf(mtime).padStart(3)} ${count}  ${shortId(sessionId)}`;
}

/** A path without its folders, for where they do not fit. */
export const lastName = (path: string): string => path.replace(/^.+([\\/])(?=.)/, '…$1');
