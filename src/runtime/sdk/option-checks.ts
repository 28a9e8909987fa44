import { A3sError, attempt } from '../base/errors.ts';
import {
  anyObject,
  byName,
  type Check,
  callback,
  choice,
  count,
  duration,
  fields,
  flag,
  is,
  isObject,
  listOf,
  number,
  spelled,
  text,
  whole,
  withMethods,
  words,
} from '../base/validate.ts';
import { readRules } from '../config/rule-syntax.ts';
import { checkHarness } from '../features/harness/recipe.ts';
import { checkRetrievalOptions } from '../features/retrieval/options.ts';
import { PLANNING_MODES } from '../features/subagents/config.ts';
import { POLICY_SCHEMA } from '../protocol/projection.ts';
import { DECISIONS } from './part-options.ts';
import { OWN_TOOLS } from './tool-info.ts';

/** The checks of what an embedding program adds to a session. */

export const rules = listOf((value, path) => {
  text(value, path);
  readRules([value as string], OWN_TOOLS, { name: path });
});
// Unicode classes are slow to build, so this pattern is not made at the start.
export const checkName = is(
  '1 to 64 letters, digits, _, :, . or -',
  (value) => typeof value === 'string' && /^[\p{L}\p{M}\p{N}_:.-]{1,64}$/u.test(value),
);

/** Rules and the pipeline know a3s's own tools by name, so no other may have one of these. */
const isReserved = (name: string): boolean =>
  /^(mcp_.*|agent)$/.test(name) || (OWN_TOOLS.has(name) && !OWN_TOOLS.get(name)?.isUnreserved);

const toolName: Check = (value, path) => {
  spelled('1 to 64 letters, digits, _ or -', /^[\w-]{1,64}$/)(value, path);
  if (isReserved((value as string).toLowerCase()))
    throw new A3sError('INVALID_ARGUMENT', `${path} is ${value}, a name of a3s's own.`, 'Choose another.');
};

const objectSchema = is(
  'a JSON Schema of type "object"',
  (value) => isObject(value) && (value.type ?? 'object') === 'object',
);

export const checkTool = fields(
  { name: toolName, description: text, parameters: objectSchema, readOnly: flag, execute: callback },
  ['name', 'description', 'execute'],
);

export const checkSkill = fields({ name: checkName, description: text, content: words, allowedTools: rules }, [
  'name',
  'content',
]);

export const checkAgent = fields(
  {
    name: checkName,
    description: text,
    prompt: text,
    tools: rules,
    disallowedTools: rules,
    readOnly: flag,
    model: text,
    maxSteps: count,
  },
  ['name', 'description'],
);

export const checkMcpServer = fields({
  transport: choice(['stdio', 'streamable-http', 'sse', 'http']),
  command: text,
  args: listOf(text),
  env: byName(text),
  cwd: text,
  url: spelled('an address that starts with http:// or https://', /^https?:\/\//i),
  headers: byName(text),
  oauth: anyObject,
  enabled: flag,
  toolTimeoutSecs: whole,
  startupTimeoutSecs: whole,
});

const guardFields = fields({
  checkBeforeLlm: callback,
  recordAfterLlm: callback,
  checkBeforeTool: callback,
  timeoutMs: duration,
});

/** A misspelt check must not pass for consent. One that has a check may keep its own state beside it. */
export const checkBudgetGuard: Check = (value, path) => {
  anyObject(value, path);
  const guard = value as Record<string, unknown>;
  const isState = (key: string) => typeof guard[key] !== 'function' && !/^(check|record|timeout)/.test(key);
  guardFields(Object.fromEntries(Object.entries(guard).filter(([key]) => !isState(key))), path);
};

const compiles = (pattern: string): boolean => Boolean(attempt(() => new RegExp(pattern)));

export const checkHookMatcher = fields({
  tool: text,
  pathPattern: text,
  commandPattern: is('the text of a regular expression', (value) => typeof value === 'string' && compiles(value)),
});

export const checkHookConfig = fields({ priority: number('a number', Number.isFinite), timeoutMs: duration });

export const checkVerifyCommands = listOf(
  fields({ id: words, kind: text, description: text, command: words, required: flag, timeoutMs: duration }, [
    'command',
  ]),
);

export const PART_CHECKS = {
  modelClient(value, path) {
    withMethods('complete')(value, path);
    const { id, contextWindow } = value as Record<string, unknown>;
    fields({ id: words, contextWindow: count })({ id, contextWindow }, path);
  },
  temperature: number('a number from 0 to 2', (value) => value >= 0 && value <= 2),
  planningMode: choice(PLANNING_MODES),
  role: text,
  guidelines: text,
  responseStyle: text,
  outputLanguage: text,
  extra: text,
  pathRules: listOf(fields({ glob: words, text: words }, ['glob', 'text'])),
  contextProviders: listOf((value, path) => {
    withMethods('query')(value, path);
    const { name, timeoutMs, maxBytes } = value as Record<string, unknown>;
    fields({ name: words, timeoutMs: duration, maxBytes: count }, ['name'])({ name, timeoutMs, maxBytes }, path);
  }),
  evidenceEvents: flag,
  memoryStore: fields({ type: choice(['file']), dir: words }, ['type', 'dir']),
  tools: listOf(checkTool),
  mcpServers: byName(checkMcpServer),
  workspaceRetrieval: checkRetrievalOptions,
  skillDirs: listOf(text),
  inlineSkills: listOf(checkSkill),
  agentDirs: listOf(text),
  workerAgents: listOf(checkAgent),
  autoDelegation: fields({
    enabled: flag,
    autoParallel: flag,
    allowManualDelegation: flag,
    minConfidence: number('a number from 0 to 1', (value) => value >= 0 && value <= 1),
    maxTasks: count,
  }),
  permissionPolicy: fields({
    deny: rules,
    ask: rules,
    allow: rules,
    defaultDecision: choice(DECISIONS),
    enabled: flag,
  }),
  budgetGuard: checkBudgetGuard,
  toolResultTransformPolicy: fields({
    schema: choice([POLICY_SCHEMA]),
    maxOutputBytes: count,
    headBytes: whole,
    tailBytes: whole,
    foldRepeatedLines: flag,
    repeatedLineThreshold: number('a whole number, 2 or more', (value) => Number.isSafeInteger(value) && value >= 2),
    structuredSampleItems: whole,
  }),
  harness: checkHarness,
  hostParts: byName(fields({ system: text, tools: listOf(checkTool), beforeRequest: callback, afterReply: callback })),
  maxParseRetries: whole,
  circuitBreakerThreshold: count,
  toolTimeoutMs: duration,
  autoCompact: flag,
  maxContextTokens: count,
} satisfies Record<string, Check>;
