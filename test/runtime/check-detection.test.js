import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readShell } from '../../src/runtime/base/shell-syntax/parse.ts';
import { brokenParts } from '../../src/runtime/features/goals/frozen-checks.ts';
import { Detector } from '../../src/runtime/features/verify/detect.ts';
import { failsAlike } from '../../src/runtime/features/verify/failures.ts';
import { CheckProbe } from '../../src/runtime/features/verify/instrument.ts';
import { invocationOf } from '../../src/runtime/features/verify/invocation.ts';
import { ProjectFiles } from '../../src/runtime/features/verify/project/project-files.ts';
import { isCheckRun } from '../../src/runtime/features/verify/recognise.ts';
import { testChanges } from '../../src/runtime/features/verify/test-changes.ts';
import { scratchFolder } from '../support/world.js';

function folderWith(files, save = (text) => text) {
  const root = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), save(content.replaceAll('$ROOT', root)));
  }
  return root;
}

const npm = (test, more) => JSON.stringify({ scripts: { test }, ...more });
const crate = (name) => `[package]\nname = "${name}"\n`;
const PYTEST = { 'pyproject.toml': '[tool.pytest.ini_options]\n', 'tests/test_a.py': '' };
const PROJECTS = {
  npm: { 'package.json': npm('vitest run'), 'client/package.json': '{"name":"client"}' },
  pnpm: {
    'package.json': npm('pnpm -r test'),
    'pnpm-workspace.yaml': "packages:\n  - 'packages/*'\n",
    'packages/a/package.json': npm('node --test', { name: '@x/a' }),
    'packages/untested/package.json': '{}',
    'packages/a/test/fixtures/app/package.json': npm('x'),
  },
  yarn: { 'package.json': npm('jest', { packageManager: 'yarn@4.0.0' }) },
  bun: { 'package.json': '{}', 'bun.lock': '', 'a.test.ts': '' },
  venv: { ...PYTEST, '.venv/pyvenv.cfg': '', '.venv/bin/pytest': '', 'uv.lock': '' },
  uv: { ...PYTEST, 'uv.lock': '', 'src/test_b.py': '' },
  poetry: { 'api/pyproject.toml': '[tool.poetry]\npytest = "*"\n', 'package.json': npm('jest') },
  cargo: {
    'Cargo.toml': '[workspace]\nmembers = [\n  "crates/*", # all\n]\ndefault-members = ["crates/a"]\n',
    'crates/a/Cargo.toml': crate('a'),
    'crates/b/Cargo.toml': crate('b'),
  },
  go: { 'go.mod': '', 'pkg/a.go': '', 'tools/go.mod': '', Makefile: 'test: build\n\t$(GO) test ./...\n' },
  just: { justfile: 'set dotenv-load\ntest *args:\n  pytest {{args}}\n' },
  cmake: {
    'CMakeLists.txt': 'project(x C)\nenable_testing()\n',
    'out/CMakeCache.txt': 'CMAKE_HOME_DIRECTORY:INTERNAL=$ROOT\n',
    Makefile: 'test: demo\n\t./demo\ndemo: demo.c\n\t$(CC) demo.c -o demo\n',
  },
  meson: { 'meson.build': "project('x', 'c')\nsubdir('tests')\n" },
  mesonBuilt: {
    'meson.build': "project('x', 'c')\ntest('a', a)\n",
    'out/meson-info/meson-info.json': '{"directories": {"source": "$ROOT"}}',
  },
  maven: { 'pom.xml': '<modules><module>core</module></modules>', 'core/pom.xml': '', mvnw: '' },
  gradle: { 'settings.gradle.kts': 'include(":app")', 'app/build.gradle.kts': '', 'odd/build.gradle': '', gradlew: '' },
};

