import { appendFileSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../support/chat.js';
import { call } from '../support/model.js';
import { KEYS } from '../support/terminal.js';

const saved = (world) => readdirSync(join(world.home, '.a3s/memory/items'));

test('a memory is saved, recalled, traced and forgotten in the open', async () => {
  const { world, terminal } = await open({ script: [{ calls: [call('remember', { fact: '部署用 make ship' })] }] });
  await terminal.enter('remember how to ship');
  await terminal.sees('Remember 部署用 make ship');
  await terminal.idle();
  await terminal.enter('/clear');
  await terminal.sees('New session');
  await terminal.enter('怎么部署');
  await terminal.sees('Recalled: 部署用 make ship');
  await terminal.idle();
  await terminal.enter('/memory');
  await terminal.sees('1 long · 0 mid · 0 short');
  terminal.type('c');
  await terminal.sees('User: remember how to ship');
  await terminal.enter('/memory');
  await terminal.sees('this project');
  terminal.type('s');
  await terminal.sees('all projects');
  terminal.type('fn');
  terminal.type('f');
  await terminal.sees('Forget this for good?');
  expect(saved(world)).toHaveLength(1);
  terminal.type('y');
  await terminal.sees('Forgotten.');
  expect(saved(world)).toEqual([]);
});

test('/ctx finds, attaches and saves a past exchange, and loses a deleted session', async () => {
  const { world, terminal } = await open({
    script: [`The 缓存 bug was a stale lock. ${'More. '.repeat(2000)}`, 'other'],
    prepare: async (world) => {
      await world.exec('why is the cache slow? password=swordfish');
      [world.first] = world.sessionFiles();
      await world.exec('unrelated');
      appendFileSync(
        world.sessionFiles().find((path) => path !== world.first),
        'torn\n{"type":"x"}\n',
      );
    },
  });
  await terminal.enter('/ctx cache slow');
  await terminal.sees('User: why is the cache slow? password=[secret removed]');
  await terminal.sees(/line \d+ is\sdamaged/);
  await terminal.enter('/ctx 缓存');
  await terminal.sees('Assistant: The 缓存 bug');
  await terminal.enter('/ctx save 1');
  await terminal.sees('Remembered hit 1');
  await terminal.enter('/ctx 1');
  await terminal.sees('goes with the next prompt');
  await terminal.enter('go on');
  await terminal.sees('Done.');
  const { raw } = world.model.requests.at(-1);
  expect(raw).toContain('> Assistant: The 缓存 bug');
  expect(raw).not.toContain('swordfish');

  expect((await world.run(['code', 'session', 'delete', basename(world.first, '.jsonl'), '--yes'])).code).toBe(0);
  await terminal.enter('/ctx 缓存');
  await terminal.sees('No other session here matches 缓存');
});

test('/sleep asks, makes one call, and keeps no secret', async () => {
  const memories = [
    { kind: 'preference', content: 'The user wants tabs' },
    { kind: 'knowledge', content: 'password=swordfish' },
  ];
  const { world, terminal } = await open({
    script: ['ok', 'Sorry, no.', `\`\`\`json\n${JSON.stringify({ memories })}\n\`\`\``],
    prepare: (world) => world.exec('use tabs; DB_PASSWORD=swordfish'),
  });
  await terminal.enter('/sleep');
  await terminal.sees("Distil today's 1 session");
  expect(world.model.requests).toHaveLength(1);
  terminal.type(KEYS.enter);
  await terminal.sees('did not answer with a list');
  await terminal.enter('/sleep style');
  await terminal.sees("Distil today's 1 session");
  terminal.type(KEYS.enter);
  await terminal.sees('• The user wants tabs (preference)');
  await terminal.sees('One was dropped');
  expect(world.model.requests[2].raw).toMatch(/use tabs.*Focus on: style/);
  expect(world.model.requests[2].raw).not.toContain('swordfish');
  expect(saved(world)).toHaveLength(1);
});

test('/kb previews an import, searches, and opens the vault', async () => {
  const { world, terminal } = await open({ files: { 'my docs/a.md': 'ledger \x1b[2J rules', 'my docs/.env': 'A=b' } });
  await terminal.enter('/kb import "my docs"');
  await terminal.sees('Copy 1 file');
  expect(terminal.text()).toContain('- my docs/.env: it holds secrets');
  expect(world.exists('.a3s/kb')).toBe(false);
  terminal.type(KEYS.enter);
  await terminal.sees('Imported 1 file.');
  await terminal.enter('/kb add 退款需要审批');
  await terminal.sees('Saved .a3s/kb/sources/退款需要审批-');
  await terminal.enter('/kb search ledger');
  await terminal.sees('ledger \\u{1b}[2J rules');
  await terminal.enter('/kb');
  await terminal.sees('2 sources, 0 wiki pages');
  await terminal.enter('go');
  await terminal.sees('Done.');
  await terminal.idle();
  expect(world.model.requests[0].raw).toContain('search_knowledge');
  await terminal.enter('/kb vault');
  await terminal.until(() => terminal.screen.buffer.active.type === 'alternate');
  await terminal.sees('wiki');
});
