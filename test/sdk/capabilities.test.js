import { expect, test } from 'vitest';
import * as sdk from '../../src/runtime/package.ts';
import { createWorld } from '../support/world.js';

const IDS = `agent_runtime conversation run_control governed_tools workspace_tools workspace_retrieval model_adapters
structured_output mcp_and_skills planning_delegation priority_scheduling persistence governance run_observability
context_memory web_search web_fetch program code_intelligence cognitive_packages use_runtime_tasks
programmable_workflows state_graph agent_release_contract agent_protocol evaluation_substrate typed_decisions
moli_runtime s3_workspace opentelemetry`.split(/\s/);

test('all 30 are listed in order, and are available', () => {
  const all = sdk.sdkCapabilities();
  expect(sdk.sdkCapabilitiesSchema()).toBe('a3s-code/sdk-capabilities/v2');
  expect(all.map(({ id, tier }) => [id, tier])).toEqual(IDS.map((id, n) => [id, n < 18 ? 'baseline' : 'advanced']));
  expect(all.filter(({ available, operations }) => !available || operations.length === 0)).toEqual([]);
});

test('every listed operation exists', async () => {
  const world = await createWorld();
  const agent = await world.agent();
  const session = agent.session(world.workspace);
  const tools = await session.toolNames();
  // A wrong value is refused in other words than an unknown name.
  const isKnown = (attempt) =>
    attempt.then(
      () => true,
      ({ message }) => !/unknown/.test(message),
    );
  const exists = {
    agent: (name) => typeof agent[name] === 'function',
    session: (name) => typeof session[name] === 'function',
    tool: (name) => tools.includes(name),
    option: (name) => isKnown(agent.sessionAsync(world.workspace, { [name]: 0 })),
    config: (name) => isKnown(sdk.Agent.create(`${name} = 0`, { env: world.env })),
    cli: async (...words) =>
      (await world.run([...words.slice(0, -1), '--help'])).stdout.includes(`\n  ${words.at(-1)} `),
  };
  const isMissing = async (operation) => {
    const [kind, ...names] = operation.split('.');
    const exported = [kind, ...names].reduce((owner, name) => owner?.[name], sdk);
    return !(exists[kind] ? await exists[kind](...names) : typeof exported === 'function');
  };
  const invented = ['none', 'Agent.none', ...Object.keys(exists).map((kind) => `${kind}.none`)];
  const missing = [];
  for (const operation of [...sdk.sdkCapabilities().flatMap(({ operations }) => operations), ...invented])
    if (await isMissing(operation)) missing.push(operation);
  expect(missing).toEqual(invented);
});
