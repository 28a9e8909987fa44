import fc from 'fast-check';

// Property tests are seeded, so that a failure repeats. SEED=n tries other cases.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) });
