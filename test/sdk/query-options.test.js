import { expect, test } from 'vitest';
import { query } from '../../src/runtime/index.ts';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

const write = (file_path) => call('write', { file_path, content: 'x' });
const touch = (name) => call('bash', { command: `touch ${name}` });

async function run(calls, options) {
  const world = await createWorld({ script: calls.length > 0 ? [{ calls }] : [] });
  const place = { config: world.configPath, env: world.env, cwd: world.workspace };
  const messages = [];
  for await (const message of query({ prompt: 'go', options: { ...place, ...options } })) messages.push(message);
  return { world, messages, system: world.model.requests[0]?.body.messages[0].content };
}

test('allowedTools run unasked, disallowedTools never, and canUseTool decides the rest', async () => {
  const asked = [];
  const { world } = await run([touch('a'), write('b'), write('c'), write('d')], {
    allowedTools: ['Bash(touch:*)'],
    disallowedTools: ['Write(b)'],
    canUseTool: (_, { file_path }) => asked.push(file_path) && { behavior: file_path === 'c' ? 'allow' : 'deny' },
  });
  expect(asked).toEqual(['c', 'd']);
  expect(['a', 'b', 'c', 'd'].filter(world.exists)).toEqual(['a', 'c']);
});

test.each([
  ['acceptEdits', undefined, ['edit']],
  ['bypassPermissions', undefined, ['edit', 'command']],
  ['plan', () => ({ behavior: 'allow' }), []],
  ['dontAsk', () => ({ behavior: 'allow' }), []],
])('permissionMode %s', async (permissionMode, canUseTool, made) => {
  const { world, messages } = await run([write('edit'), touch('command')], { permissionMode, canUseTool });
  expect(['edit', 'command'].filter(world.exists)).toEqual(made);
  expect(messages[0]).toMatchObject({ permissionMode });
});

test("systemPrompt takes the place of a3s's own, or adds to it", async () => {
  const usual = (await run([])).system;
  expect((await run([], { systemPrompt: 'Be a pirate.' })).system).toBe('Be a pirate.');
  const preset = { type: 'preset', preset: 'claude_code', append: 'Be brief.' };
  expect((await run([], { systemPrompt: preset })).system).toBe(`${usual}\n\nBe brief.`);
});

test("hooks get Claude Code's input and give its output, and one that fails approves nothing", async () => {
  const heard = [];
  const guard = async ({ tool_input: { file_path } }) => {
    if (file_path.endsWith('broken')) throw new Error('oops');
    const denial = { permissionDecision: 'deny', permissionDecisionReason: 'Locked.' };
    return file_path.endsWith('.lock') ? { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } } : {};
  };
  const listen = (input, id) => void heard.push([input.hook_event_name, input.tool_name, id === input.tool_use_id]);
  const hooks = {
    PreToolUse: [{ matcher: 'Write|Edit', hooks: [guard, () => {}] }],
    PostToolUse: [{ hooks: [listen] }],
    Stop: [{ hooks: [listen] }],
  };
  const { world } = await run([write('a'), write('a.lock'), write('broken')], { mode: 'auto', hooks });
  expect(['a', 'a.lock', 'broken'].filter(world.exists)).toEqual(['a']);
  expect(world.results()[1]).toContain('Locked.');
  expect(heard).toEqual([
    ['PostToolUse', 'Write', true],
    ['Stop', undefined, true],
  ]);
});

test.each([
  [{ hooks: { PreTool: [] } }, 'options.hooks.PreTool is unknown'],
  [{ hooks: { Stop: [{ matcher: '(', hooks: [] }] } }, 'regular expression'],
  [{ permissionMode: 'plan', mode: 'auto' }, 'either mode or permissionMode'],
  [{ disallowedTools: ['Bash(rm'] }, 'closing )'],
  [{ disallowedTools: ['Bsah'] }, 'names no tool'],
  [{ systemPrompt: 3 }, 'options.systemPrompt must be'],
])('%j is refused', (options, message) => expect(run([], options)).rejects.toThrow(message));
