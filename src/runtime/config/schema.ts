import { A3sError } from '../base/errors.ts';
import { EFFORTS } from '../protocol/effort.ts';
import { AclError } from './acl.ts';
import { publicAddress } from './print.ts';
import {
  amount,
  block,
  count,
  cumulative,
  duration,
  flag,
  headerValue,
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
  whole,
} from './readers.ts';
import { HOST_PATTERN, parseRules } from './rule-syntax.ts';
import type { ConfigSection } from './section.ts';

const SECRET_HEADER = /auth|key|token|secret|cookie/i;

const fraction = number('a number above 0, up to 1', (value) => value > 0 && value <= 1);
const rule: Reader<string[]> = (node, path, scope) => {
  const given = matching(/\S/, 'a list of rules such as "edit" or "bash(git status)"')(node, path, scope);
  try {
    return given === undefined ? [] : parseRules(given, scope.tools ?? new Map());
  } catch (error) {
    const { message, suggestion } = A3sError.from(error);
    throw new AclError(node.at, `in ${path}, ${message}`, suggestion);
  }
};
const rules: Reader<string[]> = (node, path, scope) => list(rule)(node, path, scope)?.flat();

/** It becomes part of a host's name. */
const hostLabel = matching(/^[\w-]+$/, 'a name of letters, digits and hyphens');
const modelRef = matching(/^[^/]+\/.+$/, 'written "provider/model"');

const connection = {
  api: oneOf(['chat', 'responses', 'messages'] as const),
  apiKey: headerValue,
  apiKeyCommand: matching(/\S/, 'a shell command'),
  baseUrl: url,
  headers: named(headerValue),
  sessionIdHeader: matching(/^[\w-]+$/, 'a header name'),
  region: hostLabel,
  resource: hostLabel,
  profile: text,
  project: text,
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

const limits = {
  maxToolRounds: count,
  maxParallelTasks: count,
  maxContinuationTurns: count,
  maxRetries: whole,
  duplicateToolCallThreshold: count,
  thinkingBudget: count,
  llmApiTimeoutMs: duration,
  autoCompactThreshold: fraction,
  projectDocMaxBytes: count,
};

const general = {
  defaultModel: modelRef,
  fallbackModels: list(modelRef),
  os: secureUrl,
  effort: oneOf(EFFORTS),
  projectDocFallbackFilenames: list(
    matching(/^[^/\\\0]+$/, 'a list of file names without a folder, such as "TEAM.md"'),
  ),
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
};

const checkpoints = {
  checkpoints: block({ maxFileBytes: count, maxTotalBytes: count }),
};
const scheduler = {
  taskScheduler: block({ maxActive: count, agingIntervalMs: duration }),
};

export const generalSection: ConfigSection = {
  keys: general,
  labelled: ['providers', 'models'],
  // A provider is replaced whole, so that it inherits no key. Rules add up, so that a deny cannot be lifted.
  merge(base, over) {
    const joined = (kind: 'deny' | 'ask' | 'allow') => [base, over].flatMap((each) => each.permissions?.[kind] ?? []);
    return {
      providers: { ...base.providers, ...over.providers },
      sandbox: { ...base.sandbox, ...over.sandbox },
      permissions: { deny: joined('deny'), ask: joined('ask'), allow: joined('allow') },
    };
  },
  trust: ({ defaultModel, fallbackModels, effort, providers = {}, os, permissions, sandbox }, variables) => [
    [10, 'use the model', [defaultModel]],
    [15, 'fall back on', fallbackModels],
    [20, 'set the effort to', [effort]],
    [30, 'define the providers', Object.keys(providers)],
    [40, 'send your code to', connectionsIn(providers).map(({ baseUrl }) => baseUrl && publicAddress(baseUrl))],
    [
      40,
      'send your code to',
      connectionsIn(providers).map(({ resource }) => resource && `the Azure resource ${resource}`),
    ],
    [
      40,
      'send your code to',
      connectionsIn(providers).map(({ project }) => project && `the Google Cloud project ${project}`),
    ],
    [42, 'use your AWS profile', connectionsIn(providers).map(({ profile }) => profile)],
    [45, 'get a key by running', connectionsIn(providers).map(({ apiKeyCommand }) => apiKeyCommand)],
    [50, 'sign you in to, and use the models of', [os && publicAddress(os)]],
    [70, 'read your variables', variables],
    [80, 'run without asking', permissions?.allow],
    [90, 'open the sandbox to', [sandbox?.network ? 'the whole network' : undefined, ...(sandbox?.allowHosts ?? [])]],
    [140, 'let commands read', sandbox?.readable],
    [150, 'let commands write to', sandbox?.writable],
  ],
  secrets: ({ settings }) => ({
    values: connectionsIn(settings.providers).flatMap(({ apiKey, headers = {} }) => [
      apiKey,
      ...Object.entries(headers).flatMap(([name, value]) =>
        SECRET_HEADER.test(name) ? value.replace(/^Bearer /, '') : [],
      ),
    ]),
  }),
};

export const checkpointsSection: ConfigSection = {
  keys: checkpoints,
  trust: (settings) => [[910, 'change', [settings.checkpoints && 'how much undo keeps']]],
};
export const schedulerSection: ConfigSection = { keys: scheduler };
export const limitsSection: ConfigSection = { keys: limits };

const connectionsIn = (providers: Record<string, ProviderSettings> = {}) =>
  Object.values(providers).flatMap((each) => [each, ...Object.values(each.models ?? {})]);

export const LIMIT_KEYS = Object.keys(limits) as (keyof Limits)[];

/** Each feature and backend adds its own keys. */
export interface Settings extends Shape<typeof general & typeof checkpoints & typeof scheduler>, Limits {}
export type Limits = Shape<typeof limits>;
export type ProviderSettings = Shape<typeof provider>;
export type ModelSettings = Shape<typeof model>;
