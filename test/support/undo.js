import { once } from 'node:events';
import { FileSessionStore } from '../../src/runtime/index.ts';
import { call } from './model.js';
import { treeOf } from './tree.js';
import { createWorld, until } from './world.js';

export const bash = (command, extra) => call('bash', { command, ...extra });
export const write = (file_path, content) => call('write', { file_path, content });

/** A session in auto mode, and the means to play its model. */
export async function begin(options, sessionOptions) {
  const world = await createWorld(options);
  await options?.prepare?.(world);
  const session = await world.session(sessionOptions);
  /** One turn. A step is a call, or a function that plays the user between two calls. */
  const turn = (...steps) => {
    world.model.script = async () => {
      while (typeof steps[0] === 'function') await steps.shift()();
      return steps.length > 0 ? { calls: [steps.shift()] } : 'Done.';
    };
    return session.send(`turn ${world.payloads('agent_start').length + 1}`);
  };
  return { world, session, turn, tree: () => treeOf(world.workspace) };
}

/** Kills an `exec` once `sleep` runs in its command, and resumes its session. */
export async function resumeAfterKill(world, sleep) {
  const { child } = world.start(['code', 'exec', '--mode', 'auto', 'go']);
  await until(sleep.isRunning);
  child.kill('SIGKILL');
  await once(child, 'exit');
  const sessionStore = new FileSessionStore(world.path('.a3s/tui/sessions/v1/sessions'));
  const [{ sessionId }] = await sessionStore.listSessions('');
  return (await world.agent()).resumeSession(sessionId, { sessionStore });
}
