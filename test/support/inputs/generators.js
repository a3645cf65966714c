import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { manifestsOf, pin } from '#dist/testing/generate.js';
import { examplesOf, ROOT } from '../paths.js';

/**
 * The options of the property suite for one of our kinds. They come from `test/operators/<name>/generation.js`, whose
 * default export has an entry for each kind. An entry may also have `lab`: the `settings` and `foreignCrds` without
 * which a lab cannot store the kind or its `others`.
 */
export async function generationOf(operator) {
  const file = join(ROOT, 'test', 'operators', operator.definition.name, 'generation.js');
  const entry = existsSync(file) ? (await import(file)).default[operator.type.kind] : undefined;
  return { examples: examplesOf(operator), others: [], lab: {}, ...entry };
}

/** Manifests that fit a kind's schema; its rules will still deny many. */
export async function generatorFor(operator) {
  const generation = await generationOf(operator);
  return {
    manifests: manifestsOf(operator, generation),
    pin: (object, earlier) => pin(generation, object, earlier),
    others: generation.others,
    lab: generation.lab,
  };
}
