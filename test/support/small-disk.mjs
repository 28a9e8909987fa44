// Run under `unshare -rm`. Mounts small disks, plays one turn, and prints what a scenario of undo-disk.test.js saw.
import { execSync } from 'node:child_process';
import { Agent } from '../../dist/sdk/index.js';

const [scenario, config, workspace] = process.argv.slice(2);
const sh = (command) => execSync(command, { cwd: workspace, encoding: 'utf8', stdio: 'pipe' });
const state = `${process.env.HOME}/.a3s/state`;
const sums = () => sh('find . -name .a3s -prune -o -type f ! -name filler -exec cksum {} + | sort');

sh(`mkdir -p ${state}; mount -t tmpfs -o size=8m none ${state}; mount -t tmpfs -o size=32m none ${workspace}`);
sh(`for n in 1 2 3; do head -c 200K /dev/urandom > small$n; done
  head -c 2M /dev/urandom > large; head -c 12M /dev/urandom > huge`);
const agent = await Agent.create(config);
const session = agent.session(workspace, { mode: 'auto', sandbox: 'off' });
const seen = { before: sums() };
await session.send('go');
seen.after = sums();

if (scenario !== 'room') {
  const filler = `${scenario === 'state' ? state : workspace}/filler`;
  // There is room for one of the small files, and not for all.
  sh(`cat /dev/zero > ${filler}; truncate -s -300K ${filler}`);
  seen.error = await session.undo().catch((error) => error.explanation);
  seen.failed = sums();
  sh(`rm ${filler}`);
}
await session.undo();
seen.undone = sums();
await session.redo();
seen.redone = sums();
await agent.close();
console.log(JSON.stringify(seen));
