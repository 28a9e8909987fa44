import { expect, test } from 'vitest';
import { findProblems } from '../../scripts/layers.mjs';

const inRuntime = (...pairs) => findProblems(pairs.map((pair) => pair.map((path) => `src/runtime/${path}.ts`)));

test('an import of an earlier layer, or one way within a row, is no problem', () => {
  expect(inRuntime(['agent/run', 'base/errors'], ['sandbox/a', 'permissions/b'], ['index', 'sdk/agent'])).toEqual([]);
});

test('an import of a later layer is named', () => {
  expect(inRuntime(['agent/run', 'features/web/tools'])).toEqual([
    'src/runtime/agent/run.ts imports src/runtime/features/web/tools.ts, of a later layer',
  ]);
});

test('a folder that is in no layer is named', () => {
  expect(inRuntime(['misc/a', 'base/errors'])).toEqual(['src/runtime/misc/a.ts is in no layer']);
});

test.each([
  ['two folders of a row', ['config/a', 'providers/b'], ['providers/c', 'config/d']],
  [
    'three features',
    ['features/a/x', 'features/b/x'],
    ['features/b/y', 'features/c/x'],
    ['features/c/y', 'features/a/y'],
  ],
  ['a folder and its subfolder', ['agent/a', 'agent/log/b'], ['agent/log/c', 'agent/d']],
])('each import in a cycle between %s is named', (_, ...imports) => {
  expect(inRuntime(...imports)).toEqual(imports.map(() => expect.stringContaining('is part of a cycle')));
});

test.each([
  ['src/tui/chat.ts', 'src/runtime/agent/loop/loop.ts'],
  ['src/tui/chat.ts', 'src/runtime/protocol/events.ts'],
  ['src/tui/chat.ts', 'src/cli/main.ts'],
  ['src/tui/chat.ts', 'src/hosts/acp/server.ts'],
  ['src/hosts/acp/server.ts', 'src/tui/chat.ts'],
  ['src/text/calls.ts', 'src/tui/chat.ts'],
  ['src/cli/main.ts', 'src/runtime/sdk/agent.ts'],
  ['src/hosts/acp/server.ts', 'src/hosts/bridge/api.ts'],
  ['src/runtime/sdk/agent.ts', 'src/text/calls.ts'],
])('%s may not import %s', (from, to) => {
  expect(findProblems([[from, to]])).toEqual([`${from} imports ${to}, which is no entry point for it`]);
});

test('a client imports its own files, the entry points, and the clients below it', () => {
  const imports = [
    ['src/hosts/acp/server.ts', 'src/hosts/acp/thread.ts'],
    ['src/tui/chat.ts', 'src/runtime/index.ts'],
    ['src/cli/main.ts', 'src/hosts/acp/server.ts'],
    ['src/use/commands/main.ts', 'src/runtime/protocol/events.ts'],
  ];
  expect(findProblems(imports)).toEqual([]);
});
