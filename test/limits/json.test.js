import fc from 'fast-check';
import t from 'tap';
import { fromJson, toJson } from '#dist/kit/base/exact-json.js';
import { hashOf } from '#dist/kit/base/hash.js';
import { hold, LAST_APPLIED } from '#dist/kit/kube/last-applied.js';
import { parseJson } from '#dist/server/body.js';
import { configMap, defineWidget } from '#support/widget.js';

const outcome = (parse) => {
  try {
    return JSON.stringify(parse());
  } catch {
    return 'refused';
  }
};

t.test('integers of 64 bits are read and written exactly', async (t) => {
  const text = '{"a":[9007199254740993,-9223372036854775808],"__proto__":9223372036854775807,"b":9007199254740991}';
  t.strictSame(fromJson(text).a, [9007199254740993n, -(2n ** 63n)]);
  t.equal(fromJson(text).b, Number.MAX_SAFE_INTEGER);
  t.equal(toJson(fromJson(text)), text);
  t.not(hashOf([9007199254740993n]), hashOf([9007199254740992n]));
  t.not(hashOf([9007199254740993n]), hashOf(['9007199254740993']));
});

t.test('text, fractions and floats are left to JSON.parse', async (t) => {
  for (const text of [
    '["a: 9007199254740993", "\\\\", "\\" 9007199254740993"]',
    '[0.9007199254740993, 9007199254740993.5, 9007199254740993e2, 1e-9007199254740993, 9223372036854775808]',
  ]) {
    t.strictSame(fromJson(text), JSON.parse(text));
  }
  t.throws(() => fromJson('{ 9007199254740993:1}'), SyntaxError);
});

t.test('a held child keeps its long integers', async (t) => {
  const applied = '{"spec":{"seconds":9223372036854775807}}';
  t.match(toJson(hold(configMap('a', { annotations: { [LAST_APPLIED]: applied } }))), '"seconds":9223372036854775807');
});

t.test('a body that is parsed in pieces reads as it does whole, or is refused as it is whole', async (t) => {
  const key = fc.constantFrom('a', '__proto__', '1', '"]}', '\\', 'é[');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 7 },
      fc.oneof(key, fc.integer(), fc.constant(null)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
    ),
  }));
  const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom('', ...'[]{}",\\1')), { freq: 2 });
  const padding = ' '.repeat(70_000);
  const property = fc.property(value, damage, (inner, harm) => {
    const characters = [...JSON.stringify({ a: [inner] })];
    if (harm !== null) characters[harm[0] % characters.length] = harm[1];
    const text = characters.join('');
    return outcome(() => parseJson(Buffer.from(text + padding), 100_000)) === outcome(() => JSON.parse(text));
  });
  t.doesNotThrow(() => fc.assert(property, { numRuns: 1000, seed: Number(process.env.KEELHOOK_TEST_SEED ?? 1) }));
});

t.test('a spec may nest 100 levels deep and hold 50,000 values, and no more', async (t) => {
  const messages = (spec) =>
    defineWidget()
      .readSpec(spec)
      .problems.map(({ path, message }) => [path.join('.'), message]);
  const nested = (levels) => JSON.parse('['.repeat(levels) + ']'.repeat(levels));
  t.strictSame(messages({ stray: nested(99) }), []);
  t.strictSame(messages({ stray: nested(100) }), [['spec.stray', 'is nested more than 100 levels deep']]);
  t.match(messages({ parts: [{ stray: { a: nested(100) } }] }), [[/^spec.parts.0.stray$/]]);
  t.strictSame(messages({ stray: Array(49_999).fill(0) }), []);
  t.strictSame(messages({ stray: Array(50_000).fill(0) }), [['spec', 'holds more than 50,000 values']]);
});
