import fc from 'fast-check';
import { afterAll, expect } from 'vitest';
import { watchCommands } from './covered-commands.js';

// Property tests are seeded, so that a failure repeats. SEED=n tries other cases.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) });

const unrunCommands = watchCommands(expect.getState().testPath);
const ranWhole = ({ mode, tasks = [] }) => mode === 'run' && tasks.every(ranWhole);

// A file that was narrowed, or lacks a program, owes nothing. In CI on Linux it has no such excuse.
// biome-ignore lint/correctness/noEmptyPattern: vitest reads the first parameter for fixtures.
afterAll(({}, file) => {
  if ((process.env.CI === 'true' && process.platform === 'linux') || ranWhole(file))
    expect(unrunCommands(), "The manual's commands that this file has to run, with success").toEqual([]);
});
