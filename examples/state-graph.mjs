// Keeps a plan as a graph, and tries a change on a fork. It needs no model.
import { StateGraphRuntime } from 'a3s-code';

const plan = new StateGraphRuntime();
/** @type {(graph: StateGraphRuntime, ...operations: import('a3s-code').GraphOperation[]) => boolean} */
const apply = (graph, ...operations) =>
  graph.proposePatch(JSON.stringify({ expected_graph_version: graph.version, operations }));

apply(
  plan,
  { op: 'add_object', id: 'test', type: 'task' },
  { op: 'add_object', id: 'ship', type: 'task' },
  { op: 'add_relation', id: 'first', type: 'blocks', source: 'test', target: 'ship' },
);
console.log('Dropped the tests:', apply(plan, { op: 'remove_object', id: 'test', expected_version: 1 }));

const whatIf = plan.forkAt(JSON.parse(plan.eventsJson()).length);
apply(whatIf, { op: 'update_object', id: 'test', expected_version: 1, data: { done: true } });
console.log('The fork changed:', JSON.parse(plan.diffJson(whatIf)).objects_changed[0].id);
