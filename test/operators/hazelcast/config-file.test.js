import fc from 'fast-check';
import t from 'tap';
import { stringify } from 'yaml';
import { writeConfig } from '#dist/operators/hazelcast/config-file.js';
import { SEED } from '#support/inputs/arbitraries.js';

/** How earlier releases wrote the file. */
const RELEASED = {
  sortMapEntries: true,
  defaultStringType: 'QUOTE_DOUBLE',
  defaultKeyType: 'QUOTE_DOUBLE',
  doubleQuotedAsJSON: true,
  aliasDuplicateObjects: false,
  lineWidth: 0,
};

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('', 'true', 'a: b', '- a', '---', '10', '9', '__proto__', '<<', 'a\nb', '"', '\ud800'),
  fc.integer({ min: 1020, max: 1025 }).map((length) => 'k'.repeat(length)),
);
const { map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, text, fc.maxSafeInteger(), fc.boolean(), tie('map'), tie('list')),
  list: fc.array(tie('value'), { maxLength: 3 }),
  map: fc.dictionary(text, fc.option(tie('value'), { nil: undefined }), { maxKeys: 4, noNullPrototype: true }),
}));

t.test('the file is byte for byte what the yaml package writes', async (t) => {
  const isSame = (config) => writeConfig(config) === stringify({ hazelcast: config }, RELEASED);
  t.doesNotThrow(() => fc.assert(fc.property(map, isSame), { seed: SEED, numRuns: 1000 }));
});
