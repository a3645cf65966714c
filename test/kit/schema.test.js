import t from 'tap';
import { describeFinding, fieldName } from '#dist/kit/base/findings.js';
import { withSettings } from '#dist/kit/contract/operator.js';
import { field } from '#dist/kit/index.js';
import { compileReader } from '#dist/kit/schema/reader.js';
import { defineWidget } from '#support/widget.js';

const read = compileReader(
  field.block(
    'All sorts.',
    field.optional({
      name: field.string('Text.'),
      count: field.integer('A count.', 0, 5),
      mode: field.choice('A choice.', ['a', 'b']),
      cpu: field.quantity('A quantity.'),
      files: field.map('Files.', field.text('Content.'), 'fileName'),
      pair: field.block('Needs a key.', { key: field.string('Required.') }),
      names: field.list('Names.', field.string('A name.')),
      extra: field.opaque('Anything.'),
    }),
  ),
  ['spec'],
);
const problemsOf = (value) => read(value).problems.map(describeFinding);

t.test('code sees no nulls, no unknown fields, and text for bare scalars', async (t) => {
  const input = {
    name: null,
    cpu: 0.5,
    files: { a: 1, b: true, c: null },
    pair: { key: 'k', kye: 1 },
    extra: { a: null, b: [1] },
    x: 1,
  };
  const copy = structuredClone(input);
  t.strictSame(read(input), {
    value: { cpu: '0.5', files: { a: '1', b: 'true' }, pair: { key: 'k' }, extra: { b: [1] } },
    problems: [],
    unknownFields: [
      ['spec', 'pair', 'kye'],
      ['spec', 'x'],
    ],
  });
  t.strictSame(input, copy, 'the input is untouched');
});

t.test('each problem names its field and cause, once, and never the value', async (t) => {
  for (const [value, expected] of [
    [{ name: 12345 }, 'spec.name: must be a string, not a number; quote it'],
    [{ count: '3' }, 'spec.count: must be a whole number, not a string'],
    [{ count: 1.5 }, 'spec.count: must be a whole number'],
    [{ count: 6 }, 'spec.count: must be 5 or less'],
    [{ mode: 'c' }, 'spec.mode: must be one of a, b'],
    [{ mode: [] }, 'spec.mode: must be a string, not a list'],
    [{ cpu: '-1' }, 'spec.cpu: must be a quantity of zero or more, such as 500m, 2 or 4Gi'],
    [{ files: { a: 2 ** 60 } }, 'spec.files.a: is too large to read exactly as a number; quote it'],
    [{ files: { 'a.b': {} } }, 'spec.files[a.b]: must be a string, not a map'],
    [{ pair: {} }, 'spec.pair.key: is required'],
    [{ names: ['a', null] }, 'spec.names[1]: must be a string, not null'],
    ['text', 'spec: must be a map, not a string'],
  ]) {
    t.strictSame(problemsOf(value), [expected]);
  }
  t.match(problemsOf({ files: { 'a/~b': '' } }), [/^spec.files\["a\/~b"\]: the key must be/]);
});

t.test('what is valid survives what is not', async (t) => {
  const { value, problems } = read({
    name: 'ok',
    count: -1,
    pair: { key: 1 },
    names: ['a', 2],
    files: { '..': '', good: '' },
  });
  t.strictSame(value, { name: 'ok', files: { good: '' } });
  t.equal(problems.length, 4);
  t.equal(read([]).value, undefined);
});

t.test('keys that JavaScript treats specially are ordinary data', async (t) => {
  const { value, unknownFields } = read(JSON.parse('{"files":{"__proto__":"a","constructor":"b"},"toString":1}'));
  t.equal(JSON.stringify(value), '{"files":{"__proto__":"a","constructor":"b"}}');
  t.strictSame(unknownFields, [['spec', 'toString']]);
});

t.test('a field name stays on one short line', async (t) => {
  t.equal(fieldName(['spec', 'a\nb', 0]), 'spec["a\\nb"][0]');
  t.ok(fieldName(['spec', 'x'.repeat(5000)]).length < 100);
});

t.test('install settings are checked against their schema', async (t) => {
  const schema = field.block('Settings.', {
    port: field.integer('A port.', 1, 65535),
    skip: field.boolean('A switch.'),
  });
  const operator = defineWidget({ settings: { schema, defaults: { port: 1, skip: false } } });
  t.strictSame(withSettings(operator, { port: 2 }).settings, { port: 2, skip: false });
  t.throws(() => withSettings(operator, { port: 0, prot: 1 }), {
    message: 'widget.port: must be 1 or more; widget.prot: is not a setting',
  });
});

t.test("a plural too long for Metacontroller's finalizer is refused", async (t) => {
  const { resource } = defineWidget().definition;
  t.throws(() => defineWidget({ resource: { ...resource, plural: 'w'.repeat(35) } }), /too long/);
});
