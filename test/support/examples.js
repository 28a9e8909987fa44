import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT } from './world.js';

/** Runs a program of examples/ against the built package, and gives what it printed. */
export async function runExample(world, name) {
  const { code, stdout, stderr } = await world.start([join(ROOT, 'examples', name)], { command: [process.execPath] })
    .finished;
  expect([code, stderr]).toEqual([0, '']);
  return stdout;
}
