// Driven by the schemas: a new field or kind is covered as soon as it exists.
import t from 'tap';
import { mutate } from '#dist/admission/judge.js';
import { customize } from '#dist/hooks/customize.js';
import { toJson } from '#dist/kit/base/exact-json.js';
import { fieldName } from '#dist/kit/base/findings.js';
import { sameJson, valueAt } from '#dist/kit/base/json.js';
import { field } from '#dist/kit/index.js';
import { metadataField } from '#dist/kit/schema/metadata.js';
import { planWrites } from '#dist/model/apply.js';
import {
  admitted,
  basesOf,
  casesOf,
  fieldsOf,
  hook,
  operators,
  sampleOf,
  specFields,
  webhook,
  withField,
} from '#support/inputs/fields.js';
import { stored } from '#support/offline.js';
import { defineWidget, widget } from '#support/widget.js';

const ONE_OF_EACH = { string: 'text', integer: 7, number: 0.5, boolean: true, array: [[]], object: { a: {} } };
const LONG = 9007199254740993n;
const ROUNDED = '9007199254740992';

const wrongFor = (node) =>
  Object.entries(ONE_OF_EACH)
    .filter(([type, value]) => type !== node.type && !(node.anyScalar && typeof value !== 'object'))
    .map(([, value]) => value);

const isOpaque = (node) => node.type === 'object' && !node.properties && !node.additionalProperties;

/** Runs `check` on each case, and reports in one assertion what it returned for those that are wrong. */
async function sweep(t, operator, cases, check) {
  const faults = [];
  let count = 0;
  for (const item of cases) {
    count++;
    const fault = await check(item).catch((error) => error.stack);
    if (fault) faults.push(`${fieldName(item.path)}: ${fault}`);
  }
  t.strictSame(faults.slice(0, 10), [], `${operator.type.kind}: ${count} cases`);
  return count;
}

t.test('the manifests that these tests start from are admitted', async (t) => {
  for (const base of operators.flatMap(basesOf)) t.equal((await admitted(base)).denial?.status.message, undefined);
});

t.test('a wrong type is denied with its field, and a stored one holds every child', async (t) => {
  for (const operator of operators) {
    const [base] = basesOf(operator);
    const children = planWrites(stored(base), [], (await hook(operator, base)).children).map(({ object }) => object);
    await sweep(t, operator, specFields(operator), async ({ path, node }) => {
      const objects = wrongFor(node).map((value) => withField(operator.specSchema, base, path, value));
      for (const object of objects) {
        const { fields } = await webhook('mutate', object);
        if (!fields.includes(fieldName(path))) return `${toJson(valueAt(object, path))} gave ${fields}`;
      }
      if (!(await webhook('validate', objects[0], { old: base })).fields.includes(fieldName(path))) return 'updated';
      const synced = await hook(operator, objects.at(-1), { children });
      customize(operator, synced.request.reading);
      const isHeld = synced.held?.message.includes(fieldName(path)) && synced.children.length === children.length;
      return !isHeld && 'not held';
    });
  }
});

t.test('a wrong type in metadata is denied, and one in a status is passed over', async (t) => {
  for (const operator of operators) {
    const [base] = basesOf(operator);
    await sweep(t, operator, fieldsOf(metadataField, ['metadata']), async ({ path, node }) => {
      for (const value of wrongFor(node)) {
        const { fields } = await webhook('mutate', withField(metadataField, base, path, value));
        if (!fields.includes(fieldName(path))) return `${toJson(value)} gave ${fields}`;
      }
    });
    await sweep(t, operator, fieldsOf(operator.statusSchema, ['status']), async ({ path, node }) => {
      for (const value of [wrongFor(node)[0], wrongFor(node).at(-1), null]) {
        if ((await hook(operator, withField(operator.statusSchema, base, path, value))).held) return 'held';
      }
    });
  }
});

