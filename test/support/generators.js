import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { valuesOf } from './arbitraries.js';
import { examplesOf, ROOT } from './paths.js';

/**
 * Manifests that fit a kind's schema; its rules will still deny many. What the schema cannot say comes from
 * `test/operators/<name>/generation.js`, whose default export has an entry for each kind, with any of:
 * - `hints`: generators for the fields whose text has a syntax; see `valuesOf`.
 * - `pinned`: values for the fields that an update inherits by design, or that cannot change. Or a function from
 *   the new spec and the defaulted old one to the new spec.
 * - `others`: objects that the kind looks up or relates to.
 * - `lab`: the `settings` and `foreignCrds` without which a lab cannot store the kind or its `others`.
 */
export async function generatorFor(operator) {
  const { apiVersion, kind } = operator.type;
  const file = join(ROOT, 'test', 'operators', operator.definition.name, 'generation.js');
  const { hints, pinned, others = [], lab = {} } = (existsSync(file) && (await import(file)).default[kind]) || {};
  const examples = examplesOf(operator).map(({ spec }) => fc.constant(spec));
  const specs = fc.oneof(
    { arbitrary: valuesOf(operator.specSchema, hints), weight: 10 * examples.length },
    ...examples,
  );
  const manifest = (spec) => JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name: 'generated' }, spec }));
  return {
    manifests: specs.map(manifest),
    pin: (object, earlier) => ({
      ...object,
      spec: typeof pinned === 'function' ? pinned(object.spec, earlier.spec) : { ...object.spec, ...pinned },
    }),
    others,
    lab,
  };
}
