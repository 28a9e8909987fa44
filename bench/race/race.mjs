// Runs the same scenarios on each agent and prints the medians side by side. Lower is better.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { agents, write } from './agents.mjs';
import { createStage, stopAgent, until, usage } from './stage.mjs';

const { values: flags } = parseArgs({
  options: {
    agents: { type: 'string', default: Object.keys(agents).join() },
    scenarios: { type: 'string', default: 'start,exec,task,rounds,stream' },
    runs: { type: 'string', default: '3' },
    files: { type: 'string', default: '2000' },
    rounds: { type: 'string', default: '100' },
    sections: { type: 'string', default: '60' },
    json: { type: 'boolean' },
  },
});

const quantile = (values, q) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * q + 0.5)];
const median = (values) => quantile(values, 0.5);

function markdown(sections) {
  const section = (n) => `## Step ${n}: trace the request

The handler **validates** its input before \`resolve${n}\` runs, so a failed lookup leaves the cache as it was. 缓存未命中时，请求会回退到主数据库。 Retries are bounded and each one is logged.

- read the record and check version ${n}
- write it back only if nothing changed

\`\`\`ts
export async function resolve${n}(id: string): Promise<Item | undefined> {
  const hit = cache.get(id); // attempt ${n}
  if (hit && hit.expires > Date.now()) return hit.value;
  return await store.load({ id, retries: ${n % 5} });
}
\`\`\`

| case | result |
| --- | --- |
| hit ${n} | served from memory |
| miss ${n} | loaded from the store |

`;
  return `${Array.from({ length: sections }, (_, n) => section(n)).join('')}FINISHED-REPLY\n`;
}

/** Types until the agent draws what was typed; returns the milliseconds since launch. */
async function ready(terminal) {
  const typing = setInterval(() => terminal.type('§'), 25);
  try {
    return (await until(() => terminal.text.includes('§'), 'prompt')) - terminal.started;
  } catch (error) {
    throw new Error(`${error.message}\n${terminal.text}`);
  } finally {
    clearInterval(typing);
  }
}

/** Presses Enter; returns the milliseconds until the model has the request. */
async function submit(stage, terminal, pause) {
  await sleep(pause);
  const before = stage.requests.length;
  const pressed = performance.now();
  terminal.type('\r');
  // An agent that is still starting may drop the key; a person would press it again.
  const again = setInterval(() => terminal.type('\r'), 2000);
  try {
    await until(() => stage.requests.length > before, 'request', 30);
  } catch (error) {
    throw new Error(`${error.message}\n${terminal.text}`);
  } finally {
    clearInterval(again);
  }
  return stage.requests[before].arrived - pressed;
}

const withoutCacheMarks = (value) =>
  JSON.parse(JSON.stringify(value, (key, item) => (key === 'cache_control' ? undefined : item)));
const history = ({ body }) =>
  withoutCacheMarks([
    body.tools,
    body.system ?? body.instructions ?? body.systemInstruction ?? null,
    ...(body.messages ?? body.input ?? body.contents),
  ]);

