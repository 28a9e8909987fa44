// Has each run judged in the background, and prints the verdicts.
import { Agent } from 'a3s-code';

const agent = await Agent.create();
const session = agent.session('.', {
  evaluationPlans: [
    { evaluatorId: 'grounded', instruction: 'Does the answer rest on what the agent read?', decisions: ['yes', 'no'] },
  ],
});
console.log((await session.send('What does this project do?')).text);
await session.waitForEvaluations();
for (const { result } of await session.evaluations()) console.log(`${result.evaluator_id}: ${result.decision}`);
await agent.close();
