export interface SdkCapability {
  id: string;
  category: string;
  description: string;
  /**
   * An export, or a member of `agent` or `session`, an `option` of a session, a `tool`, a `config` block or a
   * `cli` command: `session.send`, `tool.web_fetch`.
   */
  operations: string[];
  /** The embedding program brings the policy, the credentials or the service. */
  hostOwned: boolean;
  tier: 'baseline' | 'advanced';
  available: boolean;
  /** What of it does not work here. */
  limitation?: string;
}

const BASELINE = 18;

/** Operations are written by kind, with spaces between the names. */
type Row = [
  category: string,
  description: string,
  operations: Partial<Record<'exports' | 'agent' | 'session' | 'option' | 'tool' | 'config' | 'cli', string>>,
  more?: Partial<Pick<SdkCapability, 'hostOwned' | 'available' | 'limitation'>>,
];

const hostOwned = true;

const rows = (): Record<string, Row> => ({
  agent_runtime: [
    'runtime',
    'Agent and session lifecycle',
    { exports: 'Agent.create query', agent: 'session sessionAsync listSessions closeSession close', session: 'close' },
  ],
  conversation: ['runtime', 'Send, stream and history', { session: 'send stream history cancel compact' }],
  run_control: ['runtime', 'Steer and interrupt a run', { session: 'steer interrupt runControlSnapshot' }],
  governed_tools: ['tools', 'Tool calls under policy', { session: 'tool governedTool registerTool toolDefinitions' }],
  workspace_tools: [
    'tools',
    'Files, shell and git',
    { session: 'readFile writeFile editFile patchFile ls glob grep bash git undo' },
  ],
  workspace_retrieval: [
    'tools',
    'Search by pattern, by words and by meaning',
    {
      tool: 'search grep glob',
      session: 'semanticSearch hybridSearch workspaceRetrievalStatus',
      option: 'workspaceRetrieval',
      config: 'workspace_retrieval',
    },
  ],
  model_adapters: [
    'model',
    'Anthropic, OpenAI-style and custom models',
    { config: 'providers', option: 'model modelClient', session: 'setModel' },
    { hostOwned },
  ],
  structured_output: [
    'model',
    'JSON that fits a schema',
    { session: 'generateObject sendForObject', tool: 'generate_object' },
  ],
  mcp_and_skills: [
    'extension',
    'MCP servers and skills',
    {
      session: 'addMcpServer removeMcpServer mcpStatus addSkill removeSkill skillNames',
      agent: 'addMcpServer removeMcpServer mcpStatus',
    },
    { hostOwned },
  ],
  planning_delegation: [
    'orchestration',
    'Plans and subagents',
    {
      session: 'task tasks registerWorkerAgent subagentTask subagentTasks pendingSubagentTasks cancelSubagentTask',
      option: 'planningMode autoDelegation',
      tool: 'update_plan',
    },
  ],
  priority_scheduling: [
    'orchestration',
    'Shared admission by priority, and lane queues',
    {
      option: 'taskPriority queueConfig',
      config: 'task_scheduler',
      agent: 'taskSchedulerStats',
      session:
        'taskSchedulerStats hasQueue setLaneHandler pendingExternalTasks completeExternalTask queueStats deadLetters',
    },
  ],
  persistence: [
    'state',
    'Save, resume and recover',
    {
      exports: 'FileSessionStore MemorySessionStore',
      agent: 'resumeSession forkSession',
      session: 'save resumeRun',
      option: 'hostEnv',
    },
    { hostOwned },
  ],
  governance: [
    'governance',
    'Permissions, confirmations, hooks and budgets',
    {
      option: 'permissionPolicy confirmationPolicy canUseTool effectIsolation',
      session: 'pendingConfirmations confirmToolUse registerHook setBudgetGuard verifyCommands',
    },
    { hostOwned },
  ],
  run_observability: [
    'state',
    'Runs and their events',
    {
      session: 'runs runSnapshot currentRun runEvents runEventPage subscribe getArtifact',
      option: 'trajectoryPath evidenceEvents tenantId correlationId',
    },
  ],
  context_memory: [
    'state',
    'Remember and recall',
    {
      session: 'rememberSuccess rememberFailure recallSimilar recallByTags memoryRecent',
      option: 'memoryStore contextProviders pathRules',
    },
  ],
  web_search: ['web', 'Search with several engines', { tool: 'web_search', config: 'search' }],
  web_fetch: ['web', 'Read a URL', { tool: 'web_fetch download' }],
  program: ['tools', 'Sandboxed scripts that call tools', { session: 'program', tool: 'program batch' }],
  code_intelligence: [
    'tools',
    'Symbols, navigation and diagnostics, from a language server that you install',
    { tool: 'code_symbols code_navigation code_diagnostics', config: 'lsp' },
    { hostOwned },
  ],
  cognitive_packages: [
    'state',
    'Pinned host knowledge',
    {
      exports: 'bindCognitivePackage citeDocument',
      option: 'cognitiveContext',
      session: 'currentCognitivePackageBinding',
    },
    { hostOwned },
  ],
  use_runtime_tasks: [
    'extension',
    'The browser, Office files, OCR and extensions of A3S Use, through its subagent',
    { cli: 'use', session: 'task' },
    { hostOwned },
  ],
  programmable_workflows: [
    'orchestration',
    'Resumable fan-out',
    { session: 'parallel parallelResumable pipeline', tool: 'flow', cli: 'code.flow.run' },
  ],
  state_graph: ['state', 'Hash-chained, forkable state', { exports: 'StateGraphRuntime', session: 'stateGraph' }],
  agent_release_contract: [
    'deployment',
    'Release manifest checks',
    { exports: 'AgentReleaseManifest.parse AgentReleaseManifest.fromFile' },
  ],
  agent_protocol: [
    'deployment',
    'Remote run control: the agent service, the bridge, editors and workers',
    { session: 'spawnRunWithId spawnRecoveryWithRunId cancelRun', cli: 'code.harness bridge acp' },
    { hostOwned },
  ],
  evaluation_substrate: [
    'governance',
    'Evaluation records',
    { session: 'readEvidence evaluate recordEvaluation evaluations waitForEvaluations', option: 'evaluationPlans' },
  ],
  typed_decisions: [
    'model',
    'Choices and scores without text generation',
    { session: 'decide decideAndGate', option: 'decisionEngine' },
    { limitation: 'It needs a model that gives log-probabilities on the chat API, or an engine of your own.' },
  ],
  moli_runtime: [
    'web',
    'A managed headless browser: Chrome Headless Shell, installed as use/browser',
    { exports: 'moliRuntimeInfo ensureMoli', cli: 'install' },
    managedBrowser(),
  ],
  s3_workspace: [
    'tools',
    'Files in a bucket, with git on a server',
    { exports: 'S3WorkspaceBackend', option: 'workspaceBackend remoteGit' },
    { hostOwned, limitation: 'There is no shell, so no check runs, and changes cannot be undone.' },
  ],
  opentelemetry: [
    'deployment',
    'Traces over OTLP',
    { config: 'telemetry' },
    { hostOwned, limitation: 'HTTP only: there is no gRPC.' },
  ],
});

function managedBrowser(): Row[3] {
  if (/^(linux|darwin)-(x64|arm64)$/.test(`${process.platform}-${process.arch}`)) return {};
  return { available: false, limitation: 'No browser is pinned for this platform. Install Chrome or Chromium.' };
}

export const sdkCapabilitiesSchema = (): string => 'a3s-code/sdk-capabilities/v2';

/** All 30 capabilities of the A3S Code contract, in its order, and whether each works here. */
export function sdkCapabilities(): SdkCapability[] {
  return Object.entries(rows()).map(([id, [category, description, byKind, more]], n) => {
    const operations = Object.entries(byKind).flatMap(([kind, names]) =>
      names.split(' ').map((name) => (kind === 'exports' ? name : `${kind}.${name}`)),
    );
    const tier = n < BASELINE ? 'baseline' : 'advanced';
    return { id, category, description, operations, hostOwned: false, tier, available: true, ...more };
  });
}
