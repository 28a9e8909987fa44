// Routes a ticket with one token a question, and hands it to a person if the model is unsure.
import { Agent } from 'a3s-code';

const agent = await Agent.create();
const { reply, receipt } = await agent.session('.').decideAndGate({
  state: process.argv[2] ?? 'My card was charged twice for one order.',
  questions: {
    team: {
      type: 'choice',
      instructions: 'Which team should handle this ticket?',
      criteria: { billing: 'Charges and refunds', bugs: 'Crashes and errors', sales: 'Plans and prices' },
    },
  },
});
const { team } = reply.answers;
console.log(team?.type === 'choice' && !receipt.escalate ? `Sent to ${team.choice}.` : 'Sent to a person.');
await agent.close();
