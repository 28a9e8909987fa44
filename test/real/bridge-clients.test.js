// The Python, Go and Rust clients: their own tests and the manual's examples, on the real bridge, and their linters.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { obedient } from '../support/bridge.js';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { A3S, createWorld, ROOT, scratchFolder } from '../support/world.js';

const [PYTHON, GO, RUST] = ['python', 'go', 'rust'].map((name) => join(ROOT, 'sdk', name));
// Go's first build compiles its standard library, and Rust's its dependencies.
const SLOW = { timeout: 400_000 };

/** It only tells its version, which is all that the clients ask of a browser. */
function standInBrowser() {
  const path = join(scratchFolder(), 'chromium');
  writeFileSync(path, '#!/bin/sh\necho Chromium 1.2.3.4\n', { mode: 0o755 });
  return path;
}

async function runner(env, options) {
  const world = await createWorld({
    script: obedient,
    env: {
      A3S_CODE_BRIDGE: A3S,
      A3S_ALTERED_BRIDGE: join(ROOT, 'test/support/altered-bridge.mjs'),
      A3S_BROWSER_EXECUTABLE: standInBrowser(),
      A3S_OFFLINE: '1',
      ...env,
    },
    ...options,
  });
  const run = async (cwd, ...command) => {
    const { stdout, stderr, code } = await world.run([], { command, cwd });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  return { world, run };
}

/** The manual's examples in one language, each run as a program. The model calls the tool `stock` if it has it. */
async function runExamples(language, env, commandFor) {
  const script = ({ body, results }) => {
    const hasStock = body.tools?.some((tool) => tool.function.name === 'stock');
    return hasStock && results.length === 0 ? { calls: [call('stock', { item: 'tea' })] } : (results.at(-1) ?? 'Done.');
  };
  const { world, run } = await runner(env, { script });
  const manual = readFileSync(join(ROOT, language === 'rust' ? 'docs/sdk/rust.md' : 'docs/sdk/bridge.md'), 'utf8');
  const outputs = [];
  for (const [, code] of manual.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms')))
    outputs.push((await run(world.workspace, ...(await commandFor(code, world, run)))).trim());
  return outputs;
}

describeWith('python', 'the Python client', (python) => {
  const env = { PYTHONPATH: PYTHON, PYTHONDONTWRITEBYTECODE: '1' };

  test('passes its tests', SLOW, async () => {
    const { run } = await runner(env);
    await run(join(PYTHON, 'tests'), python, '-X', 'dev', '-m', 'unittest');
  });

  test("runs the manual's examples", SLOW, async () => {
    const outputs = await runExamples('python', env, (code) => [python, '-c', code]);
    expect(outputs).toEqual(['Done.\nDone.', "['Done.', 'Done.']", '{"item":"tea","count":12}', 'Done.', 'Done.']);
  });

  test('installs with pip, and runs from there', SLOW, async () => {
    const { world, run } = await runner();
    // pip builds in the source folder.
    const [source, target] = ['source', 'site-packages'].map((name) => join(scratchFolder(), name));
    cpSync(PYTHON, source, { recursive: true });
    const offline = ['--no-index', '--no-build-isolation', '--no-cache-dir'];
    await run(world.workspace, python, '-m', 'pip', 'install', ...offline, '--target', target, source);
    const program = `import sys; sys.path.append(sys.argv[1])
import a3s_code, importlib.metadata as metadata, importlib.resources as resources
print(metadata.version("a3s-code"), resources.files(a3s_code).joinpath("py.typed").is_file())
print(list(a3s_code.query("hi"))[-1].result)`;
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    expect(await run(world.workspace, python, '-I', '-c', program, target)).toBe(`${version} True\nDone.\n`);
  });

  test('passes pyright', SLOW, async () => {
    const { run } = await runner(env);
    await run(
      PYTHON,
      process.execPath,
      join(ROOT, 'node_modules/pyright/index.js'),
      '--warnings',
      '--pythonpath',
      python,
    );
  });
});

describeWith('ruff', 'the Python client', (ruff) => {
  test('passes ruff', async () => {
    const { run } = await runner();
    await run(PYTHON, ruff, 'check', '--no-cache');
    await run(PYTHON, ruff, 'format', '--no-cache', '--diff');
  });
});

describeWith('go', 'the Go client', (go) => {
  const env = {
    CGO_ENABLED: '0',
    GOTOOLCHAIN: 'local',
    GOPROXY: 'off',
    GOFLAGS: '-buildvcs=false',
    GOCACHE: join(dirname(go), '../build-cache'),
  };

  test('passes its tests', SLOW, async () => {
    const { run } = await runner(env);
    await run(GO, go, 'test', '-count=1', '-timeout=200s', '.');
  });

  test("runs the manual's examples", SLOW, async () => {
    const outputs = await runExamples('go', env, async (code, world, run) => {
      world.write('main.go', code);
      world.write('go.mod', 'module example\n\ngo 1.23\n');
      await run(world.workspace, go, 'mod', 'edit', '-require=a3s.local/code@v0.0.0', `-replace=a3s.local/code=${GO}`);
      return [go, 'run', '.'];
    });
    expect(outputs).toEqual(['{"count":12,"item":"tea"}']);
  });

  test('passes gofmt and go vet', SLOW, async () => {
    const { run } = await runner(env);
    expect(await run(GO, join(dirname(go), 'gofmt'), '-d', '.')).toBe('');
    await run(GO, go, 'vet', './...');
  });
});

describeWith('rust', 'the Rust client', (env) => {
  test('passes its tests', SLOW, async () => {
    const { run } = await runner({ ...env, A3S_SCRATCH: scratchFolder() });
    await run(RUST, 'cargo', 'test', '--locked');
  });

  test("runs the manual's examples", SLOW, async () => {
    const outputs = await runExamples('rust', env, async (code, world, run) => {
      // A project of their own would compile the crate again.
      const built = await run(RUST, 'cargo', 'test', '--locked', '--no-run', '--message-format=json');
      const libraries = built.match(/(?<=")[^"]+\/lib(a3s_code|tokio)-\w+\.rlib(?=")/g);
      const externs = libraries.map((path) => `--extern=${/(?<=lib)\w+(?=-\w+\.rlib)/.exec(path)}=${path}`);
      world.write('main.rs', code);
      await run(
        world.workspace,
        'rustc',
        '--edition=2021',
        '-Dwarnings',
        '-L',
        dirname(libraries[0]),
        ...externs,
        'main.rs',
      );
      return [join(world.workspace, 'main')];
    });
    expect(outputs).toEqual(['Done.\nDone.', '{"count":12,"item":"tea"}', 'true 1.2.3.4 true']);
  });

  test('passes rustfmt and clippy', SLOW, async () => {
    const { run } = await runner(env);
    await run(RUST, 'cargo', 'fmt', '--check');
    await run(RUST, 'cargo', 'clippy', '--locked', '--all-targets', '--', '-Dwarnings');
  });
});
