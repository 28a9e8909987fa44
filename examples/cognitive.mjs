// Answers from one pinned version of the Markdown in docs/.
import { Agent, bindCognitivePackage } from 'a3s-code';

const folder = 'docs';
const binding = await bindCognitivePackage(folder, { packageId: 'acme/manual', packageVersion: '1.0.0' });
const agent = await Agent.create();
const session = agent.session('.', { cognitiveContext: { binding, folder } });
console.log((await session.send(process.argv[2] ?? 'How do I undo a change?')).text);
await agent.close();
