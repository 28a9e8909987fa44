// The soak's reverts and commits. Whatever strikes, a second try ends with exactly the session's remaining lines
// committed, and the user's staged and unstaged lines where they were.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { call } from './model.js';

const A3S = fileURLToPath(new URL('../../bin/a3s', import.meta.url));
const SET_UP = `git init -q lib && git init -q . && seq 12 | tee a > lib/a
for each in lib .; do (cd $each; git config user.name a; git config user.email a@b; git add -A 2>&-; git commit -qm start
  sed -i 1s/.*/staged/ a; git add a; sed -i 4s/.*/unstaged/ a); done
mkdir -p .git/hooks; printf '#!/bin/sh\\nsleep 0.1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`;

export async function soakChanges({ turns, disk, env, random, start, fillDisk, freeDisk }) {
  const cwd = join(disk, 'changes');
  const sh = (command) => execFileSync('sh', ['-c', command], { cwd, env, encoding: 'utf8' });
  const words = (command) => sh(`${command} | grep '[a-z]' | xargs`).trim();

  /** Gives how long it took. */
  async function run(args, fault, delay) {
    const [child, began] = [
      spawn(process.execPath, [A3S, ...args], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] }),
      Date.now(),
    ];
    const strike = () => (fault === 'kill -9' ? child.kill('SIGKILL') : fillDisk(random(40_000)));
    const timer = fault && setTimeout(strike, delay);
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    clearTimeout(timer);
    freeDisk();
    assert.doesNotMatch(stderr, /\n\s+at |crash-\S+\.log/, `${args[0]} (${fault}): a stack trace or a crash report`);
    assert.ok(fault || code === 0, `${args[0]}: ${stderr}`);
    return Date.now() - began;
  }

  const took = { revert: 500, commit: 1000 };
  for (let turn = 0; turn < turns; turn++) {
    mkdirSync(cwd);
    sh(SET_UP);
    let id;
    for (const edit of ['7s/.*/unwanted/', '10s/.*/wanted/']) {
      const reply = () => ({ calls: [call('bash', { command: `sed -i ${edit} a lib/a` })] });
      id = (await start('changes', id, [reply], { cwd }).outcome).data.sessionId;
    }
    const fault = [undefined, 'kill -9', 'kill -9', 'full disk'][random(4)];
    for (const args of [
      ['revert', '--turn', '1'],
      ['commit', '-m', 'm'],
    ]) {
      if (fault) await run(args, fault, (took[args[0]] * (50 + random(50))) / 100).then(() => sleep(300));
      // As git tells its users to, after it was killed.
      sh('find .git lib/.git -name "*.lock" -delete');
      took[args[0]] = Math.max(took[args[0]], await run(args));
    }
    const place = `changes turn ${turn} (${fault})`;
    for (const folder of ['.', 'lib']) {
      const versions = [`git -C ${folder} show HEAD:a`, `git -C ${folder} show :a`, `cat ${folder}/a`].map(words);
      assert.deepEqual(versions, ['wanted', 'staged wanted', 'staged unstaged wanted'], `${place}: ${folder}`);
    }
    assert.equal(sh('git rev-parse HEAD:lib :lib'), sh('git -C lib rev-parse HEAD HEAD'), place);
    rmSync(cwd, { recursive: true });
  }
}
