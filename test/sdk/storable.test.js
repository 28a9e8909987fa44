import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemorySessionStore, readSession } from '../../src/runtime/index.ts';
import { fromStored, toStored } from '../../src/runtime/protocol/storable.ts';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const isPlain = (value) =>
  typeof value === 'string'
    ? value.isWellFormed() && !value.includes('\0')
    : Object.entries(value ?? {}).every(([key, each]) => isPlain(key) && isPlain(each));

test('any text is stored without a NUL or a lone surrogate, and reads back the same', () => {
  const text = fc.string({ unit: fc.constantFrom('\0', '\\', 'u0000', 'ud800', '\ud83d', '\ude00', '"', '\n', 'é') });
  fc.assert(
    fc.property(text, text, (key, value) => {
      const entry = { type: 'note', nested: [{ [key]: value }] };
      const stored = toStored(entry);
      expect([isPlain(stored), stored === entry, fromStored(stored)]).toEqual([true, isPlain(entry), entry]);
    }),
  );
});

test("a store never gets one from a prompt, a call, a tool's output or a fork, and a resumed history has them all", async () => {
  const sessionStore = new MemorySessionStore();
  const odd = 'a\0b\ud800c';
  const world = await createWorld({ script: [{ calls: [call('echo', { [odd]: odd })] }, 'Do\0ne.'] });
  const tools = [{ name: 'echo', description: 'Echo', readOnly: true, execute: () => odd }];
  const session = await world.session({ sessionStore, tools });
  await session.send(odd);
  const history = session.history();
  await session.close();
  const fork = await (await world.agent()).forkSession(session.id, { sessionStore });
  expect(fork.history()).toEqual(history);
  for (const sessionId of [session.id, fork.id]) {
    const key = { projectKey: '', sessionId };
    expect(isPlain(await sessionStore.load(key))).toBe(true);
    expect(isPlain((await readSession(sessionStore, key)).entries)).toBe(false);
  }
});
