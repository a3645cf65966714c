// Each sync hashes the same scripts again, which would take a tenth of a Redis history's time.
import { hashOf as compute } from '#dist/kit/base/hash.js';
import { sameJson } from '#dist/kit/base/json.js';

export * from '#dist/kit/base/hash.js';

const MAX_REMEMBERED = 8;
let remembered = [];

export function hashOf(value) {
  const known = remembered.find((entry) => sameJson(entry.value, value));
  if (known) return known.hash;
  remembered = [{ value, hash: compute(value) }, ...remembered.slice(0, MAX_REMEMBERED - 1)];
  return remembered[0].hash;
}
