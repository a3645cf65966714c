// Our own kinds pass the suite that the package exports.
import { operators } from 'keelhook';
import { properties } from 'keelhook/testing';
import t from 'tap';
import { SEED } from '#support/inputs/arbitraries.js';
import { generationOf } from '#support/inputs/generators.js';

const runs = Number(process.env.KEELHOOK_TEST_RUNS ?? 100);

for (const operator of operators) {
  const generation = await generationOf(operator);
  t.test(`${operator.type.kind}: has examples`, async (t) => t.ok(generation.examples.length > 0));
  for (const { name, check } of properties(operator, { ...generation, runs, seed: SEED })) {
    t.test(name, (t) => t.resolves(check));
  }
}
