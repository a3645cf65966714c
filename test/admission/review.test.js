import t from 'tap';
import { clusterLookups } from '#dist/admission/lookups.js';
import { parseReview } from '#dist/admission/request.js';
import { review } from '#dist/admission/review.js';
import { problem, secrets, warning } from '#dist/kit/index.js';
import { reviewOf } from '#support/offline.js';
import { defineWidget, recordingCluster, secret, widget } from '#support/widget.js';

function* oddSizes({ spec }) {
  if (spec.size % 2 === 0) yield problem(['spec', 'size'], `${spec.size} is not odd`);
  if (spec.target === 'old') yield warning(['spec', 'target'], 'is old');
}

async function ask(phase, object, { overrides, cluster, ...request } = {}) {
  const reviewer = {
    operators: [defineWidget({ validate: oddSizes, ...overrides })],
    fetchLookups: clusterLookups(cluster),
  };
  const { response } = await review(
    phase,
    parseReview(JSON.parse(JSON.stringify(reviewOf(object, request)))),
    reviewer,
  );
  return { ...response, patch: response.patch && JSON.parse(Buffer.from(response.patch, 'base64')) };
}

t.test('the patch adds only missing leaves', async (t) => {
  const patchFor = async (spec) => (await ask('mutate', { ...widget(), spec })).patch;
  t.strictSame(await patchFor({ options: { a: 1 }, stray: 1 }), [{ op: 'add', path: '/spec/size', value: 1 }]);
  t.strictSame(await patchFor({ size: null }), [{ op: 'add', path: '/spec/size', value: 1 }]);
  for (const spec of [undefined, null])
    t.strictSame(await patchFor(spec), [{ op: 'add', path: '/spec', value: { size: 1 } }]);
});

t.test('with nothing to add there is no patch and no patch type', async (t) => {
  t.same(await ask('mutate', widget({ size: 3 })), { uid: 'review-1', allowed: true, patch: undefined });
});

t.test('a patch escapes keys, and creates the annotations that it needs', async (t) => {
  const withDefaults = ({ metadata, spec, ...rest }) => ({
    ...rest,
    metadata: { ...metadata, annotations: { ...metadata.annotations, 'a/b': 'c' } },
    spec: { ...spec, options: { ...spec.options, '~/': 'x' } },
  });
  const { patch, patchType } = await ask('mutate', widget({ options: {} }), { overrides: { withDefaults } });
  t.equal(patchType, 'JSONPatch');
  t.strictSame(patch, [
    { op: 'add', path: '/spec/options/~0~1', value: 'x' },
    { op: 'add', path: '/metadata/annotations', value: { 'a/b': 'c' } },
  ]);
});

t.test('overruling what the user wrote brings a warning, which repeats no text', async (t) => {
  const withDefaults = (object) => ({ ...object, spec: { size: 3, target: 'ours' } });
  const { warnings } = await ask('mutate', widget({ size: 1, target: 'theirs', options: {} }), {
    overrides: { withDefaults },
  });
  t.strictSame(warnings.sort(), [
    'spec.options: has no effect here, and was removed',
    'spec.size: the given value was replaced with 3',
    'spec.target: the given value was replaced',
  ]);
});

t.test('a denial holds every problem, as causes and as a message', async (t) => {
  for (const phase of ['mutate', 'validate']) {
    const { allowed, status, warnings, patch } = await ask(phase, widget({ size: 2, parts: [{}], target: 'old' }));
    t.strictSame([allowed, patch, warnings], [false, undefined, ['spec.target: is old']]);
    t.strictSame(status, {
      code: 422,
      reason: 'Invalid',
      message: 'spec.parts[0].name: is required; spec.size: 2 is not odd',
      details: {
        group: 'example.com',
        kind: 'Widget',
        name: 'w',
        causes: [
          { reason: 'FieldValueRequired', field: 'spec.parts[0].name', message: 'is required' },
          { reason: 'FieldValueInvalid', field: 'spec.size', message: '2 is not odd' },
        ],
      },
    });
  }
});

t.test('a flood of problems is cut short', async (t) => {
  const { status } = await ask('validate', widget({ parts: Array(5000).fill(1) }));
  t.equal(status.details.causes.length, 100);
  t.match(status.message, /; and 4900 more$/);
});