t.test('null means absent, and is denied as an item of a list', async (t) => {
  for (const operator of operators) {
    const [base] = basesOf(operator);
    await sweep(t, operator, specFields(operator), async ({ path }) => {
      const [nulled, absent] = [null, undefined].map((value) => withField(operator.specSchema, base, path, value));
      const [one, other] = [await admitted(nulled), await admitted(absent)];
      if (path.at(-1) === 0) return !one.denial?.fields.includes(fieldName(path)) && 'not denied';
      if (!sameJson(one.denial?.status, other.denial?.status)) return `denied: ${one.denial?.status.message}`;
      const [left, right] = [one, other].map(({ result }) => result && operator.readSpec(result.spec ?? {}).value);
      return !sameJson(left, right) && 'defaulted differently';
    });
  }
});

t.test('odd keys come through unchanged, unless Kubernetes itself would refuse them', async (t) => {
  const isOpen = (node) => node.type === 'object';
  for (const operator of operators) {
    await sweep(t, operator, casesOf(operator, isOpen), async ({ path, node, set }) => {
      const value = node.additionalProperties ? sampleOf(node.additionalProperties) : 'a';
      const keys = ['__proto__', 'constructor', 'example.com/a', 'a~1b/~0'];
      const withKeys = (some) => {
        const entries = Object.entries(valueAt(set(value, [...path, some[0]]), path));
        return set(Object.fromEntries([...entries, ...some.map((key) => [key, value])]));
      };
      for (const some of node.additionalProperties ? keys.map((key) => [key]) : [keys]) {
        const { result, denial } = await admitted(withKeys(some));
        const isBlamed = (key) => denial.fields.includes(fieldName([...path, key]));
        // Of the maps without a syntax for keys, those of resources and of Redis's directives have a rule for them.
        const hasRule = node.additionalProperties?.format === 'quantity' || fieldName(path) === 'spec.redis.config';
        const hasSyntax = node.propertyNames !== undefined || hasRule;
        if (denial && !hasSyntax && some.some(isBlamed)) return denial.status.message;
        if (result && some.some((key) => !sameJson(valueAt(result, [...path, key]), value))) return `lost ${some}`;
        if (result && node.additionalProperties) await hook(operator, result);
      }
    });
  }
  t.strictSame(Object.keys(Object.prototype), []);
});

t.test('an integer above 2^53 is stored and rendered exactly, or is beyond a stated maximum', async (t) => {
  let rendered = 0;
  const takesOne = (node) =>
    node.anyScalar || node.type === 'integer' || (node.type === 'object' && !node.additionalProperties);
  for (const operator of operators) {
    await sweep(t, operator, casesOf(operator, takesOne), async ({ path, node, set }) => {
      const at = node.type === 'object' ? [...path, 'stray'] : path;
      const item = isOpaque(node) ? { name: 'extra', image: 'a', stray: LONG } : undefined;
      const { result, denial } = await admitted(item ? set(item) : set(LONG, at));
      if (node.type === 'integer') return !denial?.status.message.includes(`${node.maximum} or less`) && 'no maximum';
      if (denial) return /exactly as a number|stray/.test(denial.status.message) && denial.status.message;
      if (valueAt(result, at) !== LONG) return `became ${valueAt(result, at)}`;
      if (node.properties) return undefined;
      const children = toJson((await hook(operator, result)).children);
      if (children.includes(String(LONG))) rendered++;
      return children.includes(ROUNDED) && 'rounded';
    });
  }
  t.ok(rendered > 50, `${rendered} reached a child`);
});

t.test('a default that copies a block keeps its long integers', async (t) => {
  const spec = field.block('Wanted.', field.optional({ from: field.opaque('Any.'), to: field.opaque('Any.') }));
  const operator = defineWidget({
    schema: { spec, status: field.block('Seen.', {}) },
    withDefaults: (object) => ({ ...object, spec: { ...object.spec, to: object.spec.from } }),
  });
  const { patch } = await mutate(operator, { operation: 'CREATE', object: widget({ from: { a: LONG } }) });
  t.strictSame(patch, [{ op: 'add', path: '/spec/to', value: { a: LONG } }]);
});
