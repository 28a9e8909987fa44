// What a3s would do on macOS and Windows. The choices are pure functions; the ways of starting commands really run, here.
import { lstatSync, symlinkSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { underThisName } from '../../src/runtime/base/fs/paths.ts';
import {
  folded,
  fromBashPath,
  isForeignShare,
  slashed,
  spellings,
  variablesOf,
} from '../../src/runtime/base/platform.ts';
import { bashPlaces } from '../../src/runtime/base/process/bash.ts';
import { ownGroup, taskkillCommand } from '../../src/runtime/base/process/kill-tree.ts';
import { browserCommand } from '../../src/runtime/base/process/open-url.ts';
import { placesOf } from '../../src/runtime/base/process/programs.ts';
import { commandWithParent } from '../../src/runtime/base/process/spawn.ts';
import { Secrets } from '../../src/runtime/config/secrets.ts';
import { Boundary } from '../../src/runtime/permissions/boundary/boundary.ts';
import { Rule } from '../../src/runtime/permissions/rules/rule.ts';
import { findCause } from '../../src/runtime/sandbox/hints/explain.ts';
import { MountPlanner } from '../../src/runtime/sandbox/mounts/mount-plan.ts';
import { Shell } from '../../src/runtime/sandbox/shell/shell.ts';
import { configOf } from '../../src/runtime/sdk/config-sections.ts';
import { droppedWords } from '../../src/tui/app/attachments.ts';
import { editorCommand } from '../../src/tui/prompt/external-editor.ts';
import { clipboardTools } from '../../src/tui/screen/clipboard.ts';
import { browserPlaces } from '../../src/use/browser/executable.ts';
import { libreOfficeNames } from '../../src/use/office/libreoffice.ts';
import { createWorld, uniqueSleep, until } from '../support/world.js';

const { raw } = String;
const WINDOWS = {
  Path: raw`C:\Windows\System32;.;"D:\My Tools\Git\cmd";C:\msys64\usr\bin`,
  PROGRAMFILES: raw`C:\Program Files`,
};

test('paths are written one way for rules, and a backslash stays a letter elsewhere', () => {
  expect([slashed(raw`C:\a\b`, 'win32'), slashed(raw`a\b`, 'darwin')]).toEqual(['C:/a/b', raw`a\b`]);
  expect(['/c/work/a', '/d', '/cache/a'].map((path) => fromBashPath(path, 'win32'))).toEqual([
    'C:/work/a',
    'D:/',
    '/cache/a',
  ]);
  expect(fromBashPath('/c/work', 'linux')).toBe('/c/work');
  expect(spellings('/private/tmp/a', 'darwin')).toEqual(['/private/tmp/a', '/tmp/a']);
  expect(spellings('/private/tmp/a', 'linux')).toEqual(['/private/tmp/a']);
  expect(variablesOf({ Path: 'x' }, 'win32')).toEqual([['PATH', 'x']]);
  expect(droppedWords(raw`"C:\My Pictures\a.png" D:\b.png`, 'win32')).toEqual(['C:/My Pictures/a.png', 'D:/b.png']);
  expect(droppedWords(raw`/My\ Pictures/a.png`, 'darwin')).toEqual(['/My Pictures/a.png']);
});

test('names that a disk takes for one are guarded as one', () => {
  for (const name of ['.MCP.json', '.mcp.json. ', '.mcp.json::$DATA'])
    expect(folded(`C:\\w\\${name}`, 'win32')).toBe(raw`c:\w\.mcp.json`);
  expect(folded('/w/.MCP.jſon/cafe\u0301', 'darwin')).toBe('/w/.mcp.json/café');
  expect(folded('/w/.MCP.json', 'linux')).toBe('/w/.MCP.json');
  expect(['darwin', 'linux'].map((each) => new Rule('edit(secrets/**)', each).matchesPath('Secrets/a'))).toEqual([
    true,
    false,
  ]);
});

test('a Windows rule may have a drive and backslashes', () => {
  const matches = (pattern, path) => new Rule(`read(${pattern})`, 'win32').matchesPath(path);
  expect(new Rule(raw`read(C:\data)`, 'win32').isAbsolute).toBe(true);
  expect(matches(raw`c:\data\**`, 'C:/data/a/b')).toBe(true);
  expect(matches(raw`src\keys/*.txt`, 'src/keys/a.txt')).toBe(true);
  expect(matches(raw`C:/w/\(app\)/a.js`, 'C:/w/(app)/a.js')).toBe(true);
  expect(matches(raw`C:\data`, 'D:/data/a')).toBe(false);
});

test('only the workspace’s own network share is looked at', () => {
  const paths = [raw`\\NAS\team\b`, raw`\\nas\other\b`, '//elsewhere/x', raw`C:\a`];
  expect(paths.map((path) => isForeignShare(path, raw`\\nas\team\a`, 'win32'))).toEqual([false, true, true, false]);
});

test('where case is folded, a file is there only under its own name', async () => {
  const { path } = await createWorld({ files: { 'A.txt': '' } });
  symlinkSync('A.txt', path('Link'));
  // A link stands in for the disk's second way to the same file.
  symlinkSync('A.txt', path('a.txt'));
  const [file, link] = [lstatSync(path('A.txt')), lstatSync(path('Link'))];
  expect(underThisName(path('A.txt'), file, 'darwin')).toBe(file);
  expect(underThisName(path('a.txt'), file, 'darwin')).toBeUndefined();
  expect(underThisName(path('Link'), link, 'win32')).toBe(link);
  expect(underThisName(path('link'), link, 'win32')).toBeUndefined();
});

test('on Windows the shell is Git’s bash, never WSL’s, and nothing is run from the workspace', () => {
  expect(bashPlaces(WINDOWS, 'win32')).toEqual([
    raw`D:\My Tools\Git\bin\bash.exe`,
    raw`C:\Program Files\Git\bin\bash.exe`,
    raw`D:\My Tools\Git\cmd\bash.exe`,
    raw`C:\msys64\usr\bin\bash.exe`,
  ]);
  expect(bashPlaces({ PATH: '/opt/homebrew/bin:.:/bin' }, 'darwin')).toEqual(['/opt/homebrew/bin/bash', '/bin/bash']);
  expect(placesOf('npx', { PATH: raw`C:\n;rel` }, 'win32')).toEqual(
    ['exe', 'com', 'cmd', 'bat'].map((each) => `C:\\n\\npx.${each}`),
  );
  expect(commandWithParent(['npx', 'a'], () => raw`C:\n\npx.cmd`, 'win32')).toEqual([raw`C:\n\npx.cmd`, ['a']]);
  expect(() => commandWithParent(['npx'], () => {}, 'win32')).toThrow('npx is not on PATH');
  expect([ownGroup('win32').detached, ownGroup('darwin').detached]).toEqual([false, true]);
  expect(taskkillCommand(7, { SYSTEMROOT: raw`D:\Win` })).toEqual([
    raw`D:\Win\System32\taskkill.exe`,
    ['/PID', '7', '/T', '/F'],
  ]);
});

test('each system has its browser, clipboard, editor and Office', () => {
  const url = 'https://example.invalid/?a=1&b=2';
  expect(browserCommand(url, {}, 'darwin')).toEqual(['open', url]);
  expect(browserCommand(url, {}, 'win32')).toEqual(['rundll32.exe', 'url.dll,FileProtocolHandler', url]);
  expect(browserCommand(url, { WSL_DISTRO_NAME: 'Debian' }, 'linux')[0]).toBe('rundll32.exe');
  expect(browserCommand(url, { DISPLAY: ':0' }, 'linux')).toEqual(['xdg-open', url]);
  for (const each of ['linux', 'darwin', 'win32'])
    expect(browserCommand(url, { SSH_CONNECTION: 'x' }, each)).toEqual([]);

  const copiers = (platform) => clipboardTools({}, platform).map(({ copy }) => copy.join(' '));
  expect(['darwin', 'win32', 'linux'].map(copiers)).toEqual([
    ['env LC_ALL=en_US.UTF-8 pbcopy'],
    [expect.stringMatching(/^powershell\.exe .*Set-Clipboard/)],
    [],
  ]);
  expect(editorCommand('code --wait', 'win32')).toBe('code --wait "%A3S_FILE%"');
  expect(browserPlaces(WINDOWS, 'win32')).toContain(raw`C:\Program Files\Microsoft\Edge\Application\msedge.exe`);
  expect(browserPlaces({ HOME: '/Users/u' }, 'darwin')).toContain(
    '/Users/u/Applications/Chromium.app/Contents/MacOS/Chromium',
  );
  expect(libreOfficeNames(WINDOWS, 'win32')).toContain(raw`C:\Program Files\LibreOffice\program\soffice.com`);
});

test('Seatbelt’s refusals are explained in its own terms', () => {
  const plan = { root: '/w', writable: ['/w'], readOnly: [], pinned: [], locked: [], mounts: [] };
  const explain = (output) => findCause({ command: 'make', output, failed: true, plan, platform: 'darwin' })?.cause;
  expect(explain('touch: /tmp/a: Operation not permitted')).toContain('$TMPDIR');
  expect(explain('Connection refused')).toBeUndefined();
});

describe.each(['darwin', 'win32'])('commands started as on %s', (platform) => {
  async function open() {
    const world = await createWorld();
    const config = configOf(undefined, world.env);
    const boundary = new Boundary(world.workspace, 'test', config, []);
    const shell = new Shell({
      config,
      boundary,
      secrets: new Secrets(config),
      mountPlanner: new MountPlanner(boundary),
      platform,
    });
    onTestFinished(() => shell.close());
    const start = async (command, options) => {
      const run = { output: '' };
      run.job = await shell.start(command, 'none', (text) => (run.output += text), options);
      return run;
    };
    return { shell, start };
  }

  test('keep their text, order, input and exit code', async () => {
    const { start } = await open();
    const first = await start(`${raw`echo 'a\\b' "it's" 你好`}\necho err >&2\ncat <<E\n$#\nE\nexit 3`);
    expect([await first.job.finished, first.output]).toEqual([3, "a\\\\b it's 你好\nerr\n0\n"]);
    const second = await start('printf up:; tr a-z A-Z', { withInput: true });
    await until(() => second.output);
    second.job.write('typed');
    second.job.endInput();
    expect([await second.job.finished, second.output]).toEqual([0, 'up:TYPED']);
  });

  test('end with all their children, when stopped and when the session closes', async () => {
    const { shell, start } = await open();
    const [stopped, left] = [uniqueSleep(), uniqueSleep()];
    const [{ job }] = await Promise.all([stopped, left].map(({ command }) => start(`trap '' TERM; ${command} & wait`)));
    await until(() => stopped.isRunning() && left.isRunning());
    await job.stop();
    await until(() => !stopped.isRunning());
    expect(left.isRunning()).toBe(true);
    await shell.close();
    await until(() => !left.isRunning());
  });

  if (platform === 'win32')
    test('have no sandbox, and a3s says so', async () => {
      const { shell } = await open();
      expect((await shell.sandboxProblem('write')).explanation).toMatch(/only on Linux and macOS.*WSL/s);
    });
});
