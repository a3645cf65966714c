import {
  countField,
  field,
  MAX_INT32,
  optionalBlock,
  type Parent,
  type Static,
  type TProperties,
} from '../../../kit/index.ts';

export const MAX_BACKUPS = 6;

export const DEFAULTS = {
  backups: { backupCount: 1, asyncBackupCount: 0 },
  replicatedMap: { asyncFillup: true, inMemoryFormat: 'OBJECT' },
  multiMap: { binary: false, collectionType: 'SET' },
  queue: { maxSize: 0, emptyQueueTTLSeconds: -1 },
  topic: { globalOrderingEnabled: false, multiThreadingEnabled: false },
} as const;

/** Optional fields, each with its default at the end of its description. */
export function defaulted<Fields extends TProperties>(defaults: Record<keyof Fields, unknown>, fields: Fields) {
  const stated = Object.entries(fields).map(([key, schema]) => [
    key,
    { ...schema, description: `${schema.description ?? ''} Default: ${String(defaults[key])}.` },
  ]);
  return field.optional(Object.fromEntries(stated) as Fields);
}

export const name = field.optional({ name: field.string('Its name inside Hazelcast. Default: metadata.name.') });
export const cluster = {
  hazelcastResourceName: field.string('The Hazelcast in this namespace that holds it.', { minLength: 1 }),
};
const codeNamespace = field.optional({
  userCodeNamespace: field.string('Where its classes come from. Needs Hazelcast Enterprise 5.4.', { minLength: 1 }),
});
export const backups = defaulted(DEFAULTS.backups, {
  backupCount: field.integer('How many copies a write waits for.', 0, MAX_BACKUPS),
  asyncBackupCount: field.integer('How many more copies are made in the background.', 0, MAX_BACKUPS),
});

const FROZEN = 'It cannot change once the members have it.';

// Each spec lists its fields in the order of the vendor's annotation, which the vendor compares as text.

export const replicatedMapSpec = field.block(`A map that every member holds in full. ${FROZEN}`, {
  ...name,
  ...defaulted(DEFAULTS.replicatedMap, {
    asyncFillup: field.boolean('Whether a new member serves reads before it has all entries.'),
    inMemoryFormat: field.choice('How values are kept in memory.', ['OBJECT', 'BINARY']),
  }),
  ...cluster,
  ...codeNamespace,
});

export const multiMapSpec = field.block(`A map with several values for a key. ${FROZEN}`, {
  ...name,
  ...cluster,
  ...backups,
  ...codeNamespace,
  ...defaulted(DEFAULTS.multiMap, {
    binary: field.boolean('Whether values are kept serialized.'),
    collectionType: field.choice("What holds a key's values.", ['SET', 'LIST']),
  }),
});

export const queueSpec = field.block(`A distributed queue. ${FROZEN}`, {
  ...name,
  ...cluster,
  ...backups,
  ...codeNamespace,
  ...field.optional({
    maxSize: countField(`The most items. Default: ${DEFAULTS.queue.maxSize}, for no limit.`),
    emptyQueueTTLSeconds: field.integer(
      `How long an empty queue is kept. Default: ${DEFAULTS.queue.emptyQueueTTLSeconds}, for ever.`,
      -1,
      MAX_INT32,
    ),
    priorityComparatorClassName: field.string("A class on the members' class path that orders the items."),
  }),
});

export const topicSpec = field.block(`A topic to publish and subscribe to. ${FROZEN}`, {
  ...name,
  ...defaulted(DEFAULTS.topic, {
    globalOrderingEnabled: field.boolean('Whether all listeners see messages in one order.'),
    multiThreadingEnabled: field.boolean('Whether several threads deliver messages.'),
  }),
  ...cluster,
  ...codeNamespace,
});

export const commonSpec = field.block('What all data structures have.', { ...name, ...cluster, ...codeNamespace });

/** No conditions: the vendor's CRDs would prune them, and each sync would write them again. */
const statusFields = {
  state: field.choice('Success once every member has it and a restart would keep it.', [
    'Pending',
    'Persisting',
    'Success',
    'Failed',
    'Terminating',
  ]),
  message: field.string('Why it is not at Success.'),
  memberStatuses: field.map(
    "Each member's answer, by its UUID, or by its pod's name if it could not be reached.",
    field.string('Success or Failed.'),
  ),
};

const PROGRESS = 'How far the definition has got.';

export const statusSchema = optionalBlock(PROGRESS, statusFields);

export const editableStatusSchema = optionalBlock(PROGRESS, {
  ...statusFields,
  specHash: field.string('A hash of the spec that last reached Persisting.'),
  edited: field.boolean('Whether the spec has changed since the members first took it.'),
  membersHash: field.string('A hash of the members that have been sent the edit.'),
});

export type CommonSpec = Static<typeof commonSpec>;
export type Status = Static<typeof editableStatusSchema>;
export type Structure = Parent<CommonSpec, Status>;
