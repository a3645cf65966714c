// A Map as a member reads it: from its file, and from the wire. The member must find the two equal.
import { type JsonRecord, MAX_INT32, textAt } from '../../../../kit/index.ts';
import type { Composite, Request } from '../../protocol/requests.ts';
import { backupEntry, MERGE_BATCH, MERGE_POLICY, mergeEntry, STATISTICS } from '../shared-settings.ts';
import {
  EVICTION_POLICIES,
  type Index,
  INDEX_TYPES,
  KEY_TRANSITIONS,
  MAP_DEFAULTS,
  type MapSpec,
  NEAR_CACHE_SIZE,
  SIZE_POLICIES,
} from './schema.ts';

type NearCache = NonNullable<MapSpec['nearCache']>;
type Eviction = NearCache['eviction'];

// Hazelcast's defaults, which the file leaves out and the wire cannot.
const READ_BACKUP_DATA = false;
const PER_ENTRY_STATISTICS = false;
const SERIALIZE_KEYS = false;
const METADATA_ON_UPDATE = 0;
const NO_PRELOADER: Composite = { fixed: [false, 600, 600], variable: [''] };

/** In the file 0 means no limit, but on the wire it means that every entry is evicted. */
function evictionOf({ eviction: { maxSize, ...policies } }: MapSpec): Eviction {
  return { ...policies, size: maxSize || MAX_INT32 };
}

function cacheEvictionOf({ eviction }: NearCache): Eviction {
  return { ...eviction, size: eviction.size || NEAR_CACHE_SIZE };
}

/** The file's reader drops the options of any other type of index. */
function bitmapOf({ type, bitMapIndexOptions }: Index): Required<Index['bitMapIndexOptions']> {
  return type === 'BITMAP' ? { ...MAP_DEFAULTS.bitmap, ...bitMapIndexOptions } : undefined;
}

export function mapEntry(spec: MapSpec): JsonRecord {
  const { indexes = [], nearCache, eventJournal } = spec;
  return {
    ...mergeEntry,
    ...backupEntry(spec),
    ...storageEntry(spec, evictionOf(spec)),
    'statistics-enabled': STATISTICS,
    indexes: indexes.length > 0 ? indexes.map(indexEntry) : undefined,
    'near-cache': nearCache && {
      ...storageEntry(nearCache, cacheEvictionOf(nearCache)),
      name: nearCache.name,
      'invalidate-on-change': nearCache.invalidateOnChange,
      'cache-local-entries': nearCache.cacheLocalEntries,
    },
    'event-journal': eventJournal && {
      enabled: true,
      capacity: eventJournal.capacity,
      'time-to-live-seconds': eventJournal.timeToLiveSeconds,
    },
  };
}

function storageEntry(store: MapSpec | NearCache, { size, maxSizePolicy, evictionPolicy }: Eviction): JsonRecord {
  return {
    'in-memory-format': store.inMemoryFormat,
    'time-to-live-seconds': store.timeToLiveSeconds,
    'max-idle-seconds': store.maxIdleSeconds,
    eviction: { size, 'max-size-policy': maxSizePolicy, 'eviction-policy': evictionPolicy },
  };
}

function indexEntry(index: Index): JsonRecord {
  const [name, bitmap] = [textAt(index, 'name'), bitmapOf(index)];
  return {
    type: index.type,
    attributes: index.attributes,
    ...(name !== undefined && { name }),
    ...(bitmap && {
      'bitmap-index-options': {
        'unique-key': bitmap.uniqueKey,
        'unique-key-transformation': bitmap.uniqueKeyTransition,
      },
    }),
  };
}

/** The form of protocol 2.2. What was added later needs Enterprise or user code, and members default it. */
export function addRequest(name: string, spec: MapSpec): Request {
  const { indexes = [], nearCache, eventJournal } = spec;
  const parameters = {
    name,
    eviction: evictionValue(evictionOf(spec)),
    cacheDeserializedValues: 'INDEX_ONLY',
    mergePolicy: MERGE_POLICY,
    inMemoryFormat: spec.inMemoryFormat,
    listeners: null,
    partitionLostListeners: null,
    splitBrainProtection: null,
    mapStore: null,
    nearCache: nearCache ? nearCacheValue(nearCache) : null,
    wanReplication: null,
    indexes: indexes.map(indexValue),
    attributes: null,
    queryCaches: null,
    partitioningClass: null,
    partitioningObject: null,
    hotRestart: null,
    eventJournal: eventJournal
      ? { fixed: [true, eventJournal.capacity, eventJournal.timeToLiveSeconds], variable: [] }
      : null,
    merkleTree: null,
  };
  return {
    type: 0x1b0c00,
    fixed: [
      ...[spec.backupCount, spec.asyncBackupCount, spec.timeToLiveSeconds, spec.maxIdleSeconds],
      ...[READ_BACKUP_DATA, MERGE_BATCH, STATISTICS, METADATA_ON_UPDATE, PER_ENTRY_STATISTICS],
    ],
    variable: Object.values(parameters),
  };
}

function evictionValue({ size, maxSizePolicy, evictionPolicy }: Eviction): Composite {
  const [comparatorClass, comparator] = [null, null];
  return { fixed: [size], variable: [maxSizePolicy, evictionPolicy, comparatorClass, comparator] };
}

function nearCacheValue(cache: NearCache): Composite {
  const { name, inMemoryFormat, invalidateOnChange, timeToLiveSeconds, maxIdleSeconds, cacheLocalEntries } = cache;
  return {
    fixed: [SERIALIZE_KEYS, invalidateOnChange, timeToLiveSeconds, maxIdleSeconds, cacheLocalEntries],
    variable: [name, inMemoryFormat, evictionValue(cacheEvictionOf(cache)), 'INVALIDATE', NO_PRELOADER],
  };
}

function indexValue(index: Index): Composite {
  const bitmap = bitmapOf(index);
  const options = bitmap && {
    fixed: [KEY_TRANSITIONS.indexOf(bitmap.uniqueKeyTransition)],
    variable: [bitmap.uniqueKey],
  };
  return {
    fixed: [INDEX_TYPES.indexOf(index.type)],
    variable: [textAt(index, 'name') ?? null, index.attributes, options ?? null],
  };
}

/** Changes the map in the one member that gets it, and not the definition that members pass on. */
export function updateRequest(name: string, spec: MapSpec): Request {
  const { size, maxSizePolicy, evictionPolicy } = evictionOf(spec);
  return {
    type: 0x200400,
    fixed: [
      ...[spec.timeToLiveSeconds, spec.maxIdleSeconds, EVICTION_POLICIES.indexOf(evictionPolicy)],
      ...[READ_BACKUP_DATA, size, SIZE_POLICIES.indexOf(maxSizePolicy)],
    ],
    variable: [name],
  };
}

/** Asks for the settings with which a member has opened the map. */
export function inspectRequest(name: string): Request {
  return { type: 0x200300, fixed: [], variable: [name] };
}
