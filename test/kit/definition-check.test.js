import t from 'tap';
import { findingsIn } from '#dist/kit/contract/result-check.js';
import { runHook } from '#dist/hooks/pipeline.js';
import { configMaps, defineOperator, emitEvent, field, operators, problem } from '#dist/index.js';
import { requestIn } from '#dist/model/settle.js';
import { applyManifest, settle } from '#dist/testing/index.js';
import { defineWidget, widget } from '#support/widget.js';

const { definition } = defineWidget();
const resource = (changes) => ({ resource: { ...definition.resource, ...changes } });
const spec = (fields) => ({ schema: { ...definition.schema, spec: field.block('Wanted.', fields) } });

t.test("our own definitions pass the check that a user's gets", async (t) => {
  for (const operator of operators) t.equal(defineOperator(operator.definition).malformation, undefined);
});

t.test('a definition with a part of its own still makes a kind', async (t) => {
  t.equal(defineOperator({ ...definition, owner: 'platform' }).type.kind, 'Widget');
});

t.test('a malformed definition is explained with the part and the cause', async (t) => {
  const explain = (changes) => {
    try {
      return defineOperator({ ...definition, ...changes }).malformation;
    } catch (error) {
      return error.name === 'KeelhookError' && error.message;
    }
  };
  for (const [changes, message] of [
    [{ name: undefined }, 'name: is required'],
    [{ name: 'a.b' }, 'name: must be at most 63 lower-case'],
    [{ resource: undefined }, 'resource: is required'],
    [resource({ group: 'example' }), 'resource.group: must be a domain with a dot'],
    [resource({ version: 'example.com/v1' }), 'resource.version: must be a DNS-1035 label'],
    [resource({ kind: 'My Widget' }), 'resource.kind: must be at most 59 letters and digits'],
    [resource({ plural: 'Widgets' }), 'resource.plural: must be a DNS-1035 label'],
    [resource({ plural: 'w'.repeat(35) }), 'the plural is too long'],
    [resource({ singular: 'widget' }), 'resource.singular: unknown field'],
    [{ children: ['ConfigMap'] }, 'children[0]: must be a map'],
    [{ children: [undefined] }, 'children[0]: must be a map'],
    [{ children: configMaps }, 'children: must be a list'],
    [
      { permissions: [{ resource: configMaps, verbs: ['watch'] }] },
      'verbs[0]: must be one of get, list, create, patch, delete',
    ],
    [{ resyncPeriodSeconds: 0 }, 'resyncPeriodSeconds: must be 1 or more'],
    [{ plan: undefined }, 'plan: is required'],
    [{ withDefaults: {} }, 'withDefaults: must be a function'],
    [{ validate: [] }, 'validate: must be a function'],
    [{ plan: async () => ({}) }, 'plan: must not be async'],
    [{ async *validate() {} }, 'validate: must not be async'],
    [{ validation() {} }, 'validation: is not a part of a definition'],
    [{ schema: undefined }, 'schema.spec: must be a field.block'],
    [{ schema: { ...definition.schema, status: {} } }, 'schema.status: must be a field.block'],
    [{ settings: { defaults: {} } }, 'settings.schema: must be a field.block'],
    [spec({ size: field.integer }), 'schema.spec.size: must be made by calling one of field.*'],
    [spec({ size: field.integer('Its size.') }), 'schema.spec.size: needs a minimum and then a maximum'],
    [spec({ size: field.string() }), 'schema.spec.size: needs a description'],
    [spec({ size: field.choice('Its size.') }), 'schema.spec.size: needs a list of choices'],
    [spec({ sizes: field.list('Its sizes.') }), 'must be made by calling one of field.*'],
    [spec({ share: field.number('A share.', '0') }), 'schema.spec.share: needs a number as its minimum'],
    [spec({ share: field.number('A share.', 1, 0.5) }), 'schema.spec.share: has a minimum above its maximum'],
    [spec({ id: field.string('An id.', { maxLength: 1.5 }) }), 'needs a whole number of 0 or more as its maxLength'],
    [spec({ ids: field.list('Ids.', field.string('An id.'), { minItems: 2, maxItems: 1 }) }), 'minItems above its'],
    [spec({ id: field.string('An id.', { pattern: '(' }) }), 'schema.spec.id: has a pattern that cannot be read'],
    [spec({ id: field.string('An id.', { pattern: /a/i }) }), 'schema.spec.id: has a pattern with the flags i'],
    [spec({ url: field.string('Its URL.', { format: 'uri' }) }), 'schema.spec.url: has the unknown format "uri"'],
  ]) {
    t.match(explain(changes), message, message);
  }
  t.throws(() => defineOperator(), { message: 'it must be an object' });
});

