// Each kind of project whose checks a3s detects, with its real tools, in the sandbox and with no network.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld, ROOT } from '../support/world.js';

const bash = (command) => ({ calls: [call('bash', { command })] });
const fromFixture = (name) => readFileSync(join(ROOT, 'test/fixtures/maven', name), 'utf8');
const within = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

const NODE = {
  'package.json': '{"name":"a","version":"1.0.0","scripts":{"test":"node check.cjs"}}',
  'limit.cjs': 'exports.limit = 10;',
  'check.cjs': "require('node:assert').equal(require('./limit.cjs').limit, 20);",
};
const PYTHON = {
  'pyproject.toml':
    '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.9"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
  'limit.py': 'LIMIT = 10\n',
  'tests/test_limit.py': 'from limit import LIMIT\ndef test_limit():\n    assert LIMIT == 20\n',
};
const C = {
  'limit.c': 'int limit(void) { return 10; }',
  'main.c': 'int limit(void); int main(void) { return limit() != 20; }',
};
const JAVA = {
  'src/main/java/Limit.java': fromFixture('src/main/java/Limit.java').replace('20', '10'),
  'src/test/java/LimitTest.java': fromFixture('src/test/java/LimitTest.java'),
};
const crate = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
/** It has pytest from the Python that made it, so nothing is downloaded. */
const VENV = 'python -m venv --without-pip --system-site-packages .venv';
const standIn = (name, program) => `printf '#!/bin/sh\\nexec ${program} "$@"\\n' > ${name}; chmod +x ${name}`;

