export { corrupted, quantities, valuesOf } from '#dist/testing/arbitraries.js';

/** Set KEELHOOK_TEST_SEED to explore. A failure prints its seed and a shrunk example. */
export const SEED = Number(process.env.KEELHOOK_TEST_SEED ?? 20261225);
