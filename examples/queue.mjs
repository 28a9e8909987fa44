// Has you run the model's commands, wherever you like, and type in what they printed. Kill it while it waits and start
// it again: the task is still pending, and your answer takes the run on.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, FileSessionStore } from 'a3s-code';

const [sessionId, runId] = ['queued', 'disk-1'];
const sessionStore = new FileSessionStore('.a3s/examples');
const options = /** @type {const} */ ({
  mode: 'auto',
  sessionStore,
  queueConfig: { laneHandlers: { execute: { mode: 'external', timeoutMs: 600_000 } } },
});
const agent = await Agent.create();
const session = (await sessionStore.load({ projectKey: '', sessionId }))
  ? await agent.resumeSession(sessionId, options)
  : agent.session('.', { ...options, sessionId });
const terminal = createInterface({ input: process.stdin });
const answers = terminal[Symbol.asyncIterator]();

let { snapshot } = await session.spawnRunWithId(runId, 'How much disk space is free?');
while (!/completed|failed|cancelled/.test(snapshot.status)) {
  for (const { task_id, command_type, payload } of await session.pendingExternalTasks()) {
    console.log(`What does this give? ${command_type} ${JSON.stringify(payload)}`);
    const { value, done } = await answers.next();
    await session.completeExternalTask(task_id, done ? { success: false } : { success: true, result: value });
  }
  await sleep(100);
  snapshot = (await session.runSnapshot(runId)) ?? snapshot;
}

console.log(`${snapshot.status}: ${snapshot.result_text ?? snapshot.error}`);
terminal.close();
await agent.close();
