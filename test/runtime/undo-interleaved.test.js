import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Agent } from '../../src/runtime/index.ts';
import { describeWith } from '../support/programs.js';
import { agentCall, LARGE, PROJECT, userAct } from '../support/undo-actors.js';
import { createWorld } from '../support/world.js';

const RUNS = Number(process.env.RUNS ?? 30);
/** Much of a run is waiting. */
const AT_ONCE = 3;

const turn = fc.record({
  calls: fc.array(fc.tuple(agentCall, fc.array(userAct, { maxLength: 2 })), { minLength: 1, maxLength: 2 }),
  afterwards: fc.array(fc.constantFrom('undo', 'undo', 'redo'), { maxLength: 2 }),
});
const scenario = fc.array(turn, { minLength: 1, maxLength: 2 });

const isScratch = (path) => /^(\.cache|coverage)\//.test(path);

/** Every file under a folder, by its path. */
function filesIn(root, isWanted = () => true) {
  const found = new Map();
  const walk = (folder) => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (!isWanted(relative(root, path))) continue;
      if (entry.isDirectory()) walk(path);
      else if (entry.isFile()) found.set(relative(root, path), readFileSync(path));
    }
  };
  walk(root);
  return found;
}

function readText(path) {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return undefined;
  }
}

/** One workspace, with a3s, a user at a shell and a second a3s. */
class Run {
  /** Marks that the user wrote into a file just as a command wrote into it too. The kernel reports the two as one write. */
  simultaneous = new Set();
  /** Marks that the agent had destroyed and an undo brought back, which a redo may destroy again. */
  revived = new Set();
  deleted = new Set();
  removers = [];
  marks = 0;

  constructor(world, id, tally) {
    Object.assign(this, { world, id, tally, root: join(world.base, id), state: join(world.base, `${id}-state`) });
  }

  async play(turns, scripts) {
    const { world, root } = this;
    cpSync(world.workspace, root, { recursive: true });
    const agent = await Agent.create(world.configPath, { env: { ...world.env, A3S_STATE_HOME: this.state } });
    [this.session, this.other] = [0, 1].map(() => agent.session(root, { mode: 'auto' }));
    this.shell = spawn('bash', [], { cwd: root, env: world.env, stdio: ['pipe', 'pipe', 'ignore'] });
    this.answers = createInterface(this.shell.stdout)[Symbol.asyncIterator]();
    try {
      for (const { calls, afterwards } of turns) {
        await this.turn(calls, scripts);
        for (const action of afterwards) await this.takeBack(action);
      }
      for (const _ of turns) await this.takeBack('undo');
    } finally {
      this.shell.stdin.end();
      await Promise.all([agent.close(), once(this.shell, 'exit')]);
      for (const folder of [root, this.state]) rmSync(folder, { recursive: true, force: true });
    }
  }

  async turn(calls, scripts) {
    const [start, touched] = [this.files(), new Set()];
    const queue = [...calls];
    let finishCall = async () => {};
    let failure;
    const next = async () => {
      await finishCall();
      if (queue.length === 0) return 'Done.';
      const [{ call, parts }, acts] = queue.shift();
      for (const { act } of acts) touched.add(act.path);
      for (const each of acts.filter(({ delay }) => delay === undefined)) await this.act(each);
      const [before, during] = [this.files(), acts.filter(({ delay }) => delay !== undefined)];
      this.removers.push(...parts.filter(({ removes }) => removes));
      const saves = [];
      const acting = (async () => {
        for (const each of during) {
          await sleep(each.delay);
          const from = await this.settled(each.act.path);
          const mark = await this.act(each, parts);
          saves.push({ ...each.act, mark, from, to: await this.settled(each.act.path) });
        }
      })();
      finishCall = async () => {
        await acting;
        for (const save of saves) await this.noteIfSimultaneous(save, saves, parts, before);
        // What the agent has made anew is its own to bring back.
        for (const path of this.deleted) if (existsSync(join(this.root, path))) this.deleted.delete(path);
        this.expectKept(before, (path) => !during.some(({ act }) => act.path === path));
      };
      return { calls: [call] };
    };
    scripts.set(this.id, () =>
      next().catch((error) => {
        failure = error;
        return 'Done.';
      }),
    );
    await this.session.send(`Work on ${this.id}.`);
    if (failure) throw failure;
    await this.count(start, touched);
  }

