// What must hold for every kind. That its children are accepted is checked on a real API server, in cluster/.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { mutate, validate } from '#dist/admission/judge.js';
import { customize } from '#dist/hooks/customize.js';
import { lastApplied } from '#dist/kit/last-applied.js';
import { ObjectSet } from '#dist/kit/objects.js';
import { readParent } from '#dist/kit/parent.js';
import { operators } from '#dist/operators/index.js';
import { settle, step } from '#dist/testing/settle.js';
import { corrupted, SEED } from '#support/arbitraries.js';
import { generatorFor } from '#support/generators.js';
import { admit, stored, sync } from '#support/offline.js';
import { examplesOf } from '#support/paths.js';

const RUNS = Number(process.env.KEELHOOK_TEST_RUNS ?? 100);

function reversedKeys(value) {
  if (Array.isArray(value)) return value.map(reversedKeys);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .reverse()
      .map(([key, item]) => [key, reversedKeys(item)]),
  );
}

function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function hasNull(value) {
  return value === null || value === undefined || (typeof value === 'object' && Object.values(value).some(hasNull));
}

for (const operator of operators) {
  const { manifests, pin, others } = await generatorFor(operator);
  const fetch = async () => new ObjectSet(others);
  const submit = (object, old) => ({
    operation: old ? 'UPDATE' : 'CREATE',
    object,
    old,
    requestVersion: operator.versions[0],
  });
  /** Discards a run whose manifest is denied, so that each property is checked on RUNS admitted ones. */
  const admitted = async (manifest, old) => {
    const { object } = await admit(operator, manifest, { old, others });
    fc.pre(object !== undefined);
    return stored(object);
  };
  const settled = (parent, children = []) => settle(operator, { parent, children, others });
  const property = (name, arbitraries, predicate) =>
    t.test(`${operator.type.kind}: ${name}`, (t) =>
      t.resolves(
        fc.assert(fc.asyncProperty(...arbitraries, predicate), { seed: SEED, numRuns: RUNS, maxSkipsPerRun: 200 }),
      ),
    );

  t.test(`${operator.type.kind}: has examples, and they are admitted without a warning`, async (t) => {
    const examples = examplesOf(operator);
    t.ok(examples.length > 0);
    for (const example of examples) {
      const { problems, warnings } = await admit(operator, example, { others });
      t.strictSame([...problems, ...warnings], [], example.metadata.name);
    }
  });

  property('defaulting is idempotent, and its patch applies', [manifests], async (manifest) => {
    const object = await admitted(manifest);
    for (const old of [undefined, object])
      assert.deepEqual(await mutate(operator, submit(object, old), fetch), { findings: [], patch: [] });
  });

  property('withDefaults leaves its argument alone', [manifests], async (manifest) => {
    const { parent } = readParent(operator, manifest);
    fc.pre(parent !== undefined);
    const context = { ...submit(manifest), lookups: await fetch(), settings: operator.settings };
    assert.doesNotThrow(() => operator.definition.withDefaults(frozen(parent), context));
  });

  property('an admitted object is planned, into children without nulls', [manifests], async (manifest) => {
    const { held, children } = await sync(operator, await admitted(manifest), { related: others });
    assert.equal(held, undefined);
    assert.equal(hasNull(children), false);
  });

  property('a plan does not depend on the order of keys', [manifests], async (manifest) => {
    const parent = await admitted(manifest);
    const [first, second] = [await sync(operator, parent), await sync(operator, reversedKeys(parent))];
    assert.deepEqual([second.reply, second.effects], [first.reply, first.effects]);
  });

  property('a settled parent causes no writes, a year later either', [manifests], async (manifest) => {
    const later = await step(operator, await settled(await admitted(manifest)), new Date('2030-01-01'));
    assert.deepEqual([later.writes, later.isStatusChanged], [[], false]);
  });

  property('A and then B settles on the children of B alone', [manifests, manifests], async (a, b) => {
    const first = await settled(await admitted(a));
    const direct = await admitted(pin(b, first.parent));
    const edited = await settled(await admitted(pin(b, first.parent), first.parent), first.children);
    assert.deepEqual(edited.children.map(lastApplied), (await settled(direct)).children.map(lastApplied));
  });

  property(
    'no input makes admission, customize or sync throw',
    [corrupted(manifests), corrupted(manifests)],
    async (object, old) => {
      for (const phase of [mutate, validate]) {
        for (const submission of [submit(object), submit(object, old)]) {
          assert.ok(Array.isArray((await phase(operator, submission, fetch)).findings));
        }
      }
      const parent = stored({ ...operator.type, metadata: { name: 'generated' }, spec: object.spec, status: old.spec });
      assert.ok(Array.isArray(customize(operator, readParent(operator, parent)).relatedResources));
      assert.ok((await sync(operator, parent)).status);
    },
  );
}
