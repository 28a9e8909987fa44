import { expect, test } from 'vitest';
import { runExample } from '../support/examples.js';
import { firstToken } from '../support/logprobs.js';
import { failure } from '../support/model.js';
import { createWorld } from '../support/world.js';

const team = { type: 'choice', instructions: 'Which team?', criteria: { billing: 'Payments', bugs: 'Crashes' } };
const anger = { type: 'score', instructions: 'How angry?', criteria: ['Calm', 'Annoyed', 'Furious'] };
const urgent = { type: 'noul', instructions: 'Is it urgent?' };
const about = (questions) => ({ state: { text: 'I was charged twice.' }, questions });
const near = (value) => expect.closeTo(value, 6);

test('answers come from probabilities and not from the token, and are gated one by one', async () => {
  const script = [
    firstToken({ A: 0.7, ' A': 0.1, B: 0.1, The: 0.1 }, 'B'),
    firstToken({ B: 0.5, C: 0.5 }),
    firstToken({ No: 0.8, no: 0.1, Yes: 0.1 }),
  ];
  const world = await createWorld({ script });
  const session = await world.session();
  const { reply, receipt } = await session.decideAndGate(about({ team, anger, urgent }));
  expect(reply).toMatchObject({
    model: 'test/m',
    answers: {
      team: { choice: 'billing', confidence: near(0.85), probabilities: { billing: near(0.85), bugs: near(0.15) } },
      anger: { score: near(1.5), confidence: near(0.5), legend: { 0: 'Calm', 2: 'Furious' } },
      urgent: { noul: near(0.1) },
    },
    usage: { prompt_tokens: 150, completion_tokens: 3 },
  });
  expect(receipt).toMatchObject({ gates: { team: 'auto', anger: 'escalate', urgent: 'auto' }, escalate: true });
  expect(JSON.parse(world.model.requests[0].raw)).toMatchObject({ max_tokens: 1, logprobs: true, top_logprobs: 20 });
  expect([world.payloads('side_usage').length, session.history()]).toEqual([3, []]);
});

test('one of 255 options is found in two requests', async () => {
  const script = ({ raw }) => firstToken({ [/\\n(\w)\. [^\\]*\boption200\b/.exec(raw)[1]]: 0.95 });
  const world = await createWorld({ script });
  const criteria = Object.fromEntries(Array.from({ length: 255 }, (_, n) => [`option${n}`, '']));
  const { answers } = await (await world.session()).decide(about({ q: { ...team, criteria } }));
  const total = Object.values(answers.q.probabilities).reduce((sum, each) => sum + each);
  expect([answers.q.choice, total, world.model.requests.length]).toEqual(['option200', near(1), 2]);
});

test.each([
  ['text alone', { script: ['Yes'] }, 'gives no log-probabilities', 1],
  ['a refusal of the parameter', { script: [failure(400, 'logprobs is not supported')] }, 'is not supported', 1],
  ['a model that starts to reason', { script: [firstToken({ '<think>': 0.98, Yes: 0.02 })] }, 'did not start', 1],
  ['another protocol', { api: 'messages' }, 'gives no log-probabilities', 0],
])('%s escalates, however low the bar', async (_, options, why, requests) => {
  const world = await createWorld(options);
  const { reply, receipt } = await (await world.session()).decideAndGate(about({ urgent }), { minNoulExtremity: 0 });
  expect([reply.answers, reply.unanswered]).toEqual([{}, { urgent: expect.stringContaining(why) }]);
  expect([receipt.escalate, world.model.requests.length]).toEqual([true, requests]);
});

test('a request may name another model, and the budget guard is asked about that one', async () => {
  const world = await createWorld({ script: () => firstToken({ Yes: 1 }) });
  const asked = [];
  const checkBeforeLlm = ({ model }) => ({ decision: asked.push(model) > 1 ? 'deny' : 'allow' });
  const session = await world.session({ budgetGuard: { checkBeforeLlm } });
  expect((await session.decide({ ...about({ urgent }), model: 'test/small' })).model).toBe('test/small');
  await expect(session.decide(about({ urgent }))).rejects.toMatchObject({ code: 'BUDGET_EXHAUSTED' });
  expect([asked, world.model.requests.map(({ raw }) => JSON.parse(raw).model)]).toEqual([
    ['test/small', 'test/m'],
    ['small'],
  ]);
});

test("an engine of the host's answers in the model's place, and is checked", async () => {
  const answers = [{ bugs: 1 }, { bugs: 1 }, undefined, { bugs: 0.4 }, { sales: 1 }];
  const session = await (await createWorld()).session({
    decisionEngine: { id: 'rules', classify: () => answers.shift() },
  });
  const gate = () => session.decideAndGate(about({ team }));
  const first = await gate();
  expect(first).toMatchObject({
    reply: { answers: { team: { choice: 'bugs' } } },
    receipt: { model: 'rules', escalate: false },
  });
  expect(await gate()).toEqual(first);
  const unsure = (await gate()).receipt;
  expect(unsure).toMatchObject({ escalate: true, request_digest: first.receipt.request_digest });
  expect(unsure.response_digest).not.toBe(first.receipt.response_digest);
  await expect(gate()).rejects.toThrow('add up to 0.4');
  await expect(gate()).rejects.toThrow('probabilities.sales is unknown');
});

test.each([
  [about({}), {}, 'request.questions must have 1 to 64 questions, not 0.'],
  [about({ q: { ...team, criteria: { one: '' } } }), {}, 'must have 2 to 255 options, not 1.'],
  [about({ q: { ...urgent, type: 'bool' } }), {}, 'must be one of choice, score, noul'],
  [about({ urgent }), { minConfidence: 70 }, 'policy.minConfidence must be a number from 0 to 1'],
])('bad input is named (%#)', async (request, policy, message) => {
  await expect((await (await createWorld()).session()).decideAndGate(request, policy)).rejects.toThrow(message);
});

test('the example runs', async () => {
  expect(await runExample(await createWorld({ script: [firstToken({ A: 0.9 })] }), 'decide.mjs')).toBe(
    'Sent to billing.\n',
  );
});
