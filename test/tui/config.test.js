import { describe, expect, test } from 'vitest';
import { held, open, write } from '../support/chat.js';
import { family, task } from '../support/subagents.js';
import { ctrl, KEYS } from '../support/terminal.js';
import { until } from '../support/world.js';

const DENY = 'permissions { deny = ["write"] }';

async function append(terminal, line, command = '/config') {
  await terminal.enter(command);
  await terminal.sees('NORMAL');
  terminal.type(`Go${line}${ctrl('s')}`);
}

async function close(terminal) {
  terminal.type(KEYS.escape);
  await terminal.sees('NORMAL');
  terminal.type(':q\r');
  await terminal.sees('% context');
}

describe('/config', () => {
  test('a mistake is pointed at and not saved; the corrected file applies at once, in the same conversation', async () => {
    const { world, terminal } = await open({ script: ['FIRST', write('a')] }, ['--mode', 'auto']);
    const before = world.read(world.configPath);
    await terminal.enter('one');
    await terminal.sees('FIRST');
    await terminal.idle();
    await append(terminal, 'permisions {}');
    await terminal.sees(/Not saved\. Line 8: unknown key permisions/);
    expect(world.read(world.configPath)).toBe(before);
    terminal.type(`${ctrl('k')}${DENY}${ctrl('s')}`);
    await terminal.sees('It is in force.');
    await close(terminal);
    await terminal.enter('two');
    await terminal.sees('Done.');
    expect([world.exists('a'), world.sessionFiles().length]).toEqual([false, 1]);
    expect(world.model.requests[1].raw).toContain('FIRST');
  });

  test('saved during a turn, even through /ide, it applies before the next queued prompt', async () => {
    const gate = held('FIRST');
    const { world, terminal } = await open({ script: [gate.reply] });
    await terminal.enter('one');
    await until(() => world.model.requests.length === 1);
    await terminal.enter('two');
    await append(terminal, 'default_model = "test/other"', '/ide ~/.a3s/config.acl');
    await terminal.sees('It applies when this turn ends.');
    await close(terminal);
    gate.release();
    await terminal.sees(/FIRST.*The new config is in force.*Done\./s);
    expect(world.model.requests.map(({ body }) => body.model)).toEqual(['m', 'other']);
  });

  test('a background task is let finish first', async () => {
    const gate = held('REPORT');
    const script = family([{ calls: [task('explore', 'job', { background: true })] }, 'Started.'], {
      job: [gate.reply],
    });
    const { terminal } = await open({ script });
    await terminal.enter('go');
    await terminal.sees('Started.');
    await terminal.idle();
    await append(terminal, DENY);
    await terminal.sees('when the subagents have ended');
    await close(terminal);
    gate.release();
    await terminal.sees(/"job" is done.*The new config is in force/s);
  });

  test('a file that is valid but cannot run says so, and the session goes on as it was', async () => {
    const { terminal } = await open();
    await append(terminal, 'default_model = "nobody/m"');
    await terminal.sees('It is not applied: There is no provider');
    await close(terminal);
    await terminal.enter('go');
    await terminal.sees(/Done\..*test\/m · high effort/s);
  });
});
