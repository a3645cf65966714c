// Seeded edits of a manifest: the slips that people make, and harmless changes beside them.
import fc from 'fast-check';
import { isRecord, valueAt } from '#dist/kit/base/json.js';
import { pathsIn, valuesOf } from '#dist/testing/arbitraries.js';

const JUNK = [
  'text',
  '',
  '7',
  'true',
  0,
  7,
  -1,
  1.5,
  2 ** 31,
  1e20,
  true,
  false,
  [],
  ['a'],
  [null],
  [{}],
  {},
  { a: 1 },
];
const OWNER = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'uid-1' };

/** No `resourceVersion`: `check` takes the output of `kubectl get`, which the API server would not create. */
const METADATA = {
  name: ['', 'Upper', 'under_score', 'a.b', '1st', '-a', 'a'.repeat(40), 'a'.repeat(64), 'a'.repeat(254), 7, null],
  generateName: ['next-', 'next.', 'Next-', '-', 'a'.repeat(300), '', 7],
  namespace: ['default', '', null, 'Upper', 'a.b', 7],
  labels: [
    ...[{ a: 'b' }, { 'example.com/a': '' }, {}, null, { a: null }, ['a'], { a: 1 }, { a: true }],
    ...[{ a: 'b c' }, { a: 'b'.repeat(64) }, { 'a b': 'c' }, { 'a/b/c': 'd' }, { '': 'a' }, { 'Example.com/a': 'b' }],
  ],
  annotations: [
    { a: 'b c' },
    { 'Example.com/a': '' },
    { a: null },
    { a: 1 },
    { 'a b': '' },
    { a: 'b'.repeat(2 ** 18) },
  ],
  finalizers: [['example.com/a'], ['plain'], ['a b'], [null], [''], ['orphan', 'foregroundDeletion'], [7], 'a', []],
  ownerReferences: [
    ...[{}, { controller: true }, { uid: '' }, { name: '' }, { kind: undefined }, { apiVersion: 'a/b/c' }]
      .concat({ blockOwnerDeletion: 'yes' }, { stray: 1 }, { kind: 'Event' })
      .map((change) => [{ ...OWNER, ...change }]),
    ['uid-1', 'uid-2'].map((uid) => ({ ...OWNER, uid, controller: true })),
  ],
  creationTimestamp: [null, '2026-01-02T03:04:05Z', 'yesterday', 7],
  generation: [3, -1, 'one'],
  deletionTimestamp: ['2026-01-02T03:04:05+01:00', '2026-01-02', ''],
  deletionGracePeriodSeconds: [30, 'soon'],
  managedFields: [[], 'none'],
  selfLink: ['/apis', 7],
  uid: ['uid-1', 7],
  lables: [{ a: 'b' }, null],
};

const STATUSES = [{}, null, 'Ready', { stray: 1 }, { conditions: 7 }, { conditions: [{ type: 'Ready', stray: 1 }] }];

/** Every field of a schema that is not inside a list or a map, as `[path, node]`. */
function fieldsOf(node, path) {
  return [[path, node], ...Object.entries(node.properties ?? {}).flatMap(([key, at]) => fieldsOf(at, [...path, key]))];
}

function edited(object, { path, value }) {
  const copy = structuredClone(object);
  const holder = path.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}), copy);
  if (value === undefined && Array.isArray(holder)) holder.splice(path.at(-1), 1);
  else holder[path.at(-1)] = value;
  return JSON.parse(JSON.stringify(copy));
}

/** Generates `{ what, path, value, object }`: the manifest with one edit. `undefined` removes a value. */
export function mutationsOf(operator, manifest, hints) {
  const written = pathsIn(manifest).filter(([key]) => key === 'metadata' || key === 'spec');
  const holding = (test) => [[], ...written].filter((path) => test(valueAt(manifest, path)));
  const fields = fieldsOf(operator.specSchema, ['spec']);
  const edits = (choices, valuesFor) =>
    choices.length === 0
      ? undefined
      : fc.constantFrom(...choices).chain((choice) => {
          const [path, values] = valuesFor(choice);
          return fc.record({
            path: fc.constant(path),
            value: Array.isArray(values) ? fc.constantFrom(...values) : values,
          });
        });
  const group = operator.definition.resource.group;
  const kinds = {
    'wrong type': edits(written, (path) => [path, JUNK]),
    removed: edits(written, (path) => [path, [undefined]]),
    null: edits([...written, ...fields.map(([path]) => path)], (path) => [path, [null]]),
    'at a bound': edits(
      fields.filter(([, { type }]) => type === 'integer'),
      ([path, { minimum, maximum }]) => [path, [minimum - 1, minimum, maximum, maximum + 1]],
    ),
    'another field, well formed': edits(fields, ([path, node]) => [path, valuesOf(node, hints, path.join('.'))]),
    'another field, with junk': edits(fields, ([path]) => [path, JUNK]),
    'unknown field': edits(holding(isRecord), (path) => [
      [...path, 'stray'],
      [1, 'a', null, { a: [] }],
    ]),
    'repeated item': edits(holding(Array.isArray), (path) => [
      path,
      [[...valueAt(manifest, path), valueAt(manifest, [...path, 0])]],
    ]),
    metadata: edits(Object.entries(METADATA), ([key, values]) => [['metadata', key], values]),
    'version or status': edits(
      [
        ['apiVersion', [...operator.versions, 'v9'].map((version) => `${group}/${version}`)],
        ['status', STATUSES],
      ],
      ([key, values]) => [[key], values],
    ),
  };
  const all = Object.entries(kinds).filter(([, arbitrary]) => arbitrary !== undefined);
  return fc.oneof(
    ...all.map(([what, each]) => each.map((edit) => ({ what, ...edit, object: edited(manifest, edit) }))),
  );
}

/** Every edit of metadata or status that is known here. The API server judges these alike for all kinds. */
export function envelopeMutations(manifest) {
  const edits = [
    ...Object.entries(METADATA).flatMap(([key, values]) => values.map((value) => ({ path: ['metadata', key], value }))),
    ...METADATA.generateName.flatMap((generateName) =>
      [undefined, '', null].map((name) => ({ path: ['metadata'], value: { name, generateName } })),
    ),
    ...STATUSES.map((value) => ({ path: ['status'], value })),
  ];
  return edits.map((edit) => ({ what: 'envelope', ...edit, object: edited(manifest, edit) }));
}
