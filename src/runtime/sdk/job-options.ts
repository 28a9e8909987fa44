import { cannotCross } from '../backends/fleet/placement.ts';
import type { JobOptions } from '../backends/fleet/protocol.ts';
import { LIMIT_KEYS } from '../config/schema.ts';
import { DEFAULT_EFFORT } from '../protocol/effort.ts';
import { policyOf } from './config.ts';
import type { SessionOptions } from './options.ts';
import type { SdkState } from './state.ts';

/** Session options that are data and widen nothing, so that a worker takes them as they are. */
const SHAPING = [
  'allowTestRemoval',
  'completionWaivers',
  'withdrawUnanswered',
  'commandDiffs',
  'maxExecutionTimeMs',
  'temperature',
  'planningMode',
  'role',
  'guidelines',
  'responseStyle',
  'outputLanguage',
  'extra',
  'pathRules',
  'evidenceEvents',
  'tenantId',
  'correlationId',
  'autoDelegation',
  'toolResultTransformPolicy',
  'maxParseRetries',
  'toolTimeoutMs',
  'autoCompact',
  'maxContextTokens',
] as const satisfies (keyof SessionOptions)[];

type Shaping = Pick<SessionOptions, (typeof SHAPING)[number]>;

export const pickShaping = (options: Shaping): Shaping => Object.fromEntries(SHAPING.map((key) => [key, options[key]]));

/** The options that do their work here, or that `jobOptionsFor` passes on under another name. */
const HANDLED = new Set<string>([
  ...SHAPING,
  ...LIMIT_KEYS,
  ...([
    'fleet',
    'model',
    'effort',
    'mode',
    'sandbox',
    'deny',
    'offline',
    'verify',
    'verifierEnabled',
    'worktree',
    'sessionId',
    'sessionStore',
    'projectKey',
    'autoSave',
    'abandonsLastRun',
    'hostEnv',
    'taskPriority',
    'confirmationPolicy',
    'canUseTool',
    'keepBackgroundTasks',
    'offerChecks',
    'decisionEngine',
    'permissionPolicy',
    'circuitBreakerThreshold',
  ] satisfies (keyof SessionOptions)[]),
  'workspace',
]);

/** What a session asks of a worker: never a key, a grant or trust. What cannot go is refused, as it may be a guard. */
export function jobOptionsFor(state: SdkState): JobOptions {
  const { options, config, root, model, effort, mode, log } = state;
  const { settings } = config;
  const [unsupported] = Object.entries(options).find(([key, value]) => value !== undefined && !HANDLED.has(key)) ?? [];
  if (unsupported) throw cannotCross(`The option ${unsupported}`);
  if (/ask|deny/.test(policyOf(options).defaultDecision ?? '')) throw cannotCross('permissionPolicy.defaultDecision');
  const added = state.additions.firstKind;
  if (added) throw cannotCross(`What this program has added to the session (${added})`);
  const isEffortChosen = effort !== DEFAULT_EFFORT || options.effort || settings.effort || log.history.choice;
  return {
    workspace: settings.fleet?.workspace ?? root,
    model: model.ref || undefined,
    effort: isEffortChosen ? effort : undefined,
    mode,
    sandbox: options.sandbox,
    offline: config.offline,
    isAttended: state.interactions.takesApprovals,
    answersQuestions: state.interactions.takesQuestions,
    limits: Object.fromEntries(LIMIT_KEYS.map((key) => [key, options[key] ?? settings[key]])),
    deny: settings.permissions?.deny ?? [],
    ask: settings.permissions?.ask ?? [],
    verify: options.verify,
    verifierEnabled: options.verifierEnabled ?? settings.verify?.verifier,
    shaping: pickShaping(options),
  };
}
