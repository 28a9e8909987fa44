import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import xterm from '@xterm/headless';

export const KEYS = {
  enter: '\r',
  escape: '\x1b',
  up: '\x1b[A',
  down: '\x1b[B',
  left: '\x1b[D',
  shiftTab: '\x1b[Z',
  backspace: '\x7f',
};
export const ctrl = (letter) => String.fromCharCode(letter.charCodeAt(0) - 96);

/** Runs a program in a real pseudo-terminal, drawn by a real terminal emulator. */
export function openTerminal(
  [command, ...args],
  { cwd, env, cols = 80, rows = 24, colours = 'truecolor', background = '1b1b/1d1d/2323' },
) {
  const screen = new xterm.Terminal({ cols, rows, scrollback: 20_000, allowProposedApi: true });
  const child = pty.spawn(command, args, {
    cwd,
    cols,
    rows,
    env: { ...env, TERM: 'xterm-256color', COLORTERM: colours },
  });
  let running = true;

  const terminal = {
    screen,
    raw: '',
    pid: child.pid,
    type: (keys) => child.write(keys),
    exited: new Promise((resolve) => {
      child.onExit(({ exitCode }) => {
        running = false;
        screen.write('', () => resolve(exitCode));
      });
    }),
    close() {
      if (running) child.kill('SIGKILL');
      return terminal.exited;
    },
    resize(columns, height) {
      screen.resize(columns, height);
      child.resize(columns, height);
    },
    /** Scrollback and screen as a selection would copy them: rows that the terminal folded are one line. */
    lines() {
      const buffer = screen.buffer.active;
      const lines = [];
      for (let y = 0; y < buffer.length; y++) {
        const row = buffer.getLine(y);
        lines.push((row.isWrapped ? lines.pop() : '') + row.translateToString(true));
      }
      return lines;
    },
    text: () => terminal.lines().join('\n').trimEnd(),
    /** Without the prompt's placeholder, which is dim, or an approval's frame. */
    cursorRow() {
      const { baseY, cursorX, cursorY } = screen.buffer.active;
      const row = screen.buffer.active.getLine(baseY + cursorY);
      const isPlaceholder = cursorX === 2 && row.getCell(0).getChars() === '›' && row.getCell(2).isDim();
      return row
        .translateToString(true, 0, isPlaceholder ? 2 : undefined)
        .replace(/^│ | *│$/g, '')
        .trimEnd();
    },
    async until(condition, timeout = 15_000, interval = 10) {
      for (const deadline = Date.now() + timeout; !condition(); await sleep(interval)) {
        if (Date.now() > deadline) throw new Error(`Never true: ${condition}\n${terminal.text()}`);
      }
    },
    sees: (wanted, timeout) =>
      terminal.until(
        () => (typeof wanted === 'string' ? terminal.text().includes(wanted) : wanted.test(terminal.text())),
        timeout,
      ),
    idle: () =>
      terminal.until(() => /% context[^\n]*$/.test(terminal.text()) && !terminal.text().includes('Esc stops\n')),
    /** Types a line, waits until it is drawn, and presses Enter. */
    async enter(line) {
      await terminal.sees('% context');
      terminal.type(line);
      await terminal.until(() => terminal.cursorRow().endsWith(line.slice(-10)));
      terminal.type(KEYS.enter);
    },
  };
  screen.onData(terminal.type);
  screen.parser.registerOscHandler(11, () => {
    if (background && running) terminal.type(`\x1b]11;rgb:${background}\x1b\\`);
    return true;
  });
  child.onData((data) => {
    terminal.raw += data;
    screen.write(data);
  });
  return terminal;
}