t.test('a function that returns the wrong thing is named', async (t) => {
  t.capture(process, 'emitWarning');
  const run = async (changes, metadata) => {
    const operator = defineOperator({ ...definition, ...changes });
    const { parent, ...world } = await applyManifest(operator, widget());
    return settle(operator, { ...world, parent: { ...parent, metadata: { ...parent.metadata, ...metadata } } });
  };
  for (const [changes, message] of [
    [{ withDefaults: ({ spec }) => spec }, 'Widget: withDefaults must return the whole object'],
    [{ withDefaults() {} }, 'withDefaults must return the whole object'],
    [{ validate: () => ['too large'] }, 'validate must yield only problem('],
    [{ validate: () => false }, 'validate must yield only problem('],
    [{ validate: () => [problem('spec.size', 'is too large')] }, 'with a list as the path'],
    [{ validate: () => problem(['spec'], 'is wrong') }, 'denied: spec: is wrong'],
    [{ plan: () => ({ status: {} }) }, 'plan must return { children, status }'],
    [{ plan: () => ({ status: {}, children: [false] }) }, 'plan must give children[0] an apiVersion'],
    [{ plan: () => ({ status: {}, children: [], effect: [] }) }, 'Widget: plan must return effects, not effect'],
    [{ plan: () => ({ status: {}, children: [], resyncAfterSeconds: 5 }) }, 'resyncAfter, not resyncAfterSeconds'],
    [
      {
        plan: () => ({ status: {}, children: [], effects: [emitEvent('Normal', 'Seen', 'It was seen')] }),
        settle: ({ status }) => ({ status, resyncAftr: 5 }),
      },
      'settle must return resyncAfter, not resyncAftr',
    ],
  ]) {
    await t.rejects(run(changes), { message }, message);
  }
  const deleted = { deletionTimestamp: '2026-01-02T03:04:05Z' };
  await t.rejects(run({ finalize: () => ({ finalized: true }) }, deleted), { message: 'finalize must return' });
  await t.rejects(run({ finalize: () => ({ children: [], status: {}, finalised: true }) }, deleted), {
    message: 'finalize must return finalized, not finalised',
  });
  t.equal((await run({ validate() {} })).children.length, 1);
});

t.test("a key that is like none of a plan's changes no reply, and is warned of once", async (t) => {
  const warnings = t.capture(process, 'emitWarning');
  const plan = (input) => ({ ...definition.plan(input), finalizer: 'own', effects: [], effect: 'own' });
  const [plain, padded] = [defineOperator(definition), defineOperator({ ...definition, plan })];
  const world = await applyManifest(plain, widget());
  t.strictSame(await settle(padded, world), await settle(plain, world));
  t.strictSame(
    warnings().map(({ args }) => args[0]),
    ['finalizer', 'effect'].map((key) => `Widget: plan returns ${key}, which has no effect`),
  );
});

t.test('the service answers for a plan with a misspelt key as it did, and warns', async (t) => {
  const warnings = t.capture(process, 'emitWarning');
  const plan = (input) => ({ ...definition.plan(input), resyncAfterSeconds: 5 });
  const replyOf = async (operator) => {
    const request = requestIn(operator, await applyManifest(operator, widget()));
    return (await runHook({ operator, hook: 'sync', request, now: new Date(0) })).reply;
  };
  t.strictSame(await replyOf(defineOperator({ ...definition, plan })), await replyOf(defineOperator(definition)));
  t.strictSame(
    warnings().map(({ args }) => args[0]),
    ['Widget: plan returns resyncAfterSeconds, which has no effect; did you mean resyncAfter?'],
  );
});

t.test('without withDefaults, the spec is stored as it was written', async (t) => {
  const operator = defineOperator({ ...definition, withDefaults: undefined });
  t.equal(operator.malformation, undefined);
  const { parent, children } = await settle(operator, await applyManifest(operator, widget({ target: 'a' })));
  t.strictSame([parent.spec, children.length], [{ target: 'a' }, 1]);
});

t.test('what a generator returns counts like what it yields', async (t) => {
  const [first, last] = ['first', 'last'].map((message) => problem(['spec'], message));
  for (const [returned, expected] of [
    [last, [first, last]],
    [[last], [first, last]],
    [true, [first]],
  ]) {
    const findings = (function* () {
      yield first;
      return returned;
    })();
    t.strictSame(findingsIn(findings), expected);
  }
});
