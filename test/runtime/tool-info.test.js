import { expect, test } from 'vitest';
import { readRules } from '../../src/runtime/config/rule-syntax.ts';
import { isHarmless } from '../../src/runtime/features/flows/steps.ts';
import { OWN_TOOLS } from '../../src/runtime/sdk/tool-info.ts';
import { describeCall } from '../../src/text/calls.ts';
import { createWorld } from '../support/world.js';

test("each of a session's tools has a title", async () => {
  const session = await (await createWorld()).session();
  const names = (await session.toolDefinitions()).map(({ name }) => name);
  expect(names).toContain('bash');
  expect(names.filter((name) => !OWN_TOOLS.has(name))).toEqual([]);
});

test('a rule can name each tool', () => {
  const names = [...OWN_TOOLS.keys()];
  expect(readRules(names, OWN_TOOLS, { name: 'deny', check: {} })).toEqual(names);
});

test("a flow does not take a program's own code_ tool to be read-only", () => {
  expect(['code_symbols', 'code_navigation', 'code_diagnostics', 'code_format'].map(isHarmless)).toEqual([
    true,
    true,
    true,
    false,
  ]);
});

test.each([
  ['Read', { file_path: 'a.txt', offset: 3 }, 'Read', 'a.txt'],
  ['apply_patch', { patch: '*** Update File: a\n*** Move to: b\n' }, 'Patch', 'a b'],
  ['git', { command: 'checkout', ref: 'main', force: true }, 'Git', 'checkout main --force'],
  ['mcp__Docs__find', {}, 'Docs: find', '{}'],
  ['mcp__use_browser__agent_browser_open', {}, 'Browser open', ''],
  ['constructor', { query: 'x' }, 'constructor', ''],
])('a call of %s is named for people', (name, args, title, subject) => {
  expect(describeCall(name, args)).toEqual({ title, subject });
});
