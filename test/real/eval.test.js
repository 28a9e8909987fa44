import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { grade } from '../../eval/grade.mjs';
import { loadTasks, writeFiles } from '../../eval/tasks.mjs';
import manifest from '../../package.json' with { type: 'json' };
import { call, failure } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, KEY, ROOT } from '../support/world.js';

const PYTHON = ['eval/harbor', 'test/support/harbor_environment.py', 'scripts/granite_gguf.py'];
const inRoot = (program, args, env) => execFileSync(program, args, { cwd: ROOT, env, encoding: 'utf8' });

describeWith('python', 'the tasks', (python) => {
  test.each(loadTasks())(
    '$name fails its hidden check, and passes both checks with the reference fix',
    async (task) => {
      const world = await createWorld({
        files: task.repo,
        env: { PATH: dirname(python) + delimiter + process.env.PATH },
      });
      const before = await grade(task, world);
      expect(before.passed).toBe(false);
      expect(before.output).not.toMatch(/SyntaxError|not found|Cannot find|No module/);
      writeFiles(world.workspace, task.fix);
      const both = { ...task, hiddenCheck: `${task.hiddenCheck} && rm -r hidden && ${task.check}` };
      expect(await grade(both, world)).toMatchObject({ passed: true });
    },
  );
});

describeWith(['harbor', 'bubblewrap'], 'the Harbor adapter, under Harbor', (harbor) => {
  const INSTRUCTION = `--make "it" $(touch never) 文件`;
  const usage = { input: 1000, output: 10, cached: 100 };
  const touch = { calls: [call('bash', { command: 'touch made' })], usage };
  const task = {
    'task/instruction.md': INSTRUCTION,
    'task/environment/Dockerfile': 'FROM node:22\n',
    'task/tests/test.sh': '#!/bin/sh\n[ "$(ls -A /app)" = made ]; echo $((1 - $?)) >/logs/verifier/reward.txt\n',
  };

  async function trial(script, { flags = [], seconds = 200 } = {}) {
    const world = await createWorld({
      files: { ...task, 'task/task.toml': `[agent]\ntimeout_sec = ${seconds}\n` },
      env: {
        ...JSON.parse(process.env.A3S_TEST_NPM_ENV),
        PYTHONPATH: ['eval/harbor', 'test/support'].map((folder) => join(ROOT, folder)).join(delimiter),
        PYTHONPYCACHEPREFIX: join(dirname(harbor), '../pycache'),
        HARBOR_TELEMETRY: 'off',
        LITELLM_LOCAL_MODEL_COST_MAP: 'True',
        TEST_API_KEY: KEY,
      },
      modelConfig: 'cost { input = 1  output = 10  cache_read = 1 }',
      script,
    });
    world.write(world.configPath, world.read(world.configPath).replace(`"${KEY}"`, 'env("TEST_API_KEY")'));
    inRoot('npm', ['pack', '-s', '--ignore-scripts', '--pack-destination', world.base], world.env);
    const args = [
      ...'run -p task --agent a3s_agent:A3s --model test/m --env harbor_environment:Bubblewrap --job-name job'.split(
        ' ',
      ),
      ...[
        '--ak',
        `package=${join(world.base, `a3s-code-${manifest.version}.tgz`)}`,
        '--ak',
        `config=${world.configPath}`,
      ],
    ];
    const { code, stdout, stderr } = await world.run([...args, ...flags], { command: [harbor] });
    expect(code, stdout + stderr).toBe(0);
    const folder = `jobs/job/${readdirSync(world.path('jobs/job')).find((name) => name.startsWith('task__'))}`;
    return { world, folder, result: JSON.parse(world.read(`${folder}/result.json`)) };
  }

  test('installs the package, solves a task and reports what it spent', { timeout: 300_000 }, async () => {
    const leak = { calls: [call('bash', { command: 'touch made; echo "is $EXTRA_TOKEN"' })], usage };
    const { world, folder, result } = await trial([leak, { text: 'Made.', usage }], {
      flags: ['--ae', 'EXTRA_TOKEN=open-sesame-123'],
    });
    expect(result).toMatchObject({
      exception_info: null,
      agent_info: { name: 'a3s', version: manifest.version },
      verifier_result: { rewards: { reward: 1 } },
      agent_result: {
        n_input_tokens: 2000,
        n_cache_tokens: 200,
        n_output_tokens: 20,
        cost_usd: expect.closeTo(0.0022, 6),
        metadata: { verification: 'unverified' },
      },
    });
    const [{ steps, headers }] = world.model.requests;
    expect([steps.at(-1).text.split('\n').at(-1), headers.authorization]).toEqual([INSTRUCTION, `Bearer ${KEY}`]);
    expect(world.read(`${folder}/agent/a3s.jsonl`)).not.toContain('open-sesame-123');
  });

  test('reports what a run spent before Harbor stopped it', { timeout: 300_000 }, async () => {
    const { result } = await trial([touch, { calls: [call('bash', { command: 'sleep 100' })], usage }], {
      seconds: 20,
    });
    expect(result).toMatchObject({
      exception_info: { exception_type: 'AgentTimeoutError' },
      agent_result: { n_input_tokens: 2000 },
    });
  });

  test('records a wrong key as an error of the trial', { timeout: 300_000 }, async () => {
    const { result } = await trial([failure(401, 'Bad key')]);
    expect(result).toMatchObject({
      exception_info: { exception_message: expect.stringContaining('Bad key') },
    });
  });
});

describeWith('ruff', 'the Python beside the SDK', (ruff) => {
  test.each([['check'], ['format', '--diff']])('passes ruff %s', (...verb) => {
    expect(() => inRoot(ruff, [...verb, '--no-cache', '--line-length=120', ...PYTHON])).not.toThrow();
  });
});

describeWith('shellcheck', "the Harbor adapter's installer", (shellcheck) => {
  test('passes shellcheck', () => expect(inRoot(shellcheck, ['eval/harbor/install.sh'])).toBe(''));
});
