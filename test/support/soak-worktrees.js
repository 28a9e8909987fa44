// The soak's turns in worktrees and attempts. Whatever strikes, the original's git state stays, its files change only
// by a step that undo takes back, no finished attempt is lost, and nothing is left that cannot be removed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FileSessionStore } from '../../dist/sdk/index.js';
import { call } from './model.js';
import { treeOf } from './tree.js';

const SET_UP = `git init -q lib && git init -q . && echo node_modules > .gitignore && seq 9 | tee a b > lib/c
for each in lib .; do git -C $each add -A 2>&-; git -C $each -c user.name=a -c user.email=a@b commit -qm start; done
mkdir -p node_modules/dep && seq 999 > node_modules/dep/index.js && echo mine >> a`;

const FINISHED = /"(attempt-\w+-\d)","model":"[^"]+","status":"verified","files":(\d+)/g;

export async function soakWorktrees({ turns, disk, env, agent, random, start, fillDisk, freeDisk }) {
  const root = join(disk, 'repository');
  mkdirSync(root);
  const sh = (command) => execFileSync('sh', ['-c', command], { cwd: root, env, encoding: 'utf8' });
  sh(SET_UP);
  const gitState = () => sh('git rev-parse HEAD; git stash list; git ls-files -s; git -C lib rev-parse HEAD');
  const files = () => Object.entries(treeOf(root)).filter(([path]) => !/\.git\b|\.tmp$/.test(path));
  const [git, before] = [gitState(), files()];
  const sessionStore = new FileSessionStore(join(root, '.a3s/tui/sessions/v1/sessions'));

  for (let turn = 0; turn < turns; turn++) {
    const isAttempts = turn % 3 > 0;
    const fault = ['none', 'kill -9', 'kill -9', 'full disk'][random(4)];
    const place = `worktree turn ${turn} (${isAttempts ? 'attempts' : 'worktree'}, ${fault})`;
    const command = `echo ${turn} | tee -a b lib/c > test_$(basename "$PWD").sh; rm a node_modules/dep/*; git stash`;
    const reply = ({ results }) => (results.length > 0 ? 'Done.' : { calls: [call('bash', { command })] });
    const flags = [
      '--output',
      'jsonl',
      '--verify',
      'test -f b',
      ...(isAttempts ? ['--attempts', '3'] : ['--worktree', 'w']),
    ];
    const { child, outcome } = start('tries', undefined, Array(9).fill(reply), { cwd: root, flags });
    let [output, lines] = ['', random(isAttempts ? 30 : 12)];
    child.stdout.on('data', (chunk) => {
      output += chunk;
      if (output.split('\n').length <= lines) return;
      lines = Infinity;
      if (fault === 'kill -9') setTimeout(() => child.kill('SIGKILL'), random(100));
      if (fault === 'full disk') fillDisk(random(40_000));
    });
    const { ok, error, stderr } = await outcome;
    await sleep(300);
    freeDisk();
    assert.doesNotMatch(stderr, /\n\s+at |crash-\S+\.log/, `${place}: a stack trace or a crash report`);
    assert.ok(ok || fault !== 'none', `${place}: ${error?.message ?? stderr}`);
    assert.equal(gitState(), git, place);

    const [stored] = await sessionStore.listSessions('');
    const session = stored ? await agent.resumeSession(stored.sessionId, { sessionStore }) : agent.session(root);
    const wasApplied = (await session.undo()) !== undefined;
    assert.deepEqual(files(), before, `${place}: undo`);
    const kept = await session.listWorktrees();
    const finished = new Map([...output.matchAll(FINISHED)].map(([, name, count]) => [name, Number(count)]));
    const whole = kept.filter(({ name, pending }) => finished.get(name) === pending.length);
    assert.ok(whole.length >= finished.size - Number(wasApplied), `${place}: an attempt is lost`);
    for (const { name, pending } of kept) {
      assert.ok((await session.applyWorktree(name)).applied, `${place}: apply`);
      if (pending.length > 0) await session.undo();
      assert.deepEqual(files(), before, `${place}: undo of ${name}`);
      await session.removeWorktree(name, { force: true });
    }
    await session.close();
    rmSync(join(root, '.a3s'), { recursive: true, force: true });
    assert.equal(sh('git worktree list | wc -l; git branch | wc -l'), '1\n1\n', `${place}: leftovers`);
    const leftovers = () => readdirSync(join(env.HOME, '.a3s-worktrees'));
    // Dependencies are deleted in the background. A kill may come before that starts, and then a later sweep does it.
    const isTrash = (name) => name.startsWith('.trash-');
    for (let polls = 0; polls < 500 && leftovers().some(isTrash); polls++) await sleep(10);
    if (fault === 'kill -9')
      for (const name of leftovers().filter(isTrash))
        rmSync(join(env.HOME, '.a3s-worktrees', name), { recursive: true });
    assert.deepEqual(leftovers(), [], `${place}: leftovers`);
  }
}
