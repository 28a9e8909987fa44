// `npm run bench acp`: `a3s acp` as an editor sees it, small and large. The times include the client's own.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startEditor } from '../test/support/editor.js';
import { call, startModel } from '../test/support/model.js';
import { environmentFor, median, megabytes, scratch, timed } from './support/measure.mjs';

const [RUNS, TURNS, ROUNDS] = [9, 1000, 40];
const model = await startModel();
const { home, cwd } = scratch();
writeFileSync(join(cwd, 'a.txt'), 'a line\n'.repeat(50));
const env = environmentFor(home, model);

const samples = new Map();
const record = (name, value) => samples.set(name, [...(samples.get(name) ?? []), value]);
const time = async (name, work) => record(`${name}, ms`, await timed(work));

let sessionId;
for (let run = 0; run < RUNS; run++) {
  let editor;
  await time('launch to initialized', () => {
    editor = startEditor({ cwd, env });
    return editor.initialized;
  });
  await time('new session', () => editor.open());
  model.script = () => 'Done.';
  await time('first turn', () => editor.prompt());
  await time('later turn', () => editor.prompt());
  await time('request and response', () => editor.request('session/set_mode', { modeId: 'auto' }));
  if (process.platform === 'linux') record('memory, MB', megabytes(editor.child.pid));

  if (run < 3) {
    const read = (offset) => ({ calls: [call('read', { file_path: 'a.txt', offset })] });
    model.script = ({ results }) => (results.length < ROUNDS ? read(results.length + 1) : 'Done.');
    await time(`turn of ${ROUNDS} tool rounds`, () => editor.prompt());
    model.script = () => 'twelve chars'.repeat(20_000);
    await time('reply of 20,000 chunks', () => editor.prompt());
  }
  ({ sessionId } = editor);
  await time('exit', () => editor.quit());
}

// The last session's final turn, over and over.
const log = join(cwd, '.a3s/tui/sessions/v1/sessions', `${sessionId}.jsonl`);
const entries = readFileSync(log, 'utf8').trim().split('\n').map(JSON.parse);
const turn = entries.filter(({ runId }) => runId === entries.at(-1).runId);
const copy = (_, n) => turn.map((entry) => `${JSON.stringify({ ...entry, uuid: `${entry.uuid}-${n}` })}\n`).join('');
writeFileSync(log, Array.from({ length: TURNS }, copy).join(''), { flag: 'a' });
const editor = startEditor({ cwd, env });
await editor.initialized;
await time('list', () => editor.agent.request('session/list', { cwd }));
await time(`load ${TURNS} turns`, () => editor.open({ sessionId }, 'session/load'));
if (editor.ofKind('user_message_chunk').length < TURNS) throw new Error('The session was not replayed whole.');
await editor.quit();

console.table(Object.fromEntries([...samples].map(([name, values]) => [name, { median: +median(values).toFixed(1) }])));
model.close();
