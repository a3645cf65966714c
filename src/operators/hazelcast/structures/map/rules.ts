// A member takes any definition, and finds most mistakes only when a client opens the map, or at its next start.
import { type Finding, type Path, problem, warning } from '../../../../kit/index.ts';
import { checkLiteral } from '../../config-file.ts';
import { checkBackups } from '../shared-settings.ts';
import type { Index, MapSpec } from './schema.ts';

const PARTITIONS = 271;

export function* checkMap(spec: MapSpec): Iterable<Finding> {
  yield* checkBackups(spec);
  yield* checkEviction(spec);
  yield* checkIndexes(spec.indexes ?? []);
  const { name, eviction } = spec.nearCache ?? {};
  yield* checkName(name, ['spec', 'nearCache', 'name']);
  if (eviction !== undefined && eviction.maxSizePolicy !== 'ENTRY_COUNT' && !isNative(eviction.maxSizePolicy)) {
    yield problem(['spec', 'nearCache', 'eviction', 'maxSizePolicy'], 'must be ENTRY_COUNT', 'NotSupported');
  }
}

function isNative(value: string | undefined): boolean {
  return value?.includes('NATIVE') ?? false;
}

/** The fields whose values need Hazelcast Enterprise. */
export function enterpriseFields({ persistenceEnabled, inMemoryFormat, eviction, nearCache }: MapSpec): Path[] {
  const fields: [Path, boolean][] = [
    [['persistenceEnabled'], persistenceEnabled],
    [['inMemoryFormat'], isNative(inMemoryFormat)],
    [['eviction', 'maxSizePolicy'], isNative(eviction.maxSizePolicy)],
    [['nearCache', 'inMemoryFormat'], isNative(nearCache?.inMemoryFormat)],
    [['nearCache', 'eviction', 'maxSizePolicy'], isNative(nearCache?.eviction.maxSizePolicy)],
  ];
  return fields.filter(([, needsIt]) => needsIt).map(([path]) => ['spec', ...path]);
}

function* checkEviction({ eviction, inMemoryFormat }: MapSpec): Iterable<Finding> {
  const { evictionPolicy, maxSize, maxSizePolicy } = eviction;
  const at = (key: keyof typeof eviction): Path => ['spec', 'eviction', key];
  if (maxSizePolicy === 'ENTRY_COUNT') {
    yield problem(at('maxSizePolicy'), 'ENTRY_COUNT is for a near cache; use PER_NODE', 'NotSupported');
  } else if (evictionPolicy === 'NONE') {
    if (maxSize > 0) yield warning(at('maxSize'), 'has no effect while evictionPolicy is NONE', 'NoEffect');
  } else if (maxSize === 0 && maxSizePolicy.startsWith('FREE_')) {
    yield problem(at('maxSize'), `must be above 0 with ${maxSizePolicy}, or every entry is evicted`, 'OutOfRange');
  } else if (maxSize === 0) {
    yield warning(at('evictionPolicy'), 'has no effect while maxSize is 0', 'NoEffect');
  } else if (maxSize > 100 && maxSizePolicy.endsWith('_PERCENTAGE')) {
    yield problem(at('maxSize'), `must be at most 100 with ${maxSizePolicy}`, 'OutOfRange');
  } else if (maxSize < PARTITIONS && maxSizePolicy === 'PER_NODE') {
    yield warning(at('maxSize'), `may be exceeded: each of the ${PARTITIONS} partitions keeps at least one entry`);
  } else if (inMemoryFormat === 'OBJECT' && maxSizePolicy.startsWith('USED_HEAP_')) {
    yield warning(at('maxSizePolicy'), 'has no effect, since members cannot measure OBJECT values', 'NoEffect');
  }
}

function* checkIndexes(indexes: readonly Index[]): Iterable<Finding> {
  const names = new Set<string>();
  for (const [position, { name = '', type, attributes, bitMapIndexOptions = {} }] of indexes.entries()) {
    const path = ['spec', 'indexes', position];
    yield* checkName(name, [...path, 'name']);
    const bare = attributes.map((attribute) => attribute.replace(/^this\./, ''));
    for (const [place, attribute] of attributes.entries()) {
      const at = [...path, 'attributes', place];
      yield* checkAttribute(attribute, at);
      if (bare.findIndex((other) => other === bare[place]) < place) yield problem(at, 'is listed twice', 'Duplicate');
    }
    // A member keeps one index of each name.
    const identity = name || [type, ...bare].join('_');
    if (names.has(identity)) yield problem(path, 'repeats an earlier index, or its name', 'Duplicate');
    names.add(identity);
    const options = [...path, 'bitMapIndexOptions'];
    if (type === 'BITMAP') {
      if (attributes.length > 1) yield problem([...path, 'attributes'], 'must be one for a BITMAP index', 'TooLarge');
      yield* checkAttribute(bitMapIndexOptions.uniqueKey, [...options, 'uniqueKey']);
    } else if (Object.keys(bitMapIndexOptions).length > 0) {
      yield warning(options, 'has no effect unless the type is BITMAP', 'NoEffect');
    }
  }
}

function* checkAttribute(text: string | undefined, path: Path): Iterable<Finding> {
  yield* checkName(text, path);
  if (text?.endsWith('.')) yield problem(path, 'must not end with a dot', 'BadFormat');
}

/** A member trims what it reads from its file, and would then find it to differ from what was sent. */
function* checkName(text: string | undefined, path: Path): Iterable<Finding> {
  yield* checkLiteral(text, path);
  if (text !== text?.trim()) yield problem(path, 'must not start or end with white space', 'BadFormat');
}
