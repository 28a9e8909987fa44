import { expect, test } from 'vitest';
import { CommandRegistry, parseCommand } from '../../src/runtime/protocol/commands.ts';

test.each([
  [' /Review a\nb ', { name: 'review', argument: 'a\nb' }],
  ['/undo', { name: 'undo', argument: '' }],
  ['see /undo', undefined],
])('%j as a slash command', (text, parts) => expect(parseCommand(text)).toEqual(parts));

test("a registry's own command hides an offered one, in any case, until it is deleted", () => {
  const own = { name: 'undo', description: 'own' };
  const skill = { name: 'Undo', description: 'skill' };
  const commands = new CommandRegistry([own]);
  commands.offer('skills', [skill]);
  expect(commands.all).toEqual([own]);
  expect(commands.match('/UNDO all')).toEqual({ command: own, argument: 'all' });
  expect(commands.delete('Undo')).toBe(true);
  expect(commands.match('/undo')).toEqual({ command: skill, argument: '' });
  commands.offer('skills', []);
  expect(commands.match('/undo')).toBeUndefined();
});