const scenarios = {
  async start(agent, stage) {
    const terminal = stage.terminal(agent.tui);
    const prompt = await ready(terminal);
    const send = await submit(stage, terminal, 300);
    await sleep(2000);
    const before = usage();
    await sleep(3000);
    return {
      'launch to prompt, ms': prompt,
      'first Enter to request, ms': send,
      'idle memory, MB': before.memory,
      'idle CPU, %': Math.max(0, usage().cpu - before.cpu) / 0.03,
    };
  },

  async exec(agent, stage) {
    const run = await stage.headless([...agent.exec, 'Say done.']);
    if (run.code !== 0 || !run.output.includes('Done.')) throw new Error(`exit ${run.code}: ${run.output.slice(-600)}`);
    return { 'headless turn, ms': run.ended - run.started, 'first request, KB': stage.requests[0].size / 1000 };
  },

  // A repair as a model really does it, with a pause before each reply. Asked for more, it runs the tests again.
  async task(agent, stage) {
    write(join(stage.workspace, 'package.json'), { scripts: { test: 'node test.js' } });
    write(join(stage.workspace, 'limit.js'), 'exports.limit = 10;\n');
    write(
      join(stage.workspace, 'test.js'),
      `const { limit } = require('./limit.js');
for (let n = 1; n <= 3000; n++) console.log(n === 1400 && limit !== 20 ? 'not ok 1400 - FAILED: expected the limit to be 20' : \`ok \${n} - keeps the record in order\`);
process.exitCode = limit === 20 ? 0 : 1;\n`,
    );
    const steps = [
      'git status --short && ls',
      'npm test',
      'grep -rn limit --include=*.js .',
      'sed -i s/10/20/ limit.js',
      'npm test 2>&1 | tail -5',
    ];
    stage.script = async (n) => {
      await sleep(100);
      return n < steps.length
        ? { shell: steps[n] }
        : n === steps.length + 1
          ? { shell: 'npm test' }
          : { text: 'LAST-REPLY' };
    };
    const run = await stage.headless([...agent.exec, 'Fix the failing test.']);
    if (!readFileSync(join(stage.workspace, 'limit.js'), 'utf8').includes('20') || !run.output.includes('LAST-REPLY'))
      throw new Error(`the repair was not made: ${run.output.slice(-400)}`);
    return {
      'repair: extra requests': stage.requests.length - steps.length - 1,
      'repair: sent, KB': stage.requests.reduce((sum, { size }) => sum + size, 0) / 1000,
      'repair: failure lines cut': JSON.stringify(stage.requests[2].body).includes('not ok 1400') ? 0 : 1,
    };
  },

  async rounds(agent, stage) {
    const rounds = Number(flags.rounds);
    let memory;
    stage.script = (n) => {
      if (n < rounds) return { shell: `cat src/m${n % 50}/f${n}.ts | tee notes.txt` };
      memory ??= usage().memory;
      return { text: 'LAST-REPLY' };
    };
    const run = await stage.headless([...(agent.execToResume ?? agent.exec), 'Read the files.']);
    const { requests } = stage;
    if (!JSON.stringify(requests[rounds]?.body ?? '').includes(`value${rounds - 1} = `))
      throw new Error(
        `commands did not all run (${requests.length} requests): ${JSON.stringify(history(requests.at(-1)).at(-1)).slice(0, 400)} ${run.output.slice(-400)}`,
      );
    if (!existsSync(join(stage.workspace, 'notes.txt'))) throw new Error('the commands wrote nothing');
    const gaps = requests.slice(1, rounds + 1).map((request, n) => request.arrived - requests[n].answered);
    // The last message may be reshaped to carry a cache mark, so it is not compared.
    const rewrites = requests.slice(1, rounds + 1).filter((request, n) => {
      const earlier = history(requests[n]).slice(0, -1);
      return !isDeepStrictEqual(history(request).slice(0, earlier.length), earlier);
    }).length;
    await stopAgent();
    const terminal = stage.terminal(agent.resume);
    const resume = await until(() => terminal.text.includes('LAST-REPLY'), 'resumed transcript').catch((error) => {
      throw new Error(`${error.message}\n${terminal.text}`);
    });
    return {
      'shell round, ms': median(gaps),
      'memory after rounds, MB': memory,
      'prompt-prefix rewrites': rewrites,
      'resume to transcript, ms': resume - terminal.started,
    };
  },

  async stream(agent, stage) {
    stage.script = (n) => (n === 0 ? { text: markdown(Number(flags.sections)), perSecond: 250 } : { text: 'Done.' });
    const terminal = stage.terminal(agent.tui);
    await ready(terminal);
    await submit(stage, terminal, 3000);
    const before = { ...usage(), bytes: terminal.bytes, clears: terminal.clears };
    const shown = until(() => terminal.text.includes('FINISHED-REPLY'), 'end of the reply', 180);
    const echoes = [];
    for (let n = 1; !stage.requests[0].answered; n++) {
      await sleep(150);
      const pressed = performance.now();
      terminal.type('¤');
      echoes.push((await until(() => terminal.text.split('¤').length > n, 'key echo')) - pressed);
    }
    const lag = (await shown) - stage.requests[0].answered;
    const after = usage();
    return {
      'streaming CPU, s': after.cpu - before.cpu,
      'streaming memory, MB': after.memory,
      'key echo p50, ms': median(echoes),
      'key echo p95, ms': quantile(echoes, 0.95),
      'last token to screen, ms': Math.max(0, lag),
      'terminal output, KB': (terminal.bytes - before.bytes) / 1000,
      'screen clears': terminal.clears - before.clears,
    };
  },
};

const names = flags.agents.split(',');
for (const [given, known] of [
  [names, agents],
  [flags.scenarios.split(','), scenarios],
]) {
  const unknown = given.find((name) => !Object.hasOwn(known, name));
  if (unknown === undefined) continue;
  console.error(`There is no ${JSON.stringify(unknown)}. Choose from: ${Object.keys(known).join(', ')}.`);
  process.exit(2);
}
const samples = {};
for (const scenario of flags.scenarios.split(',')) {
  for (let run = 0; run < Number(flags.runs); run++) {
    for (const name of names) {
      const agent = agents[name];
      const stage = await createStage(agent, Number(flags.files));
      try {
        // Untimed launches first, so that caches and first-run set-up are as on a user's second day.
        await stage.headless([...agent.exec, 'Say done.']);
        if (!['exec', 'task'].includes(scenario)) {
          const terminal = stage.terminal(agent.tui);
          await ready(terminal);
          await submit(stage, terminal, 1000);
          await sleep(500);
          terminal.child.kill('SIGTERM');
          await sleep(500);
        }
        await stopAgent();
        stage.requests.length = 0;
        for (const [figure, value] of Object.entries(await scenarios[scenario](agent, stage))) {
          samples[figure] ??= {};
          samples[figure][name] = [...(samples[figure][name] ?? []), value];
        }
      } catch (error) {
        console.error(`${name}, ${scenario}: ${error.message.trimEnd()}`);
        if (name === 'a3s') process.exitCode = 1;
      }
      await stage.close();
    }
  }
}

const table = Object.fromEntries(
  Object.entries(samples).map(([figure, byAgent]) => [
    figure,
    Object.fromEntries(Object.entries(byAgent).map(([name, values]) => [name, Number(median(values).toPrecision(3))])),
  ]),
);
if (flags.json) console.log(JSON.stringify(table));
else console.table(table);
process.exit();