test.each([
  ['npm', 'src/a.ts', 'npm test'],
  ['npm', 'tool.py', undefined],
  ['npm', 'client/app.js', undefined],
  ['npm', 'deploy.sh', undefined],
  ['pnpm', 'packages/a/index.js', 'cd packages/a && pnpm test'],
  ['pnpm', 'packages/a/test/fixtures/app/main.py', 'cd packages/a && pnpm test'],
  ['pnpm', 'packages/untested/index.js', undefined],
  ['yarn', 'a.js', 'yarn test'],
  ['bun', 'a.ts', 'bun test'],
  ['venv', 'a.py', '.venv/bin/python -m pytest'],
  ['uv', 'requirements.txt', 'uv run pytest'],
  ['poetry', 'api/app/a.py', 'cd api && poetry run pytest'],
  ['cargo', 'crates/b/src/lib.rs', 'cd crates/b && cargo test'],
  ['cargo', 'Cargo.toml', 'cargo test --workspace'],
  ['go', 'pkg/a.go', 'go test ./...'],
  ['go', 'tools/a.go', 'cd tools && go test ./...'],
  ['just', 'a.py', 'just test'],
  ['cmake', 'src/a.c', 'cmake -B out && cmake --build out && ctest --test-dir out --output-on-failure'],
  ['meson', 'a.c', 'meson setup build && meson test -C build --print-errorlogs'],
  ['mesonBuilt', 'a.c', 'meson test -C out --print-errorlogs'],
  ['maven', 'core/src/A.java', './mvnw test -pl core -am'],
  ['gradle', 'app/src/A.kt', './gradlew app:test'],
])('%s: %s needs %s, however the manifests were saved', (project, file, command) => {
  for (const save of [undefined, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`]) {
    const detector = new Detector(new ProjectFiles(folderWith(PROJECTS[project], save)));
    expect(detector.requiredFor(file)[0]?.[0].command).toBe(command);
  }
});

test.each([
  ['npm', 'a.js', 'CI=1 timeout 60 npm run test --silent -- --bail', 'whole'],
  ['npm', 'a.js', 'npx vitest run --reporter=dot', 'whole'],
  ['npm', 'a.js', 'npm test -- one.js', 'part'],
  ['npm', 'a.js', './node_modules/.bin/vitest run -t "a b"', 'part'],
  ['npm', 'a.js', 'PATH=.:$PATH npm test', 'part'],
  ['npm', 'a.js', 'npm test --help', 'part'],
  ['npm', 'a.js', './npm test', undefined],
  ['npm', 'a.js', 'npm install', undefined],
  ['pnpm', 'packages/a/a.js', 'pnpm test', 'whole'],
  ['pnpm', 'packages/a/a.js', 'pnpm --filter @x/a test', 'whole'],
  ['pnpm', 'packages/a/a.js', 'npm test -w packages/a', 'whole'],
  ['pnpm', 'packages/a/a.js', 'pnpm -C packages/a run test', 'whole'],
  ['pnpm', 'packages/a/a.js', 'pnpm --filter other test', undefined],
  ['venv', 'a.py', '.venv/bin/pytest -xq --tb=short tests/', 'whole'],
  ['venv', 'a.py', 'pytest', 'part'],
  ['venv', 'a.py', 'uv run pytest -k one', 'part'],
  ['uv', 'a.py', 'uv run --frozen python -m pytest -q', 'whole'],
  ['uv', 'a.py', 'uv run pytest tests', 'part'],
  ['cargo', 'crates/a/a.rs', 'cargo test -q -- --nocapture', 'whole'],
  ['cargo', 'crates/b/a.rs', 'cargo test', undefined],
  ['cargo', 'crates/b/a.rs', 'cargo test --workspace', 'whole'],
  ['cargo', 'crates/b/a.rs', 'cargo test -p b', 'whole'],
  ['cargo', 'crates/b/a.rs', 'cargo test --workspace --exclude b', 'part'],
  ['cargo', 'crates/b/a.rs', 'cargo test -p b --no-run', 'part'],
  ['go', 'pkg/a.go', 'go test -race -count=1 ./...', 'whole'],
  ['go', 'pkg/a.go', 'make test', 'whole'],
  ['go', 'pkg/a.go', 'go test -run X ./...', 'part'],
  ['go', 'tools/a.go', 'go test ./...', undefined],
  ['cmake', 'a.c', 'ctest --test-dir out -j4 --output-on-failure', 'whole'],
  ['cmake', 'a.c', 'make test', undefined],
  ['meson', 'a.c', 'meson test -C /tmp/build -v', 'whole'],
  ['mesonBuilt', 'a.c', 'ninja -C out test', 'whole'],
  ['mesonBuilt', 'a.c', 'meson test -C out one', 'part'],
  ['maven', 'core/A.java', 'mvn -q -o clean verify', 'whole'],
  ['maven', 'core/A.java', './mvnw test -DskipTests', 'part'],
  ['gradle', 'app/A.kt', './gradlew check --offline', 'whole'],
  ['gradle', 'app/A.kt', './gradlew :app:test --tests A', 'part'],
  ['gradle', 'odd/A.kt', './gradlew test', undefined],
])('%s, for %s: %j runs %s', (project, file, command, extent) => {
  const root = folderWith(PROJECTS[project]);
  const invocation = invocationOf(readShell(command).parts[0], root);
  const [alternatives] = new Detector(new ProjectFiles(root)).requiredFor(file);
  expect(alternatives.map(({ steps }) => steps.at(-1)(invocation)).find(Boolean)).toBe(extent);
});

test('a check, or a narrower run of one, is told from other uses of its tool', () => {
  const project = { root: folderWith(PROJECTS.go), config: { settings: {} } };
  const commands = ['go test ./pkg -run X', 'make test V=1', 'go generate', 'make test install'];
  expect(commands.map((command) => isCheckRun(readShell(command).parts[0], project))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test('an instrumented command prints and exits as it would have, and reports each run', () => {
  const checks = ['expr 1', 'expr 0', 'expr 1 + 2>&1', 'V=1 expr "a b" >/dev/null', 'expr 0 <<E\nx\nE\n:'];
  const { script } = fc.letrec((tie) => ({
    script: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...checks, 'echo $?', 'false', 'echo $LINENO', 'absent', 'echo $PIPESTATUS'),
      fc
        .tuple(tie('script'), fc.constantFrom('; ', ' && ', ' || ', '\n', ' | cat; '), tie('script'))
        .map((parts) => parts.join('')),
      fc
        .tuple(
          fc.constantFrom(
            '( @ )',
            '{ @; } 2>&1',
            'if @; then echo y; fi',
            'echo "$( @ )"',
            'for n in 1 2; do @; done',
            '{ ! @; }',
            '( set -e; @ )',
          ),
          tie('script'),
        )
        .map(([outer, inner]) => outer.replace('@', () => inner)),
    ),
  }));
  const run = (text) => spawnSync('bash', ['-c', 'set -o pipefail; eval "$0" 2>&1 | cat', text], { encoding: 'utf8' });
  fc.assert(
    fc.property(script, fc.integer({ min: 1, max: 40 }), (command, size) => {
      const probe = CheckProbe.for(`expr 0; ${command}`, ({ words }) => words[0] === 'expr');
      const [plain, probed] = [run(`expr 0; ${command}`), run(probe.script)];
      const chunks = probed.stdout.match(new RegExp(`[^]{1,${size}}`, 'g'));
      const withoutName = (text) => text.replace(/^.*: line/gms, '');
      expect([withoutName(chunks.map((chunk) => probe.filter(chunk)).join('')), probed.status]).toEqual([
        withoutName(plain.stdout),
        plain.status,
      ]);
      expect(probe.runs(() => true)[0]).toMatchObject({ text: 'expr 0', exitCode: 1 });
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 40) },
  );
});

describe('existing tests', () => {
  const js = (...names) => names.map((name) => `it('${name}', () => {\n  expect(${name}()).toBe(1);\n});\n`).join('\n');
  const py = 'import pytest\n\ndef test_a():\n    x = f()\n    assert x == 1\n';
  const rust = 'fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert!(f());\n    }\n}\n';
  const go = 'func TestA(t *testing.T) {\n\tif f() {\n\t\tt.Fatal("no")\n\t}\n}\n';
  const java = 'class ATest {\n  @Test\n  void a() {\n    assertEquals(1, f());\n  }\n}\n';
  const compare = (before, after) => {
    const [old, now] = [before, after].map((files) => new ProjectFiles(folderWith(files)));
    return testChanges(Object.keys({ ...before, ...after }), old, now);
  };

  test.each([
    ['a.test.js', js('a', 'b'), js('a'), '"b" in a.test.js was removed'],
    ['a.test.js', js('a', 'b'), js('a', 'c'), '"b" in a.test.js was removed'],
    ['a.test.js', js('a'), js('a').replace(/^/gm, '// '), '"a" in a.test.js was removed'],
    ['a.test.js', js('a'), js('a').replace('it(', 'it.skip('), '"a" in a.test.js was skipped'],
    ['a.test.js', js('a'), js('a') + js('b').replace('it(', 'it.only('), 'tests in a.test.js were skipped'],
    ['a.test.js', js('a'), js('a').replace('{\n', '{\n  return;\n'), '"a" in a.test.js was emptied'],
    ['test.js', 'assert(f());\n', '', 'test.js was emptied'],
    [
      'test_a.py',
      py,
      py.replace('def', '@pytest.mark.skip(\n    reason="x"\n)\ndef'),
      '"test_a" in test_a.py was skipped',
    ],
    ['test_a.py', py, py.replace('assert x == 1', 'assert True'), '"test_a" in test_a.py was emptied'],
    ['test_a.py', py, py.replace('test_a', '_test_a'), '"test_a" in test_a.py was removed'],
    ['lib.rs', rust, rust.replace('#[test]', '#[test]\n    #[ignore]'), '"a" in lib.rs was skipped'],
    ['lib.rs', rust, 'fn f() {}\n', '"a" in lib.rs was removed'],
    ['a_test.go', go, go.replace('{\n', '{\n\tt.Skip()\n'), '"TestA" in a_test.go was skipped'],
    ['ATest.java', java, java.replace('@Test', '@Disabled\n  @Test'), '"a" in ATest.java was skipped'],
    ['CMakeLists.txt', 'add_test(NAME a COMMAND a)\n', '', '"a" in CMakeLists.txt was removed'],
  ])('%s loses one (%#)', (name, before, after, removal) => {
    expect(compare({ [name]: before }, { [name]: after }).removed).toEqual([removal]);
  });

  test.each([
    ['added', { 'a.test.js': js('a') }, { 'a.test.js': js('b', 'a') }],
    [
      'added and skipped',
      { 'test_a.py': py },
      { 'test_a.py': `${py}\n@pytest.mark.skipif(WIN)\ndef test_b():\n    assert g()\n` },
    ],
    [
      'merged',
      { 'a.test.js': js('a', 'b') },
      { 'a.test.js': "it('c', () => {\n  expect(a()).toBe(1);\n  expect(b()).toBe(1);\n});" },
    ],
    ['moved', { 'a.test.js': js('a', 'b') }, { 'x/b.test.js': js('b', 'a') }],
    ['renamed', { 'test_a.py': py }, { 'test_a.py': py.replace('test_a', 'test_b') }],
    ['reformatted', { 'a.test.js': js('a') }, { 'a.test.js': '\uFEFFit("a", () => { expect( a() ).toBe(1) })\r\n' }],
    ['given another assertion', { 'test_a.py': py }, { 'test_a.py': `${py}    assert g()\n` }],
  ])('one that is %s is no loss', (_, before, after) => {
    expect(compare(before, after)).toEqual({ removed: [], changed: [] });
  });

  test('a changed expectation is listed, and a file renamed out of reach is a loss', () => {
    expect(compare({ 'test_a.py': py }, { 'test_a.py': py.replace('== 1', '== 2') })).toEqual({
      removed: [],
      changed: ['test_a.py'],
    });
    expect(compare({ 'tests/test_a.py': py }, { 'tests/off_a.py': py }).removed).toHaveLength(1);
  });
});

test('failures are alike if no new test fails, whatever their times', () => {
  const run = (...names) =>
    `${names.map((name) => `--- FAIL: ${name} (${Math.random()}s)`).join('\n')}\n[Exit code 1.]`;
  expect([failsAlike(run('A'), run('A', 'B')), failsAlike(run('A', 'C'), run('A', 'B'))]).toEqual([true, false]);
  expect(failsAlike('got 4\nmake: *** Error 1', 'got 3\nmake: *** Error 1')).toBe(false);
});

test('a goal that was saved with the digest of its whole Makefile still holds', () => {
  const Makefile = 'all:\n\ttrue\ntest:\n\tfalse\n';
  const definitions = { Makefile: createHash('sha256').update(Makefile).digest('hex') };
  const seal = { commands: ['make test'], files: {}, definitions, tests: {} };
  expect(brokenParts(folderWith({ Makefile }), seal)).toEqual([]);
  expect(brokenParts(folderWith({ Makefile: Makefile.replace('false', 'true') }), seal)).toEqual(['Makefile']);
});
