import { join } from 'node:path';
import { expect, test } from 'vitest';
import { EMPTY_VIEW, reduce } from '../../src/tui/transcript/view.ts';
import { held, never, open, write } from '../support/chat.js';
import { call, chunk, events, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { family, tasks } from '../support/subagents.js';

const AVERAGE = `export function average(list) {
  // The sum of an empty list is 0, and so is its average, which callers rely on for charts.
  const total = list.reduce((a, b) => a + b, 0);
  return total / (list.length - 1);
}
`;
const files = { 'average.js': AVERAGE, 'chart.js': 'export {};\n' };
const read = (file_path) => ({ calls: [call('read', { file_path })] });
const bash = (command) => ({ calls: [call('bash', { command })] });
const edit = (old_string, new_string) => ({
  calls: [call('edit', { file_path: 'average.js', old_string, new_string })],
});
const fix = edit(
  'total / (list.length - 1);',
  'total / Math.max(1, list.length); // An empty list must not give NaN here.',
);

/** The workspace is at `~/app`, so that every run shows the same path. */
function start(options, { mode = 'default', ...terminal } = {}) {
  const prepare = (world) => {
    world.write(join(world.home, 'app/.git/HEAD'), 'ref: refs/heads/main\n');
    world.sh(`git init -q ${world.home}/app && cp -r . ${world.home}/app`);
    args.push('-C', join(world.home, 'app'));
  };
  const args = ['--mode', mode];
  return open({ files, prepare, ...options }, args, { rows: 36, ...terminal });
}

function snapshot(terminal, name) {
  const text = terminal
    .text()
    .replace(/ +$/gm, '')
    .replace(/v\d+\.\d+\.\d+\S*/, 'vX')
    .replace(/~?\d+% context/, 'N% context')
    .replace(/ · \d+s$/gm, '')
    .replace(/\b\d[\d.]*s\b/g, 'Ns')
    .replace(/[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/, '*');
  expect(text).toMatchSnapshot(name);
}

/** The cell at which `word` starts, in the last row that has `line`. */
function cellAt({ screen }, line, word) {
  const buffer = screen.buffer.active;
  const rows = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y));
  const row = rows.findLast((each) => each.translateToString().includes(line));
  return row.getCell(word ? row.translateToString().indexOf(word) : screen.cols - 1);
}

test('start, which the pre-paint draws as Ink does, then an answer and the end of its turn', async () => {
  const answer = '## Cause\n\nIt divides by `length - 1`:\n\n- one item gives **Infinity**\n- none gives `-0`';
  const script = [{ text: answer, usage: { input: 2000 } }];
  const { terminal } = await start({ script, modelConfig: 'cost = { input = 300, output = 1500 }' });
  const prepaint = terminal.text();
  // Only Ink's frames are synchronized updates.
  await terminal.until(() => terminal.raw.includes('\x1b[?2026h'));
  await terminal.idle();
  expect(terminal.text().replace(/~?\d+%/, '')).toBe(prepaint.replace(/~?\d+%/, ''));
  snapshot(terminal, 'start');
  await terminal.enter('Why is the average wrong?');
  await terminal.sees(/Took.*Ask anything/s);
  snapshot(terminal, 'answer');
  expect(cellAt(terminal, '› Why').isBgRGB()).toBe(true);
});

test.each([
  ['dark', {}],
  ['light', { background: 'ffff/ffff/ffff', cols: 60 }],
  ['256 colours', { colours: '' }],
])('an edit is framed for approval, then printed once, under folded reads: %s', async (name, options) => {
  const script = [read('average.js'), read('chart.js'), fix, never];
  const { terminal } = await start({ script }, options);
  const isColoured = () => !cellAt(terminal, '+   return', 'return').isFgDefault();
  await terminal.enter('Fix the average');
  await terminal.sees('3. No');
  await terminal.until(isColoured);
  snapshot(terminal, `approval, ${name}`);
  terminal.type('1');
  await terminal.sees(/• Edit.*Esc stops.*1 file changed.*~\d+% context/s);
  await terminal.until(isColoured);
  snapshot(terminal, `edit, ${name}`);

  const [removed, added, word, edge] = [
    ['-   return', 'total'],
    ['+   return', 'total'],
    ['+   return', 'Math'],
    ['+   return'],
  ].map((place) => cellAt(terminal, ...place));
  expect(new Set([removed, added, word].map((cell) => cell.getBgColor())).size).toBe(3);
  expect(edge.getBgColor()).toBe(added.getBgColor());
  if (name === '256 colours') expect(added.isBgPalette()).toBe(true);
  else expect(added.getBgColor() > 0x800000).toBe(name === 'light');
});

