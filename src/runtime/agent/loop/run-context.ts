import { LIMIT_KEYS, type Limits } from '../../config/schema.ts';
import { EFFORT_LIMITS } from '../../protocol/effort.ts';
import { briefing } from '../context/briefing.ts';
import { compaction } from '../context/compaction.ts';
import { callModel, sideCall } from '../model-call.ts';
import { prepareNested } from '../pipeline/nested.ts';
import { checkCallPermission, prepareToolCall, screenCall } from '../pipeline/pipeline.ts';
import { prepareCall } from '../pipeline/toolbox.ts';
import { runGuarded } from '../safeguard/guard.ts';
import type { Overrides } from '../services.ts';
import { extensionsOf, type RunContext, type RunSetup } from '../state.ts';
import {
  invalidCalls,
  poisonedHistory,
  repeats,
  roundLimit,
  servedWindow,
  silentTrimming,
  steering,
  unfinishedReplies,
} from './core-hooks.ts';
import { runStep } from './step.ts';
import { attachments } from './user-calls.ts';

/** What every conversation needs, in the order in which they are asked. The extensions' hooks follow. */
const HOOKS = [
  attachments,
  steering,
  briefing,
  servedWindow,
  compaction,
  poisonedHistory,
  silentTrimming,
  repeats,
  roundLimit,
  unfinishedReplies,
  invalidCalls,
];

const DEFAULT_LIMITS = {
  maxRetries: 6,
  duplicateToolCallThreshold: 3,
  llmApiTimeoutMs: 900_000,
  autoCompactThreshold: 0.85,
  projectDocMaxBytes: 32 * 1024,
};

export function createContext(setup: RunSetup): RunContext {
  const { options, config, effort } = setup.state;
  const defaults = { ...DEFAULT_LIMITS, ...EFFORT_LIMITS[effort] };
  const chosen = LIMIT_KEYS.map((key) => [key, options[key] ?? config.settings[key] ?? defaults[key]]);
  const context = withServices({ ...setup, limits: Object.fromEntries(chosen) as Required<Limits>, hooks: [] });
  context.hooks.push(
    ...HOOKS.map((hook) => hook(context)),
    ...extensionsOf(setup).flatMap((each) => each.hook?.(context) ?? []),
  );
  return context;
}

function withServices(parts: RunSetup & Pick<RunContext, 'limits' | 'hooks'>): RunContext {
  const { state, hooks } = parts;
  const { root, log, emit, secrets, interactions, effort, sandboxOff } = state;
  const context: RunContext = {
    ...parts,
    ...{ root, log, emit, secrets, interactions, effort, sandboxOff },
    mode: () => state.mode,
    runStep: () => runStep(context),
    callModel: (request) => callModel(context, request),
    sideCall: (request, signal) => sideCall(context, request, signal),
    prepareToolCall: (call) => prepareToolCall(call, context),
    prepareNested: (name, args, parentId) => prepareNested(context, name, args, parentId),
    checkPermission: (name, access) => checkCallPermission(name, access, context),
    screenCall: (call, signal) => screenCall(call, context, signal),
    accessOf: (call) => prepareCall(call, context).access,
    async instrument(access) {
      for (const hook of hooks) {
        const instrumented = await hook.instrument?.(access);
        if (instrumented) return instrumented;
      }
      return undefined;
    },
    runGuarded: (options, command) => runGuarded(context, options, command),
    runChild: (child) => parts.startChild(context, child),
    addHook: (hook) => void hooks.push(hook),
    derive: (overrides) => derive(context, overrides),
  };
  return context;
}

function derive(context: RunContext, { toolContext = context.toolContext, hook, ...changes }: Overrides): RunContext {
  const { state, hooks, inherited } = context;
  return withServices({
    ...context,
    ...(hook && { hooks: [...hooks, hook], inherited: [...inherited, { hook: () => hook }] }),
    toolContext,
    state: {
      ...state,
      ...changes,
      get mode() {
        return state.mode;
      },
    },
  });
}
