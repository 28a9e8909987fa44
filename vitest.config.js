import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { skippedOn } from './scripts/test-platforms.mjs';

/** They expect changes to be attributed, which a busy machine leaves in doubt. So they run last, and alone. */
const SAMPLED = ['test/runtime/{attribution,undo,proof}*.test.js'];
const skipped = Object.values(skippedOn(process.platform)).flat();
const exclude = [
  ...(process.env.A3S_TEST_QUICK ? ['test/real/**'] : []),
  ...skipped.map((suite) => `test/${suite}.test.js`),
];

const project = (name, groupOrder, options) => ({
  test: {
    name,
    setupFiles: ['test/support/setup.js'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    sequence: { groupOrder },
    ...options,
  },
});

export default defineConfig({
  test: {
    projects: [
      project('parallel', 0, {
        include: ['test/**/*.test.js'],
        exclude: [...exclude, ...SAMPLED],
        // Tests mostly wait, so two cores get two workers, where vitest would give them one.
        maxWorkers: Math.max(2, availableParallelism() - 1),
      }),
      project('alone', 1, { include: SAMPLED, exclude, maxWorkers: 1 }),
    ],
  },
});
