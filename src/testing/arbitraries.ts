// Generates values from a kind's own schema, so that a new field is covered the day that it is added.
import fc from 'fast-check';
import { isList, type JsonRecord, type Path, replacedAt } from '../kit/base/json.ts';
import type { FormatName } from '../kit/schema/formats.ts';
import type { SchemaNode } from '../kit/schema/node.ts';

/** For each field whose dotted path ends with the key: values to pick from, or a fast-check generator. */
export type Hints = Readonly<Record<string, readonly unknown[] | fc.Arbitrary<unknown>>>;

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,6}$/);
const AWKWARD = ['', ' ', 'yes', '0755', '1e3', 'a"b\'c', '$(x) `y` ${z}', 'line\nbreak', 'ü∑😀', '<&>', 'back\\'];
const freeText = fc.oneof(word, fc.constantFrom(...AWKWARD));
const prefixedWord = word.map((name) => `example.com/${name}`);
const oddKey = fc.constantFrom('__proto__', 'constructor', 'toString', 'a.b', 'A_b-c');

export const quantities = fc
  .tuple(
    fc.oneof(fc.integer({ min: 0, max: 5000 }), fc.constantFrom(1000, 1024, 2048, 1_000_000, 1_048_576)),
    fc.constantFrom('', '', '.', '.0', '.5', '.25', '.001', '.0001', '.953125'),
    fc.constantFrom('', ...'n u m k M G T P Ki Mi Gi Ti Pi e0 e2 E3 e-2 e+6'.split(' ')),
  )
  .map((parts) => parts.join(''));

/** A format that is not here gets free text, most of which is denied. */
const BY_FORMAT: Partial<Record<FormatName, fc.Arbitrary<unknown>>> = {
  quantity: quantities,
  objectName: word,
  dnsLabel: word,
  serviceName: word,
  labelKey: fc.oneof(word, prefixedWord),
  labelValue: fc.oneof(word, fc.constantFrom('', 'true', '10')),
  annotationKey: fc.oneof(word, prefixedWord),
  fileName: fc.oneof(word, oddKey),
  sysctlName: word.map((name) => `net.${name}`),
  sysctlValue: fc.oneof(word, fc.nat(9999)),
  envName: word.map((name) => name.toUpperCase()),
  image: word.map((name) => `${name}:1`),
  cidr: fc.constantFrom('10.0.0.0/8', '192.0.2.1/32', 'fd00::/64'),
};

const resourceList = fc.record(
  {
    cpu: fc.oneof(quantities, fc.constantFrom(0.5, 2)),
    memory: fc.constantFrom('0.5Gi', '4096Mi', '2G', '8e9', 2 ** 31),
  },
  { requiredKeys: [] },
);

/** For fields that every kind shares, values that have a chance of being admitted. */
const COMMON_HINTS: Hints = {
  'resources.requests': resourceList,
  'resources.limits': resourceList,
  'fieldRef.fieldPath': fc.constantFrom('status.podIP', "metadata.labels['app']", 'spec.host', 'status.phase'),
  'resourceFieldRef.resource': fc.constantFrom('limits.cpu', 'requests.memory', 'cpu'),
  'resourceFieldRef.divisor': fc.constantFrom('1', '1000m', '1m', '1024Ki', '2'),
};

/** Values that fit the schema. The items of a list share its path; the values of a map add `.*`. */
export function valuesOf(node: SchemaNode, hints: Hints = {}, path = 'spec'): fc.Arbitrary<unknown> {
  const [, hint] = Object.entries({ ...COMMON_HINTS, ...hints }).find(([suffix]) => endsWith(path, suffix)) ?? [];
  if (hint !== undefined) return 'generate' in hint ? hint : fc.constantFrom(...hint);
  if (node.enum !== undefined) return fc.constantFrom(...node.enum);
  if (node.items !== undefined) {
    const { minItems: minLength = 0, maxItems = Infinity } = node;
    const maxLength = Math.min(Math.max(minLength, 2), maxItems);
    return fc.array(valuesOf(node.items, hints, path), { minLength, maxLength });
  }
  return node.type === 'object' ? objectsOf(node, hints, path) : scalarsOf(node);
}

function endsWith(path: string, suffix: string): boolean {
  return `.${path}`.endsWith(`.${suffix}`);
}

