import { expect, onTestFinished, test } from 'vitest';
import { pick, startEditor } from '../support/editor.js';
import { bash } from '../support/network.js';
import { describeInOwnNetwork } from '../support/own-network.js';
import { createWorld, until } from '../support/world.js';

async function connect(world) {
  const editor = startEditor({ cwd: world.workspace, env: world.env, args: ['--mode', 'accept'] });
  onTestFinished(() => editor.child.kill('SIGKILL'));
  await editor.initialized;
  return editor;
}

describeInOwnNetwork(import.meta.url, 'a host question in an editor', () => {
  const options = {
    files: { 'a.js': "fetch('http://example.com').catch(() => {})" },
    script: [{ calls: [bash('echo ran >> runs; node a.js')] }],
  };

  test.each([
    ['answered', () => pick('reject')],
    ['left open by a crash', () => new Promise(() => {})],
  ])('that was %s leaves no open card, and is not asked again after a resume', async (name, answer) => {
    const world = await createWorld(options);
    const editor = Object.assign(await connect(world), { answer });
    await editor.open();
    const prompt = editor.prompt().catch(() => {});
    await until(() => editor.asked.length > 0);
    if (name === 'answered') {
      await prompt;
      expect(editor.calls().map(({ name, status }) => `${name} ${status}`)).toEqual([
        'bash completed',
        'network failed',
      ]);
    }
    editor.child.kill('SIGKILL');
    await editor.exited;

    const next = await connect(world);
    await next.open({ sessionId: editor.sessionId }, 'session/load');
    expect((await next.prompt()).stopReason).toBe('end_turn');
    expect([next.asked, world.read('runs')]).toEqual([[], 'ran\n']);
    expect(next.calls().filter(({ status }) => !['completed', 'failed'].includes(status))).toEqual([]);
  });
});
