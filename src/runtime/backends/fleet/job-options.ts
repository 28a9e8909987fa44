import type { Run } from '../../agent/run.ts';
import type { SessionState } from '../../agent/state.ts';
import { LIMIT_KEYS } from '../../config/schema.ts';
import { DEFAULT_EFFORT } from '../../protocol/effort.ts';
import { policyOf } from '../../sdk/config.ts';
import type { SessionOptions } from '../../sdk/options.ts';
import { cannotCross } from './placement.ts';
import { type JobOptions, pickShaping, SHAPING } from './protocol.ts';

/** The options that do their work here, or that `termsOf` passes on under another name. */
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
    'keepBackgroundTasks',
    'offerChecks',
    'permissionPolicy',
    'circuitBreakerThreshold',
  ] satisfies (keyof SessionOptions)[]),
  'workspace',
]);

/** What a session asks of a worker: never a key, a grant or trust. What cannot go is refused, as it may be a guard. */
export function termsOf(state: SessionState, run: Run): JobOptions {
  const { options, config, root, model, effort, mode, log } = state;
  const { settings } = config;
  const [stuck] = Object.entries(options).find(([key, value]) => value !== undefined && !HANDLED.has(key)) ?? [];
  if (stuck) throw cannotCross(`The option ${stuck}`);
  if (/ask|deny/.test(policyOf(options).defaultDecision ?? '')) throw cannotCross('permissionPolicy.defaultDecision');
  const [added] = Object.entries(state.additions).find(([, each]) => (each instanceof Map ? each.size : each)) ?? [];
  if (added) throw cannotCross(`What this program has added to the session (${added})`);
  const isEffortChosen = effort !== DEFAULT_EFFORT || options.effort || settings.effort || log.history.choice;
  return {
    workspace: settings.fleet?.workspace ?? root,
    model: model.ref || undefined,
    effort: isEffortChosen ? effort : undefined,
    mode,
    sandbox: options.sandbox,
    offline: config.offline,
    isAttended: options.confirmationPolicy?.enabled ?? false,
    answersQuestions: options.confirmationPolicy?.questions,
    limits: Object.fromEntries(LIMIT_KEYS.map((key) => [key, options[key] ?? settings[key]])),
    deny: settings.permissions?.deny ?? [],
    ask: settings.permissions?.ask ?? [],
    verify: run.verify ?? options.verify,
    verifierEnabled: options.verifierEnabled ?? settings.verify?.verifier,
    shaping: pickShaping(options),
  };
}
