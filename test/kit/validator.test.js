// ajv is the judge of our own walk over a schema.
import fc from 'fast-check';
import t from 'tap';
import { field } from '#dist/kit/index.js';
import { compileWithAjv } from '#dist/kit/schema/ajv-validator.js';
import { metadataField } from '#dist/kit/schema/metadata.js';
import { normalize } from '#dist/kit/schema/normalize.js';
import { isPlainSchema } from '#dist/kit/schema/plain.js';
import { compileValidator } from '#dist/kit/schema/validator.js';
import { operators } from '#dist/operators/index.js';
import { SEED } from '#support/inputs/arbitraries.js';

const EVERY_RULE = field.block('Every rule.', {
  text: field.string('Text.', { minLength: 2, maxLength: 3, pattern: /^\p{Ll}/u, format: 'dnsLabel' }),
  list: field.list('A list.', field.number('A number.', -1, 1.5), { minItems: 1, maxItems: 2 }),
  ...field.optional({
    constructor: field.choice('A choice.', ['a', 'ab']),
    map: field.map('A map.', field.block('A block.', { on: field.boolean('A switch.') }), 'fileName'),
    count: field.integer('A count.', 0, 1),
    any: field.text('A scalar.'),
    rest: field.opaque('Anything.'),
  }),
});

const TEXTS = ['', 'a', 'ab', 'abcd', 'A/b', '..', '😀', '😀😀😀', '\ud83d\ud83d', '-1', '1Gi', 'a'.repeat(300)];
const texts = fc.constantFrom(...TEXTS);
const numbers = fc.constantFrom(-2, -1, 0, 1, 1.5, 2, 2 ** 31, 2 ** 60, Infinity, NaN);
const junk = fc.oneof(texts, numbers, fc.constantFrom(true, null, [], [null], {}, { a: 1 }));

/** Mostly of the right type, so that the rules below it are reached. */
function valuesFor(node) {
  const fitting = {
    object() {
      if (node.properties === undefined) return fc.dictionary(texts, valuesFor(node.additionalProperties ?? {}));
      const fields = Object.entries(node.properties).map(([name, inner]) => [name, valuesFor(inner)]);
      return fc.record(Object.fromEntries(fields), { requiredKeys: [] });
    },
    array: () => fc.array(valuesFor(node.items), { maxLength: 3 }),
    string: () => fc.constantFrom(...TEXTS, ...(node.enum ?? [])),
    integer: () => numbers,
    number: () => numbers,
  }[node.type];
  return fitting ? fc.oneof({ arbitrary: fitting(), weight: 4 }, { arbitrary: junk, weight: 1 }) : junk;
}

function compare(t, schema, numRuns, label) {
  const [ours, theirs] = [compileValidator, compileWithAjv].map((compile) => compile(schema, ['root']));
  const values = fc.sample(valuesFor(schema), { seed: SEED, numRuns }).map((value) => normalize(schema, value, [], []));
  const differing = values.find((value) => JSON.stringify(ours(value)) !== JSON.stringify(theirs(value)));
  t.strictSame(ours(differing), theirs(differing), label);
  return values.flatMap(ours);
}

t.test('each rule gives the problems that ajv finds, in its order', async (t) => {
  t.ok(isPlainSchema(EVERY_RULE));
  const messages = compare(t, EVERY_RULE, 1000, 'the same').map(({ message }) => message);
  const rules = ['required', 'one of', 'or more', 'or less', 'pattern', 'the key', 'quote it', 'whole number'];
  const sizes = ['more than 3 characters', 'fewer than 2 characters', 'more than 2 items', 'fewer than 1 items'];
  t.strictSame(
    [...rules, ...sizes].filter((rule) => !messages.some((message) => message.includes(rule))),
    [],
    'every rule was broken',
  );
});

t.test('so does each schema of ours, none of which needs ajv', async (t) => {
  const schemas = operators.flatMap(({ type, specSchema, statusSchema }) => [
    [`the spec of ${type.kind}`, specSchema],
    [`the status of ${type.kind}`, statusSchema],
  ]);
  for (const [label, schema] of [...schemas, ['metadata', metadataField]]) {
    t.ok(isPlainSchema(schema), label);
    t.ok(compare(t, schema, 10, label).length > 0, label);
  }
});

t.test('any other keyword has its effect, at any depth, and a mistaken one is refused', async (t) => {
  const within = (inner) => field.block('A block.', { list: field.list('A list.', field.map('A map.', inner)) });
  const even = compileValidator(within({ ...field.integer('Even.', 0, 9), multipleOf: 2 }), ['spec']);
  t.has(even({ list: [{ a: 3 }] }), [{ path: ['spec', 'list', 0, 'a'], message: 'must be multiple of 2' }]);
  t.throws(() => compileValidator(within(field.string('Text.', { maxlength: 1 })), []), /unknown keyword: "maxlength"/);
  t.throws(() => compileValidator(within(field.string('Text.', { format: 'colour' })), []), /unknown format/);
});
