// Each property must be able to fail.
import { field, problem, secrets, warning } from 'keelhook';
import { properties } from 'keelhook/testing';
import t from 'tap';
import { configMap, defineWidget, widget } from '#support/widget.js';

async function failuresOf(overrides, options) {
  const failures = [];
  for (const { name, check } of properties(defineWidget(overrides), { runs: 30, ...options })) {
    await check().catch(({ message }) => failures.push(`${name}: ${message}`));
  }
  return failures.join('\n\n');
}

const planning = (data) => ({
  plan: (input) => ({ children: [{ ...configMap('w'), data: { value: String(data(input)) } }], status: {} }),
});
const defaulting = (spec) => ({ withDefaults: (object) => ({ ...object, spec: spec(object.spec) }) });

t.test('a sound kind passes, with no options', async (t) => t.equal(await failuresOf(), ''));

t.test('each fault is found by its property', async (t) => {
  const firstSize = ({ parent, children }) => children.all()[0]?.data.value ?? parent.spec.size;
  for (const [overrides, failure] of [
    [{ validate: () => [warning(['spec'], 'is odd')] }, /without a warning: w: spec: is odd/],
    [defaulting((spec) => ({ ...spec, target: `${spec.target}x` })), /defaulting is idempotent/],
    [defaulting((spec) => Object.assign(spec, { size: 1 })), /leaves its argument alone/],
    [{ children: [] }, /is planned.*not of a declared child kind/],
    [{ validate: (_, { old }) => (old ? [problem(['spec'], 'is stale')] : []) }, /is planned.*then held.*is stale/],
    [planning(() => Math.random()), /is deterministic/],
    [planning(({ parent }) => Object.keys(parent.spec.options ?? {})), /whatever the order of keys/],
    [planning(({ now }) => now.getTime()), /causes no writes.*data.value of ConfigMap w keeps changing/],
    [planning(({ now }) => now.getFullYear()), /causes no writes, years later/],
    [planning(firstSize), /A and then B/],
    [{ related: ({ spec }) => [{ resource: secrets, names: [spec.target.trim()] }] }, /no input makes.*reading 'trim'/],
  ]) {
    t.match(await failuresOf(overrides, { examples: [widget()] }), failure);
  }
});

t.test('a failure shows the seed and the smallest manifest', async (t) => {
  const failures = await failuresOf(
    planning(({ parent }) => parent.spec.size > 6 && undefined.a),
    { seed: 5 },
  );
  t.match(failures, /Found with seed 5, for \{.*"size":7[,}]/);
});

t.test('a kind that denies all that is generated does not pass, until it gets hints', async (t) => {
  const picky = { validate: ({ spec }) => (spec.target === 'the-one' ? [] : [problem(['spec'], 'is wrong')]) };
  t.match(await failuresOf(picky, { runs: 2 }), /only 0 of \d+ generated manifests were admitted; give examples/);
  t.equal(await failuresOf(picky, { hints: { target: ['the-one'] } }), '');
});

t.test('pinned fields are spared by the edit', async (t) => {
  const sticky = planning(({ parent, children }) => children.all()[0]?.data.value ?? parent.spec.size);
  t.equal(await failuresOf(sticky, { pinned: (spec, earlier) => ({ ...spec, size: earlier.size }) }), '');
});

t.test('values are generated for unusual bounds', async (t) => {
  const spec = field.block('Wanted.', {
    cold: field.integer('Below zero.', -90, -40),
    word: field.string('Long.', { minLength: 12 }),
    many: field.list('Many.', field.boolean('One.'), { minItems: 4 }),
  });
  t.equal(await failuresOf({ schema: { spec, status: field.block('Seen.', {}) }, withDefaults: (same) => same }), '');
});

t.test('options that would check nothing are refused', async (t) => {
  t.throws(() => properties(defineWidget(), { hints: { sise: [1] } }), /hints: Widget has no field sise/);
  t.throws(() => properties(defineWidget(), { runs: 0 }), /runs must be/);
  t.match(await failuresOf({}, { examples: [configMap('other')] }), /other: it is no Widget/);
});
