import { A3sError } from '../base/errors.ts';
import { readMcpServer } from '../features/mcp/settings.ts';
import { EFFORTS } from '../protocol/effort.ts';
import { AclError } from './acl.ts';
import { hookReader } from './hooks.ts';
import {
  block,
  cumulative,
  flag,
  list,
  matching,
  named,
  number,
  oneOf,
  type Reader,
  type Shape,
  secureUrl,
  text,
  url,
} from './readers.ts';
import { HOST_PATTERN, parseRules } from './rule-syntax.ts';
import { storageKeys } from './storage.ts';

const count = number('a whole number above 0', (value) => Number.isSafeInteger(value) && value > 0);
const duration = number('milliseconds, from 1 to 2147483647', (value) => value >= 1 && value < 2 ** 31);
const checkSeconds = number('seconds, above 0 and up to 86400', (value) => value > 0 && value <= 86_400);
const amount = number('a number, 0 or more', (value) => Number.isFinite(value) && value >= 0);
const fraction = number('a number above 0, up to 1', (value) => value > 0 && value <= 1);
const headerValue = matching(/^[ -~]*$/, 'text of printable ASCII characters');
const rule: Reader<string[]> = (node, path, scope) => {
  const given = matching(/\S/, 'a list of rules such as "edit" or "bash(git status)"')(node, path, scope);
  try {
    return given === undefined ? [] : parseRules(given);
  } catch (error) {
    const { message, suggestion } = A3sError.from(error);
    throw new AclError(node.at, `in ${path}, ${message}`, suggestion);
  }
};
const rules: Reader<string[]> = (node, path, scope) => list(rule)(node, path, scope)?.flat();

const connection = {
  api: oneOf(['chat', 'responses', 'messages'] as const),
  apiKey: headerValue,
  baseUrl: url,
  headers: named(headerValue),
  sessionIdHeader: matching(/^[\w-]+$/, 'a header name'),
};

const model = {
  ...connection,
  name: text,
  family: text,
  releaseDate: text,
  toolCall: flag,
  temperature: flag,
  reasoning: flag,
  attachment: flag,
  modalities: block({ input: list(text), output: list(text) }),
  limit: block({ context: count, output: count }),
  cost: block({ input: amount, output: amount, cacheRead: amount, cacheWrite: amount }),
};

const provider = { ...connection, models: named(block(model)) };

const engine = { enabled: flag, weight: amount, baseUrl: url, apiKey: headerValue };
const seconds = number('seconds, above 0 and up to 60', (value) => value > 0 && value <= 60);
const privateHost = matching(
  /^(((\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d+)?|\d+(\.\d+){3}\/([12]?\d|3[0-2])|[\da-f]*:[\da-f:]+\/(\d?\d|1[01]\d|12[0-8]))$/i,
  'a list of hosts such as "localhost:3000", "*.corp.example" or "10.1.0.0/16", without http://',
);

const telemetry = {
  endpoint: url,
  protocol: oneOf(['http/protobuf', 'http/json'] as const),
  headers: named(headerValue),
  serviceName: text,
  attributes: named(text),
  captureContent: flag,
  traceparent: matching(/^00-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/, 'a W3C traceparent'),
};

const limits = {
  maxToolRounds: count,
  maxParallelTasks: count,
  maxContinuationTurns: count,
  maxRetries: number('a whole number, 0 or more', (value) => Number.isSafeInteger(value) && value >= 0),
  duplicateToolCallThreshold: count,
  thinkingBudget: count,
  llmApiTimeoutMs: duration,
  autoCompactThreshold: fraction,
  projectDocMaxBytes: count,
};

const unchecked: Reader<true> = () => true;
const headless = {
  browserPath: text,
  backend: unchecked,
  maxTabs: unchecked,
  autoDownloadMoli: unchecked,
  proxyUrl: unchecked,
};

const settings = {
  defaultModel: matching(/^[^/]+\/.+$/, 'written "provider/model"'),
  os: secureUrl,
  effort: oneOf(EFFORTS),
  notify: oneOf(['auto', 'bell', 'off'] as const),
  providers: named(block(provider)),
  permissions: cumulative(block({ deny: rules, ask: rules, allow: rules })),
  sandbox: block({
    network: flag,
    readable: list(text),
    writable: list(text),
    allowHosts: list(
      matching(HOST_PATTERN, 'a list of hosts such as "example.com" or "*.example.com", without http://'),
    ),
  }),
  verify: block({ commands: list(matching(/\S/, 'a list of commands')), verifier: flag, timeout: checkSeconds }),
  memoryDir: matching(/\S/, 'a folder'),
  memory: block({ llmExtraction: flag, llmExtractionMaxItems: count }),
  checkpoints: block({ maxFileBytes: count, maxTotalBytes: count }),
  lsp: named(block({ command: list(text), extensions: list(text), enabled: flag })),
  taskScheduler: block({ maxActive: count, agingIntervalMs: duration }),
  flowDir: text,
  hooks: named(hookReader(duration)),
  skillDirs: list(text),
  agentDirs: list(text),
  skillDir: text,
  agentDir: text,
  web: block({ allowPrivateHosts: list(privateHost) }),
  search: block({ timeout: seconds, engine: named(block(engine)), health: unchecked, headless: block(headless) }),
  mcpServers: named(readMcpServer),
  mcpDir: text,
  fleet: block({
    address: matching(/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, 'written "host:port", without http://'),
    namespace: matching(/\S/, 'a name'),
    taskQueue: matching(/\S/, 'a name'),
    tls: flag,
    apiKey: headerValue,
    workspace: matching(/^(\/|[a-z]:[\\/])/i, 'a full path'),
    timeoutMs: number('milliseconds, from 1000 to 3600000', (value) => value >= 1000 && value <= 3_600_000),
    pollMs: number('milliseconds, from 10 to 10000', (value) => value >= 10 && value <= 10_000),
  }),
  ...storageKeys(duration),
  telemetry: block(telemetry),
  autoDelegation: block({
    enabled: flag,
    autoParallel: flag,
    allowManualDelegation: flag,
    minConfidence: number('a number from 0 to 1', (value) => value >= 0 && value <= 1),
    maxTasks: count,
  }),
  ...limits,
};

export const readSettings: Reader<Settings> = block(settings);
export const LIMIT_KEYS = Object.keys(limits) as (keyof Limits)[];

export type Settings = Shape<typeof settings>;
export type Limits = Shape<typeof limits>;
export type TelemetrySettings = Shape<typeof telemetry>;
export type ProviderSettings = Shape<typeof provider>;
export type EngineSettings = Shape<typeof engine>;
export type ModelSettings = Shape<typeof model>;
