import type { LoopHook } from '../../agent/extension.ts';
import { headOf } from '../../agent/output/truncate.ts';
import type { RunServices } from '../../agent/services.ts';
import { bytesFor, callsIn, textIn } from '../../protocol/content.ts';
import type { Message } from '../../protocol/messages.ts';

/** The share of the window that skills may take after a summary. */
const SKILLS_SHARE = 0.15;
const MIN_SKILL_BYTES = 500;

export const TOOL_LIMIT = 'Until this turn ends, you can only read and use: ';

export const invocation = (name: string, text: string): string =>
  `The user's next message runs /${name}, which means:\n\n${text}`;

const reminder = (name: string, text: string): string =>
  `Earlier you loaded /${name}. Keep to it where it still applies:\n\n${text}`;

const HEADING = /^(?:The user's next message runs|Earlier you loaded) \/(\S+)[,.] .*:\n\n/;

/** A summary would paraphrase a skill's instructions or lose them, so they are sent again after it, the latest first. */
export function keepSkills({ log, client, run }: Pick<RunServices, 'log' | 'client' | 'run'>): LoopHook {
  let loaded = new Map<string, string>();
  return {
    async beforeSummary() {
      loaded = skillsIn(log.history.messages);
    },
    async afterSummary() {
      const kept = skillsIn(log.history.messages);
      let bytesLeft = Math.floor(bytesFor(client.window * SKILLS_SHARE));
      const reminders = [...loaded].reverse().flatMap(([name, whole]) => {
        if (kept.has(name) || bytesLeft < MIN_SKILL_BYTES) return [];
        const limitsTools = run.restrictions.some(({ source }) => source.toLowerCase().endsWith(` ${name}`));
        const text = limitsTools ? whole : whole.replace(new RegExp(`^${TOOL_LIMIT}.*\n\n`, 'm'), '');
        const shown = headOf(text, bytesLeft);
        bytesLeft -= Buffer.byteLength(shown);
        return reminder(name, shown === text ? text : `${shown}\n[Cut short; load the skill again for the rest.]`);
      });
      for (const text of reminders.reverse()) await log.tellModel(text);
    },
  };
}

/** Each skill's latest text, by name, in the order of loading. */
function skillsIn(messages: Message[]): Map<string, string> {
  const names = new Map<string, unknown>();
  const skills = new Map<string, string>();
  const note = (given: unknown, text: string) => {
    const name = String(given).replace(/^\//, '').toLowerCase();
    skills.delete(name);
    skills.set(name, text);
  };
  for (const message of messages) {
    if (message.role === 'assistant') for (const { id, args } of callsIn(message)) names.set(id, args.skill_name);
    else if (message.role === 'tool') {
      if (message.name.toLowerCase() === 'skill' && !message.error) note(names.get(message.callId), textIn(message));
    } else if (message.origin === 'host') {
      const [heading, name] = HEADING.exec(textIn(message)) ?? [];
      if (heading) note(name, textIn(message).slice(heading.length));
    }
  }
  return skills;
}
