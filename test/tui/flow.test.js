import { setTimeout as sleepFor } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { held, open } from '../support/chat.js';
import { KEYS } from '../support/terminal.js';
import { uniqueSleep, until } from '../support/world.js';

test('/flow drafts, saves and runs, with live progress', async () => {
  const source = `// greet: says hello\nasync function run(ctx) { await ctx.agent('first'); return ctx.agent('second'); }\n`;
  const second = held('hello there');
  const { world, terminal } = await open({ script: [`\`\`\`js\n${source}\`\`\``, 'one', second.reply] });
  await terminal.enter('/flow say hello twice');
  await terminal.sees('Keep this flow?');
  expect(world.model.requests[0].raw).toContain('ctx.pipeline');
  terminal.type(KEYS.enter);
  await terminal.sees('Run with inputs');
  expect(world.read('.a3s/flows/greet.js')).toBe(source);
  terminal.type(KEYS.enter);
  await terminal.sees('1/1 done: general: first');
  await terminal.sees(/general.*second/);
  second.release();
  await terminal.sees('2 steps');
  await terminal.sees('hello there');
});

test('an endless flow leaves the keys alive, and Esc ends it', async () => {
  const { terminal } = await open({ files: { '.a3s/flows/spin.js': 'function run() { for (;;); }' } });
  await terminal.enter('/flow run spin');
  await terminal.sees('Flow spin');
  terminal.type('still here');
  await terminal.sees('still here');
  terminal.type('\x1b');
  await terminal.sees('Interrupted');
});

test('/flow clones and reviews without running anything', async () => {
  const prepare = (world) => {
    world.write('x.js', `// marks\nconst run = (ctx) => ctx.bash('touch ran');`);
    world.initGit();
  };
  const { world, terminal } = await open({ prepare, script: ['It touches a file.'] });
  await terminal.enter(`/flow clone ${world.workspace}`);
  await terminal.sees('Cloned into');
  await terminal.idle();
  await terminal.enter('/flow review work/x');
  await terminal.sees('It touches a file.');
  expect([world.model.requests[0].raw.includes('touch ran'), world.exists('ran')]).toEqual([true, false]);
});

test('a flow asks before a change, and again about a step that Esc cut off', async () => {
  const sleep = uniqueSleep();
  const files = {
    '.a3s/flows/部署.js': `async function run(ctx) { await ctx.bash('touch a; ${sleep.command}'); return '完成了'; }`,
  };
  const { terminal } = await open({ files }, ['code'], { cols: 40 });
  await terminal.enter('/flow run 部署');
  await terminal.sees('? Run');
  // An approval takes no keys just after it opens.
  await sleepFor(1000);
  terminal.type(KEYS.enter);
  await until(sleep.isRunning);
  terminal.type('\x1b');
  await terminal.sees('Flow 部署\n  Interrupted');
  await terminal.idle();
  await terminal.enter('/flow run 部署');
  await terminal.sees('Take them as done');
  terminal.type('3');
  await terminal.sees('完成了');
  expect(sleep.isRunning()).toBe(false);
});
