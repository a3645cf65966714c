import fc from 'fast-check';
import t from 'tap';
import { canonicalQuantity, compareQuantities, isQuantity, quantityValue } from '#dist/kit/kube/quantity.js';
import { quantities, SEED } from '#support/inputs/arbitraries.js';

t.test('a quantity is spelt as the API server stores it', async (t) => {
  for (const [written, canonical] of [
    ['1000m', '1'],
    ['0.5', '500m'],
    ['+.5', '500m'],
    ['1024Mi', '1Gi'],
    ['1.5Gi', '1536Mi'],
    ['1.5Ki', '1536'],
    ['1.953125Ki', '2k'],
    ['2048', '2048'],
    ['2000M', '2G'],
    ['12e2', '1200'],
    ['10E3', '10e3'],
    ['1E', '1E'],
    ['0Gi', '0'],
    ['1n', '1m'],
    ['-1.0', '-1'],
  ]) {
    t.equal(canonicalQuantity(written), canonical, written);
  }
});

t.test('what is not a quantity is refused', async (t) => {
  for (const text of ['', '.', 'Gi', '1GB', '1 Gi', '1gi', '1K', '1e', '0x10', '1,5', '9Ei', '1e99', '1\n']) {
    t.notOk(isQuantity(text), JSON.stringify(text));
  }
});

t.test('comparison is exact, across units', async (t) => {
  t.equal(compareQuantities('2G', '2Gi'), -1);
  t.equal(compareQuantities('1001m', '1'), 1);
  t.equal(compareQuantities('9007199254740993', '9007199254740992'), 1);
  t.equal(quantityValue('2G'), 2e9);
  t.equal(quantityValue('250m'), 0.25);
});

t.test('the canonical form is the same amount, and its own canonical form', async (t) => {
  const holds = (text) => {
    const canonical = canonicalQuantity(text);
    return compareQuantities(text, canonical) === 0 && canonicalQuantity(canonical) === canonical;
  };
  t.doesNotThrow(() => fc.assert(fc.property(quantities.filter(isQuantity), holds), { seed: SEED, numRuns: 2000 }));
});
