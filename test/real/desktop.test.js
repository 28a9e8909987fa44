import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { open, write } from '../support/chat.js';
import { png } from '../support/images.js';
import { describeWith } from '../support/programs.js';
import { ctrl } from '../support/terminal.js';
import { A3S, createWorld } from '../support/world.js';

describeWith('tmux', 'in tmux', (tmux) => {
  test('the pager, /copy, the title and a narrowed pane leave one tidy transcript', async () => {
    const lines = Array.from({ length: 60 }, (_, n) => `第 ${n} 行`);
    const world = await createWorld({ script: [write('a'), lines.join('\n')] });
    const server = ['-S', world.path('../tmux'), '-f', '/dev/null'];
    const ask = (...args) => execFileSync(tmux, [...server, ...args], { env: world.env, encoding: 'utf8' });
    const pane = () => ask('capture-pane', '-pJ', '-S', '-');
    const shows = (wanted) => expect.poll(pane, { timeout: 15_000 }).toMatch(wanted);
    world.env.PATH = dirname(tmux) + delimiter + world.env.PATH;
    const terminal = world.terminal([], { command: [tmux, ...server, 'new', process.execPath, A3S], cols: 100 });
    onTestFinished(() => void spawnSync(tmux, [...server, 'kill-server']));

    await terminal.enter('go');
    await shows('Make this change?');
    expect(ask('display', '-p', '#{pane_title}')).toBe('? a3s · work · go\n');
    terminal.type('y');
    await shows(/第 59 行.*unverified/s);
    terminal.type(ctrl('t'));
    await shows('Transcript');
    terminal.type('q');
    // Text that comes in one read with the `q` is the pager's.
    await expect.poll(() => ask('display', '-p', '#{alternate_on}'), { timeout: 15_000 }).toBe('0\n');
    await terminal.enter('/copy');
    await shows('Copied 60 lines.');
    expect(ask('show-buffer')).toBe(lines.join('\n'));

    terminal.type('a long draft '.repeat(7));
    await shows(/(a long draft ?){7}/);
    terminal.resize(40, 24);
    await shows(/› a long draft.*\n {2}\w/);
    expect(pane().match(/第 \d+ 行/g)).toEqual(lines);
    expect(pane().match(/› a long|% context/g)).toEqual(['› a long', '% context']);
    terminal.type(ctrl('c') + ctrl('c'));
    await terminal.exited;
  });
});

describeWith('xvfb', 'on an X display', (xvfb) =>
  describeWith('xclip', 'with xclip', (xclip) => {
    test('Ctrl+V attaches the image on the clipboard, and /copy fills it', async () => {
      const server = spawn(xvfb, ['-displayfd', '1', '-nolisten', 'tcp', '-noreset'], {
        stdio: ['ignore', 'pipe', 'ignore'],
      });
      onTestFinished(() => server.kill());
      const [number] = await once(server.stdout, 'data');
      const env = { DISPLAY: `:${number}`.trim(), PATH: dirname(xclip) + delimiter + process.env.PATH };
      const clipboard = (args, options) =>
        execFileSync(xclip, ['-selection', 'clipboard', ...args], { env, ...options });
      clipboard(['-target', 'image/png'], { input: png(3, 2), stdio: ['pipe', 'ignore', 'ignore'] });

      const { world, terminal } = await open({ env, script: ['黑色的'] });
      terminal.type(`${ctrl('v')}what?\r`);
      await terminal.sees('黑色的');
      expect(world.model.requests[0].raw).toContain(png(3, 2).toString('base64'));
      await terminal.enter('/copy');
      await terminal.sees('Copied 3 characters.');
      expect(clipboard(['-out']).toString()).toBe('黑色的');
      terminal.type(ctrl('v'));
      await terminal.sees(/holds no image|is not a PNG/);
    });
  }),
);
