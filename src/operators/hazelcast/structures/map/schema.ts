import { countField, field, MAX_INT32, type Static } from '../../../../kit/index.ts';
import { backups, cluster, DEFAULTS, defaulted, name } from '../schema.ts';

export const MAP_DEFAULTS = {
  map: { timeToLiveSeconds: 0, maxIdleSeconds: 0, persistenceEnabled: false, inMemoryFormat: 'BINARY' },
  eviction: { evictionPolicy: 'NONE', maxSize: 0, maxSizePolicy: 'PER_NODE' },
  nearCache: {
    name: 'default',
    inMemoryFormat: 'BINARY',
    invalidateOnChange: true,
    timeToLiveSeconds: 0,
    maxIdleSeconds: 0,
    cacheLocalEntries: true,
  },
  nearCacheEviction: { evictionPolicy: 'NONE', maxSizePolicy: 'ENTRY_COUNT', size: 0 },
  bitmap: { uniqueKey: '__key', uniqueKeyTransition: 'OBJECT' },
  eventJournal: { capacity: 10_000, timeToLiveSeconds: 0 },
} as const;

/** Hazelcast's own default. A near cache that was really given the size 0 would hold nothing. */
export const NEAR_CACHE_SIZE = 10_000;

// A value's place in its list is its number on the wire.
export const FORMATS = ['BINARY', 'OBJECT', 'NATIVE'] as const;
export const EVICTION_POLICIES = ['LRU', 'LFU', 'NONE', 'RANDOM'] as const;
export const INDEX_TYPES = ['SORTED', 'HASH', 'BITMAP'] as const;
export const KEY_TRANSITIONS = ['OBJECT', 'LONG', 'RAW'] as const;
export const SIZE_POLICIES = [
  'PER_NODE',
  'PER_PARTITION',
  'USED_HEAP_PERCENTAGE',
  'USED_HEAP_SIZE',
  'FREE_HEAP_PERCENTAGE',
  'FREE_HEAP_SIZE',
  'ENTRY_COUNT',
  'USED_NATIVE_MEMORY_SIZE',
  'USED_NATIVE_MEMORY_PERCENTAGE',
  'FREE_NATIVE_MEMORY_SIZE',
  'FREE_NATIVE_MEMORY_PERCENTAGE',
] as const;

const MAX_INDEX_ATTRIBUTES = 255;

const inMemoryFormat = field.choice('How values are kept in memory. NATIVE is not supported.', FORMATS);
const evictionPolicy = field.choice('Which entries go first.', EVICTION_POLICIES);
const expiry = {
  timeToLiveSeconds: countField('How long an entry is kept after its last write; 0 for ever.'),
  maxIdleSeconds: countField('How long an entry is kept after its last use; 0 for ever.'),
};

const eviction = field.block(
  'What is removed when the map is full.',
  defaulted(MAP_DEFAULTS.eviction, {
    evictionPolicy,
    maxSize: countField('The limit, in entries, megabytes or per cent; 0 for none.'),
    maxSizePolicy: field.choice('What maxSize measures. Those of native memory are not supported.', SIZE_POLICIES),
  }),
);

const index = field.block('One index.', {
  type: field.choice('SORTED serves ranges too. BITMAP suits attributes with few values.', INDEX_TYPES),
  attributes: field.list('What is indexed.', field.string('An attribute of the value.', { minLength: 1 }), {
    minItems: 1,
    maxItems: MAX_INDEX_ATTRIBUTES,
  }),
  ...field.optional({
    name: field.string('Its name. Default: one that Hazelcast makes from the attributes.'),
    bitMapIndexOptions: field.block(
      'For a BITMAP index.',
      defaulted(MAP_DEFAULTS.bitmap, {
        uniqueKey: field.string('The attribute that tells entries apart.', { minLength: 1 }),
        uniqueKeyTransition: field.choice('How that attribute is read.', KEY_TRANSITIONS),
      }),
    ),
  }),
});

const nearCache = field.block('A cache in each member, for its own reads. Clients configure theirs themselves.', {
  ...defaulted(MAP_DEFAULTS.nearCache, {
    name: field.string('Its name.', { minLength: 1 }),
    inMemoryFormat,
    invalidateOnChange: field.boolean('Whether a change of an entry removes its copies.'),
    ...expiry,
    cacheLocalEntries: field.boolean('Whether a member also caches the entries that it owns.'),
  }),
  ...field.optional({
    eviction: field.block(
      'What is removed when the cache is full.',
      defaulted(MAP_DEFAULTS.nearCacheEviction, {
        evictionPolicy,
        maxSizePolicy: field.choice('What size measures. Only ENTRY_COUNT is supported.', SIZE_POLICIES),
        size: countField(`The most entries; 0 for ${NEAR_CACHE_SIZE}.`),
      }),
    ),
  }),
});

const eventJournal = field.block(
  'Keeps the latest changes, for stream jobs to read.',
  defaulted(MAP_DEFAULTS.eventJournal, {
    capacity: field.integer('How many changes, over all partitions.', 1, MAX_INT32),
    timeToLiveSeconds: countField('How long a change is kept; 0 for ever.'),
  }),
);

export const mapSpec = field.block(
  'A map that is partitioned over the members. Once they have it, only its expiry and eviction can change.',
  {
    ...name,
    ...cluster,
    ...backups,
    ...defaulted(MAP_DEFAULTS.map, {
      ...expiry,
      persistenceEnabled: field.boolean('Only false is supported.'),
      inMemoryFormat,
    }),
    ...field.optional({ eviction, indexes: field.list('Indexes for queries.', index), nearCache, eventJournal }),
  },
);

type Written = Static<typeof mapSpec>;
export type Index = Static<typeof index>;
export type MapSpec = ReturnType<typeof withMapDefaults>;

export function withMapDefaults({ nearCache, eventJournal, ...spec }: Written) {
  return {
    ...DEFAULTS.backups,
    ...MAP_DEFAULTS.map,
    ...spec,
    eviction: { ...MAP_DEFAULTS.eviction, ...spec.eviction },
    ...(nearCache && {
      nearCache: {
        ...MAP_DEFAULTS.nearCache,
        ...nearCache,
        eviction: { ...MAP_DEFAULTS.nearCacheEviction, ...nearCache.eviction },
      },
    }),
    ...(eventJournal && { eventJournal: { ...MAP_DEFAULTS.eventJournal, ...eventJournal } }),
  };
}