test.each([
  ['NO_COLOR', { NO_COLOR: '1' }, {}],
  ['a screen reader', { INK_SCREEN_READER: 'true' }, {}],
  ['a terminal that does not tell its background', {}, { background: null }],
])('an approval has no bands for %s', async (name, env, options) => {
  const { terminal } = await start({ script: [fix], env }, options);
  terminal.type('Fix the average');
  await terminal.sees('› Fix the average');
  terminal.type('\r');
  await terminal.sees('3. No');
  snapshot(terminal, name);
  expect(terminal.raw).not.toContain('\x1b[48;');
});

test('a change that is too tall for the frame is printed above it whole, also when the window shrinks', async () => {
  const lines = Array.from({ length: 12 }, (_, n) => `line ${n}\n`).join('');
  const { terminal } = await start({ script: [write('notes.txt', lines)] });
  await terminal.enter('go');
  await terminal.sees(/│ +12 \+ line 11.*3\. No/s);
  terminal.resize(80, 20);
  await terminal.sees(/^\? Write notes.txt\n +1 \+ line 0.*line 11\s+╭/ms);
  terminal.type('1');
  await terminal.sees(/line 11\s+• Done \+12 -0/);
});

test('a streaming write shows its path and size', async () => {
  const gate = held();
  const piece = (json, start) =>
    chunk({ tool_calls: [{ index: 0, ...start, function: { ...start?.function, arguments: json } }] });
  const opening = { id: 'c1', type: 'function', function: { name: 'write' } };
  const reply = events(
    piece('{"file_path":"a.txt","content":"1\\n2\\n', opening),
    gate.wait,
    piece('"}'),
    chunk({}, 'tool_calls'),
    '[DONE]',
  );
  const { terminal } = await start({ script: [reply] });
  await terminal.enter('go');
  await terminal.sees(/○ Write a\.txt · 2 lines\n.*~\d+ tokens out · Esc stops/);
  gate.release();
  await terminal.sees('3. No');
  terminal.type('1');
  await terminal.sees('Took');
});

describeWith('bubblewrap', 'commands', () => {
  test('an approval, live output with its count, and the diff of what it changed', async () => {
    const command = "sed -i 's/ - 1//' average.js; seq 40; until [ -e go ]; do sleep .1; done";
    const { world, terminal } = await start({ script: [bash(command), never] }, { cols: 100 });
    await terminal.enter('go');
    await terminal.sees('3. No');
    snapshot(terminal, 'command approval');
    terminal.type('1');
    await terminal.sees(/done · \d+s\n.*40 lines/);
    snapshot(terminal, 'long command');
    world.write(join(world.home, 'app/go'), '');
    await terminal.sees(/• Run.*\+1 -1.*average\.js.*- {3}return.*\+ {3}return total \/ \(list\.length\);/s);
    expect(terminal.text().match(/sed -i/g)).toHaveLength(1);
  });

  test("a command's diff is not sent to the model, and shows no secret", async () => {
    const secret = 'sk-live-0123456789abcdefghij';
    const script = [bash('sed -i s/list/items/g average.js; echo PORT=1 >> .env')];
    const { world, terminal } = await open({ files: { ...files, '.env': `TOKEN=${secret}\n` }, script }, [
      '--sandbox',
      'off',
      '--mode',
      'auto',
    ]);
    await terminal.enter('go');
    await terminal.sees(/\+ PORT=.*\+ export function average\(items\).*Took/s);
    expect(terminal.raw).not.toContain(secret);
    expect(world.model.requests.at(-1).raw).not.toContain('average(items)');
  });
});

test("a turn's time leaves out the wait for an approval", () => {
  let [view, blocks] = [EMPTY_VIEW, []];
  const story = { agent_start: 1000, confirmation_required: 3000, confirmation_received: 63_000, agent_end: 64_000 };
  for (const [type, timestamp_ms] of Object.entries(story))
    [view, ...blocks] = reduce(view, { type, payload: {}, metadata: { timestamp_ms } });
  expect(blocks).toMatchObject([{ kind: 'end', milliseconds: 3000 }]);
});

test('subagents', async () => {
  const script = family([{ calls: [tasks('explore', ['Find the callers', 'Find the tests'])] }], {
    'Find the callers': [never],
    'Find the tests': [never],
  });
  const { terminal } = await start({ script });
  await terminal.enter('Look around');
  await terminal.sees(/thinking.*thinking/s);
  snapshot(terminal, 'subagents');
});

test('a retry is shown while it lasts and leaves no line; an error stays', async () => {
  const gate = held(failure(401, 'Incorrect API key'));
  const { terminal } = await start({ script: [failure(503, 'Overloaded', { 'retry-after': '0' }), gate.reply] });
  await terminal.enter('go');
  await terminal.sees(/Retry 1 of 6.*Overloaded.*Working/s);
  gate.release();
  await terminal.sees(/Incorrect API key.*─{20}/s);
  snapshot(terminal, 'error');
});