/** A misspelt hint would otherwise do nothing, in silence. */
export function strayHints(schema: SchemaNode, hints: Hints): string[] {
  const paths = fieldPaths(schema, 'spec');
  return Object.keys(hints).filter((suffix) => !paths.some((path) => endsWith(path, suffix)));
}

function fieldPaths({ items, properties = {}, additionalProperties }: SchemaNode, path: string): string[] {
  if (items !== undefined) return fieldPaths(items, path);
  const inner = Object.entries(additionalProperties === undefined ? properties : { '*': additionalProperties });
  return [path, ...inner.flatMap(([name, node]) => fieldPaths(node, `${path}.${name}`))];
}

function scalarsOf(node: SchemaNode): fc.Arbitrary<unknown> {
  if (node.type === 'boolean') return fc.boolean();
  if (node.type === 'string') return textsOf(node);
  const { minimum = -Infinity, maximum = Infinity } = node;
  // Small, since a count often becomes that many children.
  const min = Math.max(minimum, Math.min(maximum, 0) - 5);
  const max = Math.min(maximum, Math.max(minimum, 0) + 600);
  return node.type === 'integer' ? fc.integer({ min, max }) : fractionsOf(min, max);
}

/** Both ends, and steps between them. A generator of doubles would give mostly values next to zero. */
function fractionsOf(min: number, max: number): fc.Arbitrary<number> {
  return fc.nat(1000).map((step) => Math.min(max, min + ((max - min) * step) / 1000));
}

function textsOf({ format, pattern, anyScalar, minLength = 0, maxLength }: SchemaNode): fc.Arbitrary<unknown> {
  const shaped = (pattern === undefined ? undefined : matching(pattern, maxLength)) ?? (format && BY_FORMAT[format]);
  if (shaped !== undefined) return shaped;
  const fitted = freeText.map((text) => Array.from(text.padEnd(minLength, 'x')).slice(0, maxLength).join(''));
  return anyScalar === true ? fc.oneof(fitted, fc.nat(99), fc.boolean()) : fitted;
}

/** fast-check cannot follow every pattern: not a lookahead, say. Such a field needs a hint. */
function matching(pattern: string, maxLength?: number): fc.Arbitrary<string> | undefined {
  try {
    return fc.stringMatching(new RegExp(pattern, 'u'), { maxLength });
  } catch {
    return undefined;
  }
}

function objectsOf(node: SchemaNode, hints: Hints, path: string): fc.Arbitrary<unknown> {
  const { properties = {}, required = [], additionalProperties, propertyNames } = node;
  if (additionalProperties !== undefined) {
    const keys = (propertyNames && BY_FORMAT[propertyNames.format]) ?? word;
    const entry = fc.tuple(keys.map(String), valuesOf(additionalProperties, hints, `${path}.*`));
    return fc.array(entry, { maxLength: 2 }).map((entries) => Object.fromEntries(entries));
  }
  const entries = Object.entries(properties).map(([name, property]) => {
    const value = valuesOf(property, hints, `${path}.${name}`);
    return fc.tuple(fc.constant(name), required.includes(name) ? value : mostlyAbsent(value));
  });
  return fc.tuple(...entries).map((all) => Object.fromEntries(all.filter(([, value]) => value !== undefined)));
}

/** With every field set, nearly every spec would break some rule. */
function mostlyAbsent(value: fc.Arbitrary<unknown>): fc.Arbitrary<unknown> {
  return fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 10 },
    { arbitrary: value, weight: 8 },
    { arbitrary: fc.constant(null), weight: 1 },
  );
}

/** The position of every value inside this one. */
export function pathsIn(value: unknown, path: Path = []): Path[] {
  if (typeof value !== 'object' || value === null) return [];
  const entries = isList(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, item]) => [[...path, key], ...pathsIn(item, [...path, key])]);
}

/** The same objects, with arbitrary JSON in one place. */
export function corrupted(objects: fc.Arbitrary<JsonRecord>): fc.Arbitrary<JsonRecord> {
  return fc.tuple(objects, fc.nat(), fc.jsonValue({ maxDepth: 2 })).map(([object, pick, junk]) => {
    const paths = pathsIn(object);
    return replacedAt(object, paths[pick % paths.length] ?? [], junk) as JsonRecord;
  });
}
