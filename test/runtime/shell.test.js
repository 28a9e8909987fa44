import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, KEY, runCalls, uniqueSleep, until } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });

function shellSuite(sandbox) {
  const run = (calls, options) => runCalls(calls, { session: { sandbox }, ...options });

  test('output and errors come in order, with the exit code', async () => {
    const { results } = await run([
      bash('echo a; echo b >/dev/stderr; echo c; exit 3'),
      bash('true'),
      bash('kill -9 0'),
    ]);
    expect(results).toEqual(['a\nb\nc\n[Exit code 3.]', '[No output.]', '[Exit code 137.]']);
  });

  test('a command runs as `bash -c` would run it, even after the one before has killed its shell', async () => {
    const killWaiting = `children() { cat /proc/$1/task/$1/children; }
      launcher=$(cut -d' ' -f4 /proc/$PPID/stat)
      for p in $(children $launcher); do [ $p = $PPID ] || { kill -9 $(children $p) && echo killed; }; done`;
    const { world, results } = await run([
      bash(`sleep 0.5; ${killWaiting}; sleep 0.5`),
      bash('echo "$0 $# $SECONDS"\nnowhere'),
      bash('-x 2>/dev/null; set -e; false; echo unreached'),
      bash("cat <<'END'\n$a \\n\nEND\nls /dev/fd/"),
    ]);
    expect(results).toEqual([
      'killed',
      expect.stringMatching(/^bash 0 [01]\nbash: line 2: nowhere: command not found\n\[Exit code 127/),
      expect.stringContaining('Exit code 1.'),
      `$a \\n\n${world.sh('ls /dev/fd/').trim()}`,
    ]);
  });

  test('output streams while the command runs', async () => {
    const world = await createWorld({
      script: [{ calls: [bash('echo early; until [ -e go ]; do sleep 0.02; done; echo late')] }],
    });
    const done = world.send('go', { sandbox });
    await until(() => world.payloads('tool_output_delta').some(({ delta }) => delta === 'early\n'));
    world.write('go', '');
    await done;
    expect(world.results()).toEqual(['early\nlate']);
  });

  test('a child that keeps the pipe open does not hold up the result, nor leak into the next', async () => {
    const holder =
      "setsid sh -c 'for i in $(seq 500); do [ -e go ] && break; sleep 0.02; done; echo late; touch over' & echo fine";
    const { results } = await run([
      bash(holder),
      bash('ls over 2>&-; touch go; until [ -e over ]; do sleep 0.02; done; echo next'),
    ]);
    expect(results).toEqual(['fine', 'next']);
  });

  test('neither .env nor a model key reaches a command', async () => {
    const env = { OPENAI_API_KEY: 'short', COPY: `Bearer ${KEY}` };
    // biome-ignore lint/suspicious/noTemplateCurlyInString: shell syntax
    const { results } = await run([bash('echo ${DB_DATABASE:-unset} ${OPENAI_API_KEY:-unset} ${COPY:-unset}')], {
      env,
      files: { '.env': 'DB_DATABASE=real' },
    });
    expect(results).toEqual(['unset unset unset']);
  });

  test('a key in output is hidden, even if it comes in two reads', async () => {
    // In source, since any other file that holds a key is masked before a command can read it.
    const { world, results } = await run([bash('head -c 9 k.js; sleep 0.1; tail -c +10 k.js')], {
      files: { 'k.js': KEY },
    });
    expect(results).toEqual(['[model key hidden by a3s]']);
    expect(
      world
        .payloads('tool_output_delta')
        .map(({ delta }) => delta)
        .join(''),
    ).toBe(results[0]);
  });

  test('nothing waits for a terminal', async () => {
    const { results } = await run([bash('read line; echo $? $GIT_PAGER; (: </dev/tty) 2>&- || echo no terminal')]);
    expect(results).toEqual(['1 cat\nno terminal']);
  });

  test('a timeout ends the whole group, even what ignores SIGTERM, and keeps the output so far', async () => {
    const sleep = uniqueSleep();
    const { results } = await run([
      bash(`echo partial; trap '' TERM; ${sleep.command} & ${sleep.command}`, { timeout_ms: 500 }),
    ]);
    expect(results).toEqual(['partial\n[Timed out after 500 ms.]']);
    await until(() => !sleep.isRunning());
  });

  test('an interrupt ends the group and answers every call', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({ script: [{ calls: [bash(`${sleep.command} | cat`), bash('touch never')] }] });
    const session = await world.session({ sandbox });
    const outcome = session.send('go').catch((error) => error.code);
    await until(sleep.isRunning);
    expect((await session.interrupt()).state).toBe('settled');
    expect(await outcome).toBe('CANCELLED');
    await until(() => !sleep.isRunning());
    await session.send('again');
    expect(world.results()).toEqual(['[Interrupted by the user.]', expect.stringContaining('changed nothing')]);
    expect(world.exists('never')).toBe(false);
  });

  test('a background process can be read, written to and stopped', async () => {
    const sleep = uniqueSleep();
    const act =
      (action, input) =>
      ({ results }) => ({
        calls: [call('process', { id: /Process (\w+)/.exec(results[0])[1], action, input, wait: 10_000 })],
      });
    const start = bash(`read name; echo "hello $name"; sleep 0.5; echo later; ${sleep.command}`, { background: true });
    const world = await createWorld({ script: [{ calls: [start] }, act('write', 'you\n'), act('read'), act('stop')] });
    await world.send('go', { sandbox });
    expect(world.results().join('\n')).toMatch(/is running.*hello you.*later.*ended with exit code 143/s);
    await until(() => !sleep.isRunning());
  });

  test('closing the session ends what it started', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({ script: [{ calls: [bash(sleep.command, { background: true })] }] });
    const session = await world.session({ sandbox });
    await session.send('go');
    expect(sleep.isRunning()).toBe(true);
    await session.close();
    await until(() => !sleep.isRunning());
  });

  test('and what a command that has ended left running', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({ script: [{ calls: [bash(`${sleep.command} &`)] }] });
    const session = await world.session({ sandbox });
    await session.send('go');
    await until(sleep.isRunning);
    await session.close();
    await until(() => !sleep.isRunning());
  });

  test('kill -9 of a3s ends its commands too', async () => {
    const sleep = uniqueSleep();
    const world = await createWorld({ script: [{ calls: [bash(sleep.command)] }] });
    const { child } = world.start(['code', 'exec', '--mode', 'auto', '--sandbox', sandbox, 'go']);
    await until(sleep.isRunning);
    child.kill('SIGKILL');
    await until(() => !sleep.isRunning());
    expect(world.model.requests).toHaveLength(1);
  });

  test('long output keeps both ends, and the rest can be read', async () => {
    const saved = (text) => /output is in (\S+);/.exec(text)[1];
    const readOn = ({ results: [first] }) => ({
      calls: [
        call('read', { file_path: saved(first), offset: 50_000, limit: 1 }),
        bash(`sed -n 70000p ${saved(first)}`),
      ],
    });
    const world = await createWorld({ script: [{ calls: [bash('seq 100000')] }, readOn] });
    await world.send('go', { sandbox });
    const [first, ...rest] = world.results();
    expect(first).toMatch(/^1\n2\n.* left out.*\n99999\n100000$/s);
    expect(first.length).toBeLessThan(12_000);
    expect(readFileSync(saved(first), 'utf8')).toBe(execFileSync('seq', ['100000'], { encoding: 'utf8' }));
    expect(rest).toEqual([expect.stringMatching(/^50000\t50000\n/), '70000']);
  });

  test.each(['', 'x'])('200,000 emoji after %j are cut between characters', async (lead) => {
    const { results } = await run([bash('cat f')], { files: { f: lead + '😀'.repeat(200_000) } });
    expect(results[0]).toMatch(/^x?😀+\n\[… \d+ bytes left out[^\n]*\n😀+$/u);
  });
}

describe('without a sandbox', () => shellSuite('off'));
describeWith('bubblewrap', 'in the sandbox', () => shellSuite('on'));
