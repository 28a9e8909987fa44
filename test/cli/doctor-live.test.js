import { inflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { call, failure } from '../support/model.js';
import { createWorld, KEY } from '../support/world.js';

const COLOURS = { ff0000: 'Red', '00a000': 'Green', '0000ff': 'Blue', ffff00: 'Yellow' };
const locker = { calls: [call('open_locker', { number: 197 })] };

function colourIn({ body }) {
  const png = Buffer.from(body.messages[0].content[0].source.data, 'base64');
  return COLOURS[inflateSync(png.subarray(png.indexOf('IDAT') + 4)).toString('hex', 1, 4)];
}

async function statuses(world) {
  const { code, stdout } = await world.run(['doctor', '--live', '--json']);
  return [code, ...JSON.parse(stdout).data.checks.map(({ status }) => status)];
}

test('a model that does it all gets a table of four passes, and the cost', async () => {
  const thinking = [{ type: 'thinking', thinking: 'Sum.', signature: 'SIGNED' }];
  const script = [{ ...locker, thinking }, ({ results }) => ({ text: results[0], usage: { cached: 4000 } }), colourIn];
  const world = await createWorld({ api: 'messages', script, modelConfig: 'cost = { input = 3, output = 15 }' });
  const { code, stdout } = await world.run(['doctor', '--live']);
  expect(stdout.match(/^\| [a-z ]+\| ok /gm), stdout).toHaveLength(4);
  expect(stdout).toMatch(/3 requests answered, \d+ tokens, \$0\.0\d+/);
  expect(world.model.requests[1].raw).toContain('SIGNED');
  expect(code).toBe(0);
});

test('a model that ignores the result and the image fails those', async () => {
  const world = await createWorld({ script: [locker, 'It is 1.', 'Again.', 'Purple'] });
  expect(await statuses(world)).toEqual([1, 'failed', 'skipped', 'warning', 'failed']);
});

test('a text-only model is sent no image', async () => {
  const world = await createWorld({ script: [locker, ({ results }) => results[0]], modelConfig: 'attachment = false' });
  expect(await statuses(world)).toEqual([0, 'ok', 'skipped', 'warning', 'skipped']);
});

test('a wrong key is tried once, and is not in the table', async () => {
  const world = await createWorld({ script: () => failure(401, `Bad key ${KEY}`) });
  expect(await world.run(['doctor', '--live'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Bad key [model key hidden'),
  });
  expect(world.model.requests).toHaveLength(1);
});
