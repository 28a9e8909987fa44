import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { ROOT, runCalls } from '../support/world.js';

const bin = (name) => JSON.stringify(join(ROOT, 'node_modules/.bin', name));
// The checkout may lie in a folder that the sandbox hides, such as /tmp.
const visible = `sandbox { writable = [${JSON.stringify(join(ROOT, 'node_modules'))}] }`;

const LANGUAGES = {
  TypeScript: {
    config: `lsp "typescript" { command = [${bin('tsc')}, "--lsp", "--stdio"] }`,
    files: {
      'tsconfig.json': '{ "compilerOptions": { "strict": true } }',
      'lib.ts': 'export function double(n: number): number {\n  return n * 2;\n}\n',
      'main.ts': "import { double } from './lib';\ndouble(1);\nconst old: string = 1;\n",
    },
    end: 'ts',
    defined: 'lib.ts:1:17',
  },
  Python: {
    config: `lsp "python" { command = [${bin('pyright-langserver')}, "--stdio"] }`,
    files: {
      'lib.py': 'def double(n: int) -> int:\n    return n * 2\n',
      'main.py': 'from lib import double\ndouble(1)\nold: str = 1\n',
    },
    end: 'py',
    defined: 'lib.py:1:5',
  },
};

describeWith('bubblewrap', 'real language servers', () => {
  describe.each(Object.entries(LANGUAGES))('%s', (_, { config, files, end, defined }) => {
    const [lib, main] = [`lib.${end}`, `main.${end}`];
    const edit = (old_string, new_string) => call('edit', { file_path: main, old_string, new_string });
    const run = async (...calls) => (await runCalls(calls, { config: `${config} ${visible}`, files })).results;

    test('outlines, searches and navigates', async () => {
      const at = (operation) => call('code_navigation', { operation, path: main, line: 1, character: 2 });
      const [outline, definition, references, search] = await run(
        call('code_symbols', { operation: 'outline', path: lib }),
        at('definition'),
        at('references'),
        call('code_symbols', { operation: 'search', query: 'double' }),
      );
      expect([outline, definition, references, search]).toEqual([
        expect.stringMatching(/^function double 1:/),
        defined,
        expect.stringContaining(`${main}:2:1`),
        expect.stringContaining(`function double ${lib}:1:`),
      ]);
    });

    test('an edit reports the errors that it introduced, and only those', async () => {
      const [known, broken, repaired] = await run(
        call('code_diagnostics', { path: main }),
        edit('double(1)', '\ndouble("x")'),
        edit('"x"', '2'),
      );
      expect(known).toMatch(new RegExp(`^${main}:3:\\d+ error: `));
      expect(broken.match(/^\S+ error/gm)).toEqual([`${main}:3:8 error`]);
      expect(repaired).toBe(`Updated ${main} (+1 -1).`);
    });

    test('an edit reports what it broke in a file that the model has read', async () => {
      const [, result] = await run(
        call('read', { file_path: main }),
        call('edit', { file_path: lib, old_string: 'double', new_string: 'twice' }),
      );
      expect(result).toMatch(new RegExp(`\\n${main}:1:\\d+ error: .*double`));
    });

    test("sees a command's change to another file", async () => {
      const diagnose = call('code_diagnostics', { path: main });
      const [before, , after] = await run(
        diagnose,
        call('bash', { command: `sed -i s/double/twice/ ${lib}` }),
        diagnose,
      );
      expect([before.includes('double'), after.includes('double')]).toEqual([false, true]);
    });
  });

  const diagnose = call('code_diagnostics', { path: 'a.xyz' });
  const server = 'lsp "xyz" { command = ["server"] extensions = ["xyz"] }';
  const withServer = (script) => ({
    config: server,
    files: { 'a.xyz': 'x', 'node_modules/.bin/server': `#!/bin/sh\n${script}` },
    prepare: (world) => chmodSync(world.path('node_modules/.bin/server'), 0o755),
  });

  test("a project's own server cannot write, and its failure is a clear result", async () => {
    const { world, results } = await runCalls([diagnose], withServer('touch planted'));
    expect([world.exists('planted'), results[0]]).toEqual([
      false,
      expect.stringContaining('No xyz language server would start'),
    ]);
  });

  test("the workspace's own program is not started where a command would ask", async () => {
    const { results } = await runCalls([call('code_diagnostics', { path: 'a.go' })], {
      files: { 'a.go': '', 'node_modules/.bin/gopls': '#!/bin/sh' },
      prepare: (world) => chmodSync(world.path('node_modules/.bin/gopls'), 0o755),
      session: { mode: 'plan' },
    });
    expect(results[0]).not.toContain('would start');
  });

  test('none starts outside a sandbox unasked', async () => {
    const { world, results } = await runCalls([diagnose], {
      ...withServer('touch planted'),
      session: { mode: 'default', sandbox: 'off' },
    });
    expect([world.exists('planted'), results[0]]).toEqual([false, expect.stringContaining('only in auto mode')]);
  });

  test('a server that hangs does not hold up an edit for good, and a missing one is named', async () => {
    const { results } = await runCalls(
      [call('write', { file_path: 'a.xyz', content: 'y' })],
      withServer('cat > /dev/null'),
    );
    expect(results).toEqual(['Updated a.xyz (+1 -1).']);
    expect((await runCalls([diagnose], { config: server, files: { 'a.xyz': '' } })).results[0]).toContain(
      'is installed (server)',
    );
  });
});
