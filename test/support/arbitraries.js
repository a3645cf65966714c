// Generates specs from a kind's own schema, so that a new field is covered the day that it is added.
import fc from 'fast-check';

/** Set KEELHOOK_TEST_SEED to explore. A failure prints its seed and a shrunk example. */
export const SEED = Number(process.env.KEELHOOK_TEST_SEED ?? 20261225);

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,6}$/);
const AWKWARD = ['', ' ', 'yes', '0755', '1e3', 'a"b\'c', '$(x) `y` ${z}', 'line\nbreak', 'ü∑😀', '<&>', 'back\\'];
const freeText = fc.oneof(word, fc.constantFrom(...AWKWARD));
const oddKey = fc.constantFrom('__proto__', 'constructor', 'toString', 'a.b', 'A_b-c');

export const quantities = fc
  .tuple(
    fc.oneof(fc.integer({ min: 0, max: 5000 }), fc.constantFrom(1000, 1024, 2048, 1_000_000, 1_048_576)),
    fc.constantFrom('', '', '.', '.0', '.5', '.25', '.001', '.0001', '.953125'),
    fc.constantFrom(
      '',
      'n',
      'u',
      'm',
      'k',
      'M',
      'G',
      'T',
      'P',
      'Ki',
      'Mi',
      'Gi',
      'Ti',
      'Pi',
      'e0',
      'e2',
      'E3',
      'e-2',
      'e+6',
    ),
  )
  .map((parts) => parts.join(''));

const BY_FORMAT = {
  quantity: quantities,
  objectName: word,
  dnsLabel: word,
  serviceName: word,
  labelKey: fc.oneof(
    word,
    word.map((name) => `example.com/${name}`),
  ),
  labelValue: fc.oneof(word, fc.constantFrom('', 'true', '10')),
  annotationKey: fc.oneof(
    word,
    word.map((name) => `example.com/${name}`),
  ),
  fileName: fc.oneof(word, oddKey),
  sysctlName: word.map((name) => `net.${name}`),
  sysctlValue: fc.oneof(word, fc.nat(9999)),
  envName: word.map((name) => name.toUpperCase()),
  image: word.map((name) => `${name}:1`),
};

const resourceList = fc.record(
  {
    cpu: fc.oneof(quantities, fc.constantFrom(0.5, 2)),
    memory: fc.constantFrom('0.5Gi', '4096Mi', '2G', '8e9', 2 ** 31),
  },
  { requiredKeys: [] },
);

/** For fields that every kind shares, values that have a chance of being admitted. */
const COMMON_HINTS = {
  'resources.requests': resourceList,
  'resources.limits': resourceList,
  'fieldRef.fieldPath': fc.constantFrom('status.podIP', "metadata.labels['app']", 'spec.host', 'status.phase'),
  'resourceFieldRef.resource': fc.constantFrom('limits.cpu', 'requests.memory', 'cpu'),
  'resourceFieldRef.divisor': fc.constantFrom('1', '1000m', '1m', '1024Ki', '2'),
};

/** Values that fit the schema. `hints` replace the generator of any field whose dotted path ends with their key. */
export function valuesOf(node, hints = {}, path = 'spec') {
  const [, hint] =
    Object.entries({ ...COMMON_HINTS, ...hints }).find(([suffix]) => `.${path}`.endsWith(`.${suffix}`)) ?? [];
  if (hint) return hint;
  if (node.enum) return fc.constantFrom(...node.enum);
  switch (node.type) {
    case 'string':
      return BY_FORMAT[node.format] ?? (node.anyScalar ? fc.oneof(freeText, fc.nat(99), fc.boolean()) : freeText);
    case 'integer':
      return fc.integer({
        min: Math.max(node.minimum, -5),
        max: Math.min(node.maximum, Math.max(node.minimum, 0) + 600),
      });
    case 'boolean':
      return fc.boolean();
    case 'array':
      return fc.array(valuesOf(node.items, hints, path), { minLength: node.minItems, maxLength: 2 });
    default:
      return objectsOf(node, hints, path);
  }
}

function objectsOf({ properties = {}, required = [], additionalProperties, propertyNames }, hints, path) {
  if (additionalProperties) {
    const entry = fc.tuple(
      BY_FORMAT[propertyNames?.format] ?? word,
      valuesOf(additionalProperties, hints, `${path}.*`),
    );
    return fc.array(entry, { maxLength: 2 }).map(Object.fromEntries);
  }
  const entries = Object.entries(properties).map(([name, node]) => {
    const value = valuesOf(node, hints, `${path}.${name}`);
    // Mostly absent: with every field set, nearly every spec would break some rule.
    const weighted = [
      [fc.constant(undefined), 10],
      [value, 8],
      [fc.constant(null), 1],
    ];
    const optional = fc.oneof(...weighted.map(([arbitrary, weight]) => ({ arbitrary, weight })));
    return fc.tuple(fc.constant(name), required.includes(name) ? value : optional);
  });
  return fc.tuple(...entries).map((all) => Object.fromEntries(all.filter(([, value]) => value !== undefined)));
}

function pathsIn(value, path = []) {
  const children = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  return [path, ...children.flatMap((key) => pathsIn(value[key], [...path, key]))];
}

function replacedAt(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement;
  const inner = replacedAt(value[key], rest, replacement);
  return Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner };
}

/** The same objects, with arbitrary JSON in one place. */
export function corrupted(objects) {
  return fc.tuple(objects, fc.nat(), fc.jsonValue({ maxDepth: 2 })).map(([object, pick, junk]) => {
    const paths = pathsIn(object).slice(1);
    return replacedAt(object, paths[pick % paths.length], junk);
  });
}