  /** A file's text, once a3s has had the chance to hear of it. */
  async settled(path) {
    await nextTurn();
    const text = readText(join(this.root, path));
    await nextTurn();
    await nextTurn();
    return text;
  }

  /** A save is excused only if the command's writes into that file were not all seen to fall before or after it. */
  async noteIfSimultaneous({ path, inPlace, mark }, saves, parts, before) {
    const writers = parts.filter(({ changes }) => changes?.test(path));
    if (!inPlace || !writers.some((part) => part.inPlace)) return;
    // What a lone `echo` or `git checkout` leaves is known from its text.
    if (writers.length === 1 && !writers[0].rewrites) return;
    const own = saves.filter((save) => save.path === path);
    const ends = [...own.map(({ from }) => from), await this.settled(path)];
    const starts = [before.get(path)?.toString('latin1'), ...own.map(({ to }) => to)];
    // An empty file is one that the command has begun to write.
    const apart = starts.filter((text, n) => text !== ends[n] && text !== '' && ends[n] !== '').length;
    if (apart >= writers.length) return;
    this.simultaneous.add(mark);
    this.tally.simultaneous++;
  }

  async act({ act, fill }, parts = []) {
    const mark = `USER${this.marks++}X`;
    const isContested = parts.some(({ changes }) => changes?.test(act.path));
    this.tally.acts++;
    this.tally.contested += Number(isContested);
    this.deleted.delete(act.path);
    if (act.other) {
      await act.other(this.other, mark).catch(() => {});
      return mark;
    }
    const status = await this.type(`MARK=${mark} FILL=${'f'.repeat(fill)}; { ${act.script}; } >/dev/null; echo $?`);
    if (act.deletes && status === '0') this.deleted.add(act.path);
    return mark;
  }

  /** Has the user's shell run a line, and gives the one line that it prints. */
  async type(line) {
    this.shell.stdin.write(`${line}\n`);
    return (await this.answers.next()).value;
  }

  /** Of the files that only the agent changed in the turn, how many an undo would leave. */
  async count(start, touched) {
    const now = this.files();
    const isTouched = (path) => [...touched].some((each) => path.startsWith(each));
    const own = [...new Set([...start.keys(), ...now.keys()])].filter(
      (path) => !isTouched(path) && !(start.has(path) && now.get(path)?.equals(start.get(path))),
    );
    if (own.length === 0) return;
    const { paths = [] } = (await this.session.undo({ dryRun: true })) ?? {};
    const undone = new Set(paths.filter(({ conflict }) => !conflict).map(({ path }) => path));
    for (const path of own) {
      const counts = isScratch(path) ? this.tally.scratch : this.tally.work;
      // A large file that was only moved is listed once, under its old name.
      const isUndone =
        undone.has(path) || paths.some((each) => each.action === 'move back' && path.startsWith(each.path));
      counts.changes++;
      counts.conflicts += Number(!isUndone);
    }
  }

  async takeBack(action) {
    const before = this.files();
    const marks = await this.marksIn(before);
    await this.session[action]();
    const after = this.files();
    const kept = await this.marksIn(after);
    const gone = [...marks].filter((mark) => !kept.has(mark) && !this.revived.has(mark));
    const isExcused = (mark) => this.simultaneous.has(mark);
    this.tally.reverted += gone.filter(isExcused).length;
    expect(
      gone.filter((mark) => !isExcused(mark)),
      `${action} took the user's work`,
    ).toEqual([]);
    const isBack = (path) =>
      !before.has(path) && after.has(path) && !this.removers.some(({ changes }) => changes.test(path));
    expect([...this.deleted].filter(isBack), `${action} brought back what the user deleted`).toEqual([]);
    for (const mark of kept) if (!marks.has(mark)) this.revived.add(mark);
    this.expectKept(before, () => true);
  }