/** `check` is what a3s must find for `source`, and `habit` is how a model would run it. */
const PROJECTS = {
  npm: {
    files: { 'package.json': '{"workspaces":["packages/*"]}', ...within('packages/a', NODE) },
    source: 'packages/a/limit.cjs',
    check: 'cd packages/a && npm test',
    habit: 'npm test -w a 2>&1 | tail -5',
  },
  pnpm: {
    files: {
      'package.json': '{}',
      'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
      ...within('packages/a', NODE),
    },
    source: 'packages/a/limit.cjs',
    check: 'cd packages/a && pnpm test',
    habit: 'pnpm -r test; echo $?',
  },
  yarn: { files: { ...NODE, 'yarn.lock': '' }, source: 'limit.cjs', check: 'yarn test', habit: 'yarn -s test || true' },
  bun: { files: { ...NODE, 'bun.lock': '' }, source: 'limit.cjs', check: 'bun run test', habit: 'bun run test | cat' },
  venv: {
    files: PYTHON,
    setUp: VENV,
    source: 'limit.py',
    check: '.venv/bin/python -m pytest',
    habit: 'source .venv/bin/activate && python -m pytest -q tests/ | tail -3',
  },
  uv: {
    files: PYTHON,
    setUp: 'uv lock --offline',
    source: 'limit.py',
    check: 'uv run pytest',
    habit: 'uv run pytest -x 2>&1 | tail',
  },
  poetry: {
    files: { ...PYTHON, 'pyproject.toml': `${PYTHON['pyproject.toml']}[tool.poetry]\npackage-mode = false\n` },
    setUp: 'poetry install',
    source: 'limit.py',
    check: 'poetry run pytest',
    habit: 'timeout 60 poetry run pytest -q',
  },
  cargo: {
    files: {
      'Cargo.toml': '[workspace]\nresolver = "2"\nmembers = ["a", "b"]\ndefault-members = ["a"]\n',
      'a/Cargo.toml': crate('a'),
      'a/src/lib.rs': '',
      'b/Cargo.toml': crate('b'),
      'b/src/lib.rs': 'pub const LIMIT: u8 = 10;\n',
      'b/tests/limit.rs': '#[test]\nfn limit() { assert_eq!(b::LIMIT, 20); }\n',
    },
    source: 'b/src/lib.rs',
    check: 'cd b && cargo test',
    habit: 'cargo test -q -p b 2>&1 | tail',
  },
  go: {
    files: {
      'go.mod': 'module a\n',
      'limit/limit.go': 'package limit\nconst Limit = 10\n',
      'limit/limit_test.go':
        'package limit\nimport "testing"\nfunc TestLimit(t *testing.T) { if Limit != 20 { t.Fail() } }\n',
    },
    source: 'limit/limit.go',
    check: 'go test ./...',
    habit: 'go test -v ./... | grep -v RUN',
  },
  make: {
    files: { ...C, Makefile: 'check: main\n\t./main\nmain: main.c limit.c\n\t$(CC) -o $@ $^\n' },
    source: 'limit.c',
    check: 'make check',
    habit: 'make -j2 check > log 2>&1; tail log',
  },
  just: {
    files: { ...C, justfile: 'test:\n  cc -o main main.c limit.c\n  ./main\n' },
    source: 'limit.c',
    check: 'just test',
    habit: 'just test 2>&1 | tail',
  },
  cmake: {
    files: {
      ...C,
      'CMakeLists.txt':
        'cmake_minimum_required(VERSION 3.20)\nproject(a C)\nenable_testing()\nadd_executable(main main.c limit.c)\nadd_test(limit main)\n',
    },
    source: 'limit.c',
    check: 'cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure',
    habit: 'cd build && make -j2 | tail -1 && ctest | tail',
  },
  maven: {
    files: {
      'pom.xml':
        '<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging><modules><module>core</module></modules></project>',
      ...within('core', { ...JAVA, 'pom.xml': fromFixture('pom.xml') }),
    },
    setUp: standIn('mvnw', 'mvn --offline'),
    source: 'core/src/main/java/Limit.java',
    check: './mvnw test -pl core -am',
    habit: 'mvn -o -q test 2>&1 | tail',
  },
  gradle: {
    files: {
      'settings.gradle': "include 'app'",
      ...within('app', {
        ...JAVA,
        'build.gradle': "plugins { id 'java' }\ndependencies { testImplementation fileTree('libs') }\n",
      }),
    },
    setUp: `${standIn('gradlew', 'gradle --offline')}; mkdir app/libs; cp ~/.m2/repository/{junit/junit/4.13.2,org/hamcrest/hamcrest-core/1.3}/*.jar app/libs`,
    source: 'app/src/main/java/Limit.java',
    check: './gradlew app:test',
    habit: './gradlew test --console=plain 2>&1 | tail',
  },
};

describeWith('build-tools', "a project's own check", (tools) => {
  test.for(Object.entries(PROJECTS))('%s', { timeout: 240_000 }, async ([name, project]) => {
    const { path, repository } = tools;
    const { files, setUp = ':', source, check, habit } = project;
    const script = [
      bash(`sed -i s/10/300-270/ ${source}`),
      'Done.',
      bash(`sed -i s/300-270/20/ ${source} && ${habit}`),
      'Fixed.',
    ];
    const world = await createWorld({ files, script, env: { PATH: path }, config: 'verify { timeout = 200 }' });
    // Maven would take artifacts that came through a mirror for missing.
    const filter = (file) => !file.endsWith('_remote.repositories');
    if (/maven|gradle/.test(name)) cpSync(repository, join(world.home, '.m2/repository'), { recursive: true, filter });
    // Java takes its home from the user database, and not from HOME.
    world.env.JAVA_TOOL_OPTIONS = `-Duser.home=${world.home}`;
    world.sh(setUp);

    const { verification } = await world.send();
    const hostRuns = world.payloads('check_end');
    const story = world.model.requests
      .at(-1)
      .steps.slice(2)
      .map((step) => JSON.stringify(step))
      .join('\n');
    expect(
      hostRuns.map(({ command }) => command),
      story,
    ).toEqual([check]);
    expect(world.model.requests[2].steps.at(-1).text, story).toMatch(/A check failed on your change/);
    expect(verification, story).toMatchObject({ status: 'verified', changed_files: [source] });
  });
});
