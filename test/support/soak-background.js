// The soak's background turns. Whatever strikes, the session ends up listed as ended, its process is gone, nothing
// runs unapproved or twice, and undo restores the tree.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { activeSessions, answerSession, FileSessionStore, stopSession } from '../../dist/sdk/index.js';
import { call } from './model.js';
import { treeOf } from './tree.js';

const FAULTS = ['none', 'kill -9', 'stop', 'full disk'];

function isRunning(pid) {
  try {
    return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z');
  } catch {
    return false;
  }
}

export async function soakBackground({ turns, disk, env, agent, random, start, fillDisk, freeDisk }) {
  const root = join(disk, 'background');
  mkdirSync(root);
  const sessionStore = new FileSessionStore(join(root, '.a3s/tui/sessions/v1/sessions'));
  const before = treeOf(root);

  for (let turn = 0; turn < turns; turn++) {
    const fault = FAULTS[turn % FAULTS.length];
    const place = `background turn ${turn} (${fault})`;
    const replies = [1, 2].map((n) => () => ({ calls: [call('bash', { command: `echo ${n} >> count; sleep 0.03` })] }));
    const flags = ['--json', '--background', '--mode', 'default'];
    const { data, error } = await start('first', undefined, replies, { cwd: root, flags }).outcome;
    assert.ok(data, `${place}: ${error?.message}`);
    const listed = async () => (await activeSessions(env)).find(({ sessionId }) => sessionId === data.sessionId);
    const count = () => (existsSync(join(root, 'count')) ? readFileSync(join(root, 'count'), 'utf8') : '');

    let approvals = 0;
    let session = await listed();
    try {
      for (let polls = 0; ['running', 'waiting'].includes(session.status); session = await listed()) {
        assert.ok(polls++ < 3000, `${place}: it never ended`);
        await sleep(10);
        if (!session.approval) continue;
        assert.equal(count(), ['', '1\n'][approvals++], `${place}: a command ran unapproved`);
        await answerSession(data.sessionId, session.approval.tool_id, true, undefined, env);
        if (approvals > 1 || fault === 'none') continue;
        if (fault === 'full disk') fillDisk(random(4000));
        await sleep(random(150));
        if (fault === 'kill -9') process.kill(session.pid, 'SIGKILL');
        else await stopSession(data.sessionId, env);
        await sleep(100);
      }
    } finally {
      freeDisk();
      await stopSession(data.sessionId, env);
    }
    const endings = { none: /finished/, 'kill -9': /failed/, stop: /stopped/, 'full disk': /stopped|failed/ };
    assert.match(session.status, endings[fault], `${place}: ${session.error?.message}`);
    assert.match(count(), fault === 'none' ? /^1\n2\n$/ : /^(1\n)?$/, place);
    for (let polls = 0; isRunning(session.pid); await sleep(10))
      assert.ok(polls++ < 1000, `${place}: its process stays`);

    const resumed = await agent.resumeSession(data.sessionId, { sessionStore });
    const [{ id }] = await resumed.prompts();
    await resumed.rewind(id, { conversation: false, overwrite: ['count'] });
    await resumed.close();
    assert.deepEqual(treeOf(root), before, `${place}: undo`);
  }
}
