import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { merge } from '../../src/runtime/features/buffers/compare.ts';
import { pick, startEditor } from '../support/editor.js';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const SAVED = 'one\ntwo\nthree\n';
const read = (file_path = 'a.js') => ({ calls: [call('read', { file_path })] });
const edit = (old_string, new_string) => ({ calls: [call('edit', { file_path: 'a.js', old_string, new_string })] });

/** An editor with a.js open. As Vim does, it drops the last newline, and does not reload by itself. */
async function open(script, text, { files = { 'a.js': SAVED }, mode = 'accept', writeTextFile = true } = {}) {
  const world = await createWorld({ script, files });
  const buffer = { text, writes: 0 };
  const editor = startEditor({
    cwd: world.workspace,
    env: world.env,
    args: ['--mode', mode],
    capabilities: { fs: { readTextFile: true, writeTextFile } },
    files: {
      read: () => buffer.text,
      write(path, content) {
        world.write(path, content);
        buffer.text = content.trimEnd();
        buffer.writes++;
      },
    },
  });
  onTestFinished(() => editor.child.kill('SIGKILL'));
  await editor.initialized;
  await editor.open();
  return { world, editor, buffer };
}

test('a read shows unsaved text, and saves nothing', async () => {
  const { world, editor } = await open([read()], 'one\ntwo\nthree\nmine');
  await editor.prompt();
  expect(world.results()[0]).toMatch(/4\tmine.*unsaved/s);
  expect(world.read('a.js')).toBe(SAVED);
});

test("an edit keeps unsaved text and the file's form, and undo goes back to that text", async () => {
  const files = { 'a.js': '\ufeffone\r\ntwo\r\nthree\r\n' };
  const { world, editor, buffer } = await open([edit('one', 'ONE')], 'one\ntwo\nthree\nmine', { files });
  await editor.prompt();
  expect(world.read('a.js')).toBe('\ufeffONE\r\ntwo\r\nthree\r\nmine\r\n');
  expect(buffer.text).toMatch(/ONE.*mine/s);
  expect(world.read(/on disk is in (\S+)/.exec(editor.text())[1])).toBe(files['a.js']);
  editor.answer = () => pick('once');
  await editor.prompt('/undo');
  expect(world.read('a.js')).toBe('\ufeffone\r\ntwo\r\nthree\r\nmine\r\n');
});

test('a buffer that is only out of date takes nothing back, and is not written to', async () => {
  const { world, editor, buffer } = await open([edit('one', 'ONE'), edit('two', 'TWO')], SAVED.trimEnd());
  await editor.prompt();
  expect(world.read('a.js')).toBe('ONE\nTWO\nthree\n');
  expect(buffer.writes).toBe(0);
});

test("nor does it take back a command's change", async () => {
  const script = [{ calls: [call('bash', { command: 'sed -i s/one/ONE/ a.js' })] }, edit('two', 'TWO')];
  const { world, editor, buffer } = await open(script, 'one\ntwo\nthree\nmine');
  await editor.prompt();
  expect(world.read('a.js')).toBe('ONE\nTWO\nthree\n');
  expect(buffer.writes).toBe(0);
});

test('what is typed into an outdated buffer is merged', async () => {
  const script = [edit('one', 'ONE'), 'Done.', edit('two', 'TWO')];
  const { world, editor, buffer } = await open(script, SAVED.trimEnd(), { writeTextFile: false });
  await editor.prompt();
  buffer.text += '\nmine';
  await editor.prompt();
  expect(world.read('a.js')).toBe('ONE\nTWO\nthree\nmine\n');
  expect(editor.text()).toContain('Reload it');
});

test('undo keeps what was typed between two edits of a turn', async () => {
  const type = () => {
    buffer.text += '\nmine';
    return edit('two', 'TWO');
  };
  const { world, editor, buffer } = await open([edit('one', 'ONE'), type], SAVED.trimEnd());
  await editor.prompt();
  expect(world.read('a.js')).toBe('ONE\nTWO\nthree\nmine\n');
  editor.answer = ({ options }) => pick(options[0].optionId);
  await editor.prompt('/undo');
  expect(world.read('a.js')).toContain('mine');
});

test('what is typed while an approval waits stops the edit', async () => {
  const { world, editor, buffer } = await open([edit('one', 'ONE')], SAVED.trimEnd(), { mode: 'default' });
  editor.answer = ({ options }) => {
    buffer.text += '\nmine';
    return pick(options[0].optionId);
  };
  await editor.prompt();
  expect(world.results()[0]).toContain('The user changed a.js just now');
  expect([world.read('a.js'), buffer.writes]).toEqual([SAVED, 0]);
});

test('the buffer of a file with a longer name, or of secrets, is not used', async () => {
  const files = { 'a.js': SAVED, 'a.json': '{}\n', '.env': 'TOKEN=abcdef0123456789abcdef\n' };
  const { world, editor } = await open([read(), read('.env')], '{}', { files });
  await editor.prompt();
  expect(world.results()).toEqual([expect.stringContaining('three'), expect.stringContaining('TOKEN=a3s-masked')]);
});

test("a merge has both sides' lines, or is refused", () => {
  expect(merge('a\nb\n', 'x\nb\n', 'y\nb\n')).toBeUndefined();
  const base = [...'abcdef'];
  const changes = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'add', 'replace'), { minLength: 6, maxLength: 6 });
  const side = (name, kinds) =>
    base.flatMap((line, n) => ({ keep: line, add: [line, name + n], replace: name + n })[kinds[n]]);
  const keepsBoth = fc.property(changes, changes, (ourKinds, theirKinds) => {
    const [ours, theirs] = [side('our', ourKinds), side('their', theirKinds)];
    const merged = merge(...[base, ours, theirs].map((lines) => lines.join('\n')));
    fc.pre(merged !== undefined);
    const wanted = [...ours, ...theirs].filter(
      (line) => line.length > 1 || (ours.includes(line) && theirs.includes(line)),
    );
    expect(merged.trimEnd().split('\n').sort()).toEqual([...new Set(wanted)].sort());
  });
  fc.assert(keepsBoth, { seed: Number(process.env.SEED ?? 1) });
});
