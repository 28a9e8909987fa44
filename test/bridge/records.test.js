import { expect, test } from 'vitest';
import { openBridge } from '../support/bridge.js';
import { firstToken } from '../support/logprobs.js';
import { call } from '../support/model.js';
import { createWorld } from '../support/world.js';

async function open(options) {
  const world = await createWorld(options);
  const bridge = openBridge(world);
  const session = async (given) => {
    const handle = await bridge.session(given);
    return (name, params) => bridge.call(`session_${name}`, { ...handle, ...params });
  };
  return { world, bridge, session };
}

test('a graph is patched, forked, compared and restored, with its data untouched', async () => {
  const ask = await (await open()).session();
  const data = { camelCase: [1.5, null] };
  const add = (expected_graph_version, id) => ({
    expected_graph_version,
    operations: [{ op: 'add_object', id, type: 't', data }],
  });
  expect(await ask('graph_propose_patch', { patch: add(0, 'myTask') })).toEqual({ applied: true, version: 1 });
  await ask('graph_fork', { new_branch: 'try' });
  const event = { source: 'ci', stream_id: 's', sequence: 1, event_id: 'e', name: 'built' };
  expect(await ask('graph_project_external', { event, patch: add(1, 'b'), branch: 'try' })).toBe(true);
  expect(await ask('graph_diff', { other_branch: 'try' })).toMatchObject({ objects_added: [{ id: 'b' }] });
  await ask('graph_restore', { events_json: await ask('graph_events_json'), branch: 'copy' });
  expect((await ask('state_graph', { branch: 'copy' })).objects).toEqual({
    myTask: { id: 'myTask', type: 't', data, version: 1 },
  });
});

test('a decision keeps its fractions and its names', async () => {
  const ask = await (await open({ script: [firstToken({ Yes: 0.75, No: 0.25 })] })).session();
  const request = { state: 'Down.', questions: { isUrgent: { type: 'noul', instructions: 'Urgent?' } } };
  expect(await ask('decide_and_gate', { request, policy: { min_noul_extremity: 0.8 } })).toMatchObject({
    reply: { answers: { isUrgent: { noul: expect.closeTo(0.75) } } },
    receipt: { min_noul_extremity: 0.8, gates: { isUrgent: 'escalate' } },
  });
});

test("a plan's verdict and the client's own are recorded", async () => {
  const script = ['Done.', { calls: [call('verdict', { payload: { reason: 'Fine.' }, decision: 'pass' })] }];
  const ask = await (await open({ script })).session({
    evaluation_plans: [{ evaluator_id: 'model', instruction: 'Judge.' }],
  });
  await ask('send', { prompt: 'Go.' });
  await ask('wait_for_evaluations');
  const [{ id: run_id }] = await ask('runs');
  const {
    target,
    options: evidence_options,
    snapshot_digest: evidence_digest,
  } = await ask('read_evidence', { run_id });
  await ask('record_evaluation', {
    result: { evaluator_id: 'ada', auxiliary_run_id: '1', decision: 'fail', target, evidence_digest, evidence_options },
  });
  expect((await ask('evaluations')).map(({ result }) => result.decision)).toEqual(['pass', 'fail']);
});

test("a package is bound, and the client's provider cites from it", async () => {
  const { world, bridge, session } = await open({ files: { 'okf/a/a.md': '# Refunds\nNine days.' } });
  const identity = { package_id: 'acme/a', package_version: '1' };
  const binding = await bridge.call('bind_cognitive_package', { folder: world.path('okf/a'), identity });
  const ask = await session({ cognitive_context: { binding, provider: { retrieve: { handler_id: 'h' } } } });
  const sending = ask('send', { prompt: 'Refunds?' });
  const { callback } = await bridge.frame(({ kind }) => kind === 'callback');
  const passage = { content: 'Nine days.', document_path: 'a.md', heading: 'Refunds' };
  const result = [await bridge.call('cite_document', { binding: callback.payload.binding, passage })];
  bridge.send('callback_response', { callback_id: callback.callback_id, result });
  await sending;
  expect([world.model.requests[0].raw.includes('Nine days.'), await ask('current_cognitive_package_binding')]).toEqual([
    true,
    binding,
  ]);
});
