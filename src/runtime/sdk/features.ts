import type { Extension } from '../agent/extension.ts';
import type { SessionServices } from '../agent/services.ts';
import type { ToolContext } from '../agent/tool.ts';
import { budget } from '../features/budget/budget.ts';
import { Buffers } from '../features/buffers/buffers.ts';
import { ClaudeSetup } from '../features/claude/claude.ts';
import { cognitivePackage } from '../features/cognitive/cognitive.ts';
import { debugLog } from '../features/debug/debug-log.ts';
import { Evaluations } from '../features/evaluations/evaluations.ts';
import { evidence } from '../features/evidence/evidence.ts';
import { workflows } from '../features/flows/tools.ts';
import { harness } from '../features/harness/harness.ts';
import { Hooks } from '../features/hooks/hooks.ts';
import { hostCommands } from '../features/host/commands.ts';
import { pathRules } from '../features/host/path-rules.ts';
import { hostTools } from '../features/host/tools.ts';
import { Knowledge } from '../features/knowledge/knowledge.ts';
import { providedContext } from '../features/knowledge/provided-context.ts';
import { Mcp } from '../features/mcp/mcp.ts';
import { Queues } from '../features/queues/queues.ts';
import { remoteGit } from '../features/remote-git/remote-git.ts';
import { Retrieval } from '../features/retrieval/retrieval.ts';
import { Assets } from '../features/skills/assets.ts';
import { preparation } from '../features/subagents/preparation.ts';
import { Tasks } from '../features/subagents/tasks.ts';
import { Telemetry } from '../features/telemetry/telemetry.ts';
import { trajectory } from '../features/trajectory/trajectory.ts';
import { INSTALL_TOOL } from '../features/use/protocol.ts';
import { Use } from '../features/use/use.ts';
import { Verify } from '../features/verify/verify.ts';
import { web } from '../features/web/tools.ts';
import { stepExecutorFor } from './executors.ts';
import type { SdkState } from './state.ts';
import { toolInfo } from './tool-info.ts';
import { builtInTools } from './tools.ts';

/** In the order in which their tools are offered and their hooks asked. */
export function createExtensions(state: SdkState, toolContext: ToolContext) {
  const { root, config, log, emit, secrets, interactions, options, additions } = state;
  const session: SessionServices = { root, config, log, emit, secrets, interactions, toolContext };
  const retrieval = new Retrieval({ ...session, scheduler: state.permit.scheduler }, options.workspaceRetrieval);
  const tools = builtInTools(options.planningMode !== 'disabled').filter((tool) => !retrieval.replaces(tool));
  const hooks = new Hooks(session, additions.hooks);
  const claude = new ClaudeSetup(session);
  const mcp = new Mcp(session, state.sharedMcp, INSTALL_TOOL);
  const assets = new Assets({
    ...session,
    hooks,
    pluginPlaces: () => claude.pluginPlaces(),
    inlineSkills: additions.skills,
    modelRef: () => state.model.ref,
  });
  const use = new Use({ ...session, mcp, offline: options.offline });
  const tasks = new Tasks(state, { features: [assets, use], given: additions.agents });
  const evaluations = new Evaluations({ ...state, plans: options.evaluationPlans ?? [] });
  return {
    builtIn: { tools: () => tools },
    retrieval,
    hostCommands: hostCommands(additions.commands),
    budget: budget(() => additions.budgetGuard),
    preparation: preparation(config, options.planningMode ?? 'auto', tasks, hooks),
    hostTools: hostTools(additions.tools),
    providedContext: providedContext(options.contextProviders),
    pathRules: pathRules(options.pathRules),
    harness: harness(options),
    hooks,
    claude,
    assets,
    tasks,
    cognitive: cognitivePackage(options.cognitiveContext, root, state.closed),
    evaluations,
    knowledge: new Knowledge({
      ...session,
      recalls: !options.cognitiveContext,
      hooks,
      retrieval,
      archive: { store: options.sessionStore, projectKey: options.projectKey },
    }),
    workflows: workflows({
      home: config.home,
      tasks,
      stepExecutorFor: (context, id) => stepExecutorFor(state, context, id),
    }),
    buffers: new Buffers(session),
    web: web(config),
    use,
    mcp,
    remoteGit: remoteGit(session, options.remoteGit),
    queues: new Queues({ ...session, permit: state.permit, toolInfo }, options.queueConfig),
    debugLog: debugLog(config),
    evidence: evidence(options.evidenceEvents),
    trajectory: trajectory(options),
    telemetry: new Telemetry({ ...session, model: () => state.model, subscribe: state.subscribe }),
    verify: new Verify(state, tasks, evaluations),
  } satisfies Record<string, Extension>;
}

export type Extensions = ReturnType<typeof createExtensions>;
