import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deferred } from '../../src/runtime/base/async/deferred.ts';
import { listOf, startListing } from '../support/listing.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { createWorld, KEY } from '../support/world.js';

test('/model opens before any server answers, fills in, names a failure, and is remembered', async () => {
  const gate = deferred();
  const slow = await startListing(() => gate.promise);
  const down = await startListing(() => ({ status: 500, body: { error: { message: `no \x1b[2J${KEY}` } } }));
  const local = await startListing(() => listOf('通义:7b', 'text-embedding'));
  const world = await createWorld({
    config: `providers "slow" { base_url = "${slow}" } providers "down" { base_url = "${down}" }`,
    env: { A3S_LOCAL_SERVERS: `ollama=${local}/v1` },
  });
  const terminal = world.terminal();
  await terminal.enter('/model');
  await terminal.sees(/› test\/m ✓.*ollama\/通义:7b.*down: HTTP 500: no.*Asking the servers/s);
  gate.resolve(listOf('a', 'b'));
  await terminal.sees(/› test\/m ✓.*slow\/b.*For any other/s);
  for (const text of [KEY, '\x1b[2J', 'embedding']) expect(terminal.raw).not.toContain(text);
  terminal.type(KEYS.left);
  await terminal.sees('› slow/a');
  terminal.type('通义');
  await terminal.sees('› ollama/');
  terminal.type(KEYS.enter);
  await terminal.sees('The model is now ollama/通义:7b.');
  await world.terminal().sees('ollama/通义:7b · high effort');
});

test('/effort explains each level, and two instances keep each their own setting', async () => {
  const world = await createWorld({ script: () => '```js\nconst a = 1;\n```' });
  const [one, two] = [world.terminal(), world.terminal()];
  await one.enter('/effort');
  await one.sees(/low +quick, small.*› 3\. high ✓.*16,384 thinking tokens/s);
  await two.sees('% context');
  one.type('1');
  await two.enter('/model test/other');
  await Promise.all([one.sees('test/m · low effort'), two.sees('test/other · high effort')]);
  await two.enter('/theme dracula');
  await two.sees('with dracula');
  expect(world.read(join(world.home, '.a3s/tui/effort'))).toBe('low\n');

  const next = world.terminal();
  await next.sees('test/other · low effort');
  await next.enter('go');
  const draculaPink = '\x1b[38;2;255;121;198mconst';
  await next.until(() => next.raw.includes(draculaPink));
});

test('a switch that fails leaves the session and the remembered choice as they were', async () => {
  const world = await createWorld();
  const terminal = world.terminal();
  await terminal.enter('go');
  await terminal.sees('Done.');
  await terminal.idle();
  await terminal.enter('/model nobody/x');
  await terminal.sees('There is no provider "nobody"');
  terminal.type(ctrl('u'));
  await terminal.enter('/effort huge');
  await terminal.sees('max, ultracode, not "huge"');
  const [log] = world.sessionFiles();
  renameSync(log, `${log}.moved`);
  mkdirSync(log);
  terminal.type(ctrl('u'));
  await terminal.enter('/model test/other');
  await terminal.sees(/could not be saved.*test\/m · high effort[^\n]*$/s);
  expect(world.exists(join(world.home, '.a3s/tui'))).toBe(false);
});