t.test('an update is denied only for what is newly wrong', async (t) => {
  const update = (spec, old) => ask('validate', widget(spec), { old: widget(old) });
  t.match(await update({ size: 2, target: 'a' }, { size: 2 }), {
    allowed: true,
    warnings: [/^spec.size: 2 is not odd \(as before/],
  });
  t.match(await update({ size: 4 }, { size: 2 }), { allowed: false });
  t.match(await update({ size: 99, target: 'a' }, { size: 99 }), { allowed: true }, 'an old schema problem');
  t.match(await update({ size: 98 }, { size: 99 }), { allowed: false }, 'a new value with the same problem');
  t.match(await update({ parts: [{}] }, {}), { allowed: false }, 'a new block that lacks a field');
});

t.test('a problem stands by its code and its field, whatever its words', async (t) => {
  const update = (spec, old, codeOf) => {
    const validate = ({ spec }) => [problem(['spec', 'size'], `does not suit ${spec.target}`, codeOf(spec))];
    return ask('validate', widget(spec), { old: widget(old), overrides: { validate } });
  };
  const specs = [
    { size: 1, target: 'b' },
    { size: 1, target: 'a' },
  ];
  t.ok((await update(...specs, () => 'Inconsistent')).allowed);
  t.notOk((await update(...specs, ({ target }) => (target === 'a' ? 'Inconsistent' : 'OutOfRange'))).allowed);
});

t.test('a finalizer can always be removed', async (t) => {
  const overrides = {
    lookups: () => [{ resource: secrets, name: 'gone' }],
    validate: () => [problem(['spec'], 'never')],
  };
  for (const spec of [{ size: 2 }, { size: 'broken' }, 'not even a map']) {
    for (const phase of ['mutate', 'validate']) {
      const old = widget(spec, { finalizers: ['a'] });
      t.ok((await ask(phase, widget(spec), { old, overrides })).allowed, `${phase}: an unchanged spec`);
      const terminating = widget({ size: 1 }, { deletionTimestamp: '2026-01-01T00:00:00Z' });
      t.ok((await ask(phase, widget(spec), { old: terminating, overrides })).allowed, `${phase}: a terminating object`);
    }
  }
});

t.test('a spec counts as unchanged when only its defaults were added', async (t) => {
  const overrides = {
    validate: ({ spec }, { old }) => (spec === old.spec ? [] : [problem(['spec'], 'cannot be updated')]),
  };
  t.ok((await ask('validate', widget({ size: 1 }), { old: widget({}), overrides })).allowed);
  t.notOk((await ask('validate', widget({ size: 3 }), { old: widget({}), overrides })).allowed);
});

t.test('a kind is told the operation, the version that the user wrote, and its lookups', async (t) => {
  const seen = [];
  const overrides = {
    lookups: ({ spec }) => [spec.target, 'absent'].map((name) => ({ resource: secrets, name })),
    validate: (_object, { operation, requestVersion, lookups }) => {
      seen.push(operation, requestVersion, lookups.all());
      return [problem(['spec', 'target'], 'is taken', 'Conflict')];
    },
  };
  const request = { overrides, requestKind: { group: 'example.com', version: 'v1beta1', kind: 'Widget' } };
  const { status } = await ask('validate', widget({ target: 's' }), {
    ...request,
    cluster: recordingCluster([secret('s')]),
  });
  t.strictSame(seen, ['CREATE', 'v1beta1', [secret('s')]]);
  t.has(status, { code: 409, reason: 'Conflict' });

  const failed = await ask('mutate', widget({ target: 's' }), {
    ...request,
    cluster: recordingCluster([], { get: 503 }),
  });
  t.match(failed.status.message, 'reading Secret s, Secret absent failed: the API server answered 503');
});

t.test('a kind or version that is not served gets an ordinary denial', async (t) => {
  const message = async (change) => (await ask('mutate', { ...widget(), ...change })).status.message;
  t.equal(
    await message({ kind: 'Gadget' }),
    'kind: "Gadget" of "example.com/v1" is not served; Keelhook serves Widget',
  );
  t.equal(await message({ kind: 'widget' }), 'kind: "widget" is not served; use Widget');
  t.equal(
    await message({ apiVersion: 'example.com/v2' }),
    'apiVersion: "example.com/v2" is not served; use example.com/v1 or example.com/v1beta1',
  );
});

t.test("a guard judges updates to another operator's kind", async (t) => {
  const resource = { apiVersion: 'other.io/v1', kind: 'Other', plural: 'others' };
  const validate = (object, old) => (object.size === old.size ? [] : [problem(['size'], 'is locked', 'Forbidden')]);
  const overrides = { guards: [{ resource, matchCondition: 'true', validate }] };
  const other = (size) => ({ apiVersion: resource.apiVersion, kind: resource.kind, size });
  t.equal((await ask('validate', other(2), { old: other(1), overrides })).status.message, 'size: is locked');
  t.ok((await ask('validate', other(1), { old: other(1), overrides })).allowed);
  t.ok((await ask('validate', other(2), { overrides })).allowed);
});

t.test('deletions and subresources pass', async (t) => {
  t.ok((await ask('validate', widget({ size: 2 }), { operation: 'DELETE', object: null })).allowed);
  t.ok((await ask('validate', widget({ size: 2 }), { subResource: 'status' })).allowed);
});

t.test('an object needs a name or a generateName', async (t) => {
  t.equal((await ask('validate', widget({}, { name: undefined }))).status.message, 'metadata.name: is required');
  t.ok((await ask('mutate', widget({}, { name: undefined, generateName: 'w-' }))).allowed);
});
