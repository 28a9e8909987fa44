import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call } from '../support/model.js';
import { describeWith } from '../support/programs.js';
import { createWorld } from '../support/world.js';

const bash = (command, extra) => call('bash', { command, ...extra });

describeWith('bubblewrap', 'the network of the sandbox', () => {
  test('exec waits for it to start, however long the model takes', async () => {
    const script = [() => sleep(50, { calls: [bash('node -p 6*7')] }), 'Finished.'];
    const world = await createWorld({ script, config: 'sandbox { allow_hosts = ["registry.test"] }' });
    const { code, stdout } = await world.exec('--mode', 'auto', 'go');
    expect([code, stdout.trim(), world.results()]).toEqual([0, 'Finished.', ['42']]);
  });
});