  /** Each content that was there is still in the workspace, or in the checkpoints. */
  expectKept(before, isWanted) {
    const now = this.files();
    const missing = [...before].filter(([path, bytes]) => isWanted(path) && !now.get(path)?.equals(bytes));
    if (missing.length === 0) return;
    const stored = filesIn(this.state, (path) => !path.includes('/workspaces'));
    const pool = [...now.values(), ...stored.values()];
    const lost = missing.filter(([, bytes]) => !pool.some((each) => each.equals(bytes)));
    expect(
      lost.map(([path]) => path),
      'content has vanished',
    ).toEqual([]);
  }

  files() {
    return filesIn(this.root, (path) => !/^\.(git|a3s)$/.test(path));
  }

  /** The user's marks in files, in each clone's config and hook apart, and in the commits of the current branch. */
  async marksIn(files) {
    const marks = [...files].flatMap(([path, bytes]) => {
      const text = (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString('latin1');
      return (text.match(/USER\d+X/g) ?? []).map((mark) => (path.includes('/.git/') ? `${mark} ${path}` : mark));
    });
    const log = await this.type('echo $(git log --format=%s)');
    return new Set([...marks, ...(log.match(/USER\d+X/g) ?? [])]);
  }
}

describeWith('bubblewrap', 'an agent, a user and a second a3s in one workspace', () => {
  test("no undo or redo takes the user's work unflagged, and no content vanishes", {
    timeout: 60_000 + RUNS * 3000,
  }, async () => {
    const files = { ...PROJECT, [LARGE]: 'row\n'.repeat(270_000), '../upstream/readme': 'upstream\n' };
    const world = await createWorld({ files, config: 'duplicate_tool_call_threshold = 100' });
    const identity = 'git config --global user.name test; git config --global user.email test@localhost';
    const init = 'git init -q --template= && git add -A && git commit -qm start && git gc -q';
    world.sh(`${identity}; ${init}; cd ../upstream; ${init}`);
    const scripts = new Map();
    world.model.script = (request, n) => {
      world.model.requests[n] = undefined;
      return scripts.get(/Work on (run\d+)/.exec(request.raw)[1])();
    };

    const counts = () => ({ changes: 0, conflicts: 0 });
    const tally = { acts: 0, contested: 0, simultaneous: 0, reverted: 0, work: counts(), scratch: counts() };
    const queue = fc.sample(scenario, RUNS).entries();
    const failures = [];
    const work = async () => {
      for (const [n, turns] of queue) {
        await new Run(world, `run${n}`, tally).play(turns, scripts).catch((error) => {
          const story = turns.map(({ calls, afterwards }) => [
            calls.map(([{ call }, acts]) => [
              call.args.command,
              acts.map(({ act, delay }) => `${delay}: ${act.script ?? `a3s ${act.path}`}`),
            ]),
            afterwards,
          ]);
          failures.push(`run${n}: ${error.message} ${JSON.stringify([error.actual, story])}`);
          // A long run shows its failures as they come.
          console.error(failures.at(-1));
        });
        scripts.delete(`run${n}`);
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));

    const share = ({ changes, conflicts }) =>
      `${conflicts} of ${changes} (${((100 * conflicts) / changes).toFixed(2)}%)`;
    console.log(
      `${RUNS} runs. The agent's own changes left as conflicts: ${share(tally.work)}, and of caches and coverage ${share(tally.scratch)}.\n` +
        `${tally.acts} acts of others, ${tally.contested} of them on a path that the running command changed too. ` +
        `Exempt as simultaneous: ${tally.simultaneous}, of which ${tally.reverted} were reverted unflagged.`,
    );
    expect(failures).toEqual([]);
    // Wide enough for few runs on a busy machine, and it fails if everything is called a conflict.
    expect(tally.work.conflicts / tally.work.changes).toBeLessThan(0.15);
  });
});
