import { type Finding, problem, textAt } from '../../../kit/index.ts';
import { checkLiteral } from '../config-file.ts';
import { defineStructure, type StructureKind } from './kind.ts';
import { DEFAULTS, MAX_BACKUPS, multiMapSpec, queueSpec, replicatedMapSpec, topicSpec } from './schema.ts';

const STATISTICS = true;
const MERGE_POLICY = 'com.hazelcast.spi.merge.PutIfAbsentMergePolicy';
const MERGE_BATCH = 100;
const [NO_LISTENERS, NO_SPLIT_BRAIN_PROTECTION, NO_STORE] = [null, null, null];

type Backups = Record<keyof typeof DEFAULTS.backups, number>;

const mergeEntry = { 'merge-policy': { 'class-name': MERGE_POLICY, 'batch-size': MERGE_BATCH } };

function sharedEntry({ userCodeNamespace }: { userCodeNamespace?: string }): Record<string, unknown> {
  return { 'statistics-enabled': STATISTICS, 'user-code-namespace': userCodeNamespace };
}

function backupEntry({ backupCount, asyncBackupCount }: Backups): Record<string, number> {
  return { 'backup-count': backupCount, 'async-backup-count': asyncBackupCount };
}

function* checkBackups({ backupCount, asyncBackupCount }: Backups): Iterable<Finding> {
  if (backupCount + asyncBackupCount <= MAX_BACKUPS) return;
  yield problem(['spec', 'asyncBackupCount'], `and backupCount must add up to ${MAX_BACKUPS} or less`, 'OutOfRange');
}

const replicatedMap = defineStructure({
  kind: 'ReplicatedMap',
  plural: 'replicatedmaps',
  shortNames: ['rmap'],
  schema: replicatedMapSpec,
  defaults: DEFAULTS.replicatedMap,
  section: 'replicatedmap',
  entry: (spec) => ({
    ...sharedEntry(spec),
    ...mergeEntry,
    'in-memory-format': spec.inMemoryFormat,
    'async-fillup': spec.asyncFillup,
  }),
  request: (name, { asyncFillup, inMemoryFormat, userCodeNamespace = null }) => ({
    type: 0x1b0600,
    fixed: [asyncFillup, STATISTICS, MERGE_BATCH],
    variable: [name, inMemoryFormat, MERGE_POLICY, NO_LISTENERS, NO_SPLIT_BRAIN_PROTECTION, userCodeNamespace],
  }),
});

const multiMap = defineStructure({
  kind: 'MultiMap',
  plural: 'multimaps',
  shortNames: ['mmap'],
  schema: multiMapSpec,
  defaults: { ...DEFAULTS.backups, ...DEFAULTS.multiMap },
  rules: checkBackups,
  section: 'multimap',
  entry: (spec) => ({
    ...sharedEntry(spec),
    ...mergeEntry,
    ...backupEntry(spec),
    binary: spec.binary,
    'value-collection-type': spec.collectionType,
  }),
  request: (name, { binary, backupCount, asyncBackupCount, collectionType, userCodeNamespace = null }) => ({
    type: 0x1b0100,
    fixed: [binary, backupCount, asyncBackupCount, STATISTICS, MERGE_BATCH],
    variable: [name, collectionType, NO_LISTENERS, NO_SPLIT_BRAIN_PROTECTION, MERGE_POLICY, userCodeNamespace],
  }),
});

const queue = defineStructure({
  kind: 'Queue',
  plural: 'queues',
  shortNames: ['q'],
  schema: queueSpec,
  defaults: { ...DEFAULTS.backups, ...DEFAULTS.queue },
  *rules(spec) {
    yield* checkBackups(spec);
    yield* checkLiteral(spec.priorityComparatorClassName, ['spec', 'priorityComparatorClassName']);
  },
  section: 'queue',
  entry: (spec) => ({
    ...sharedEntry(spec),
    ...mergeEntry,
    ...backupEntry(spec),
    'max-size': spec.maxSize,
    'empty-queue-ttl': spec.emptyQueueTTLSeconds,
    'priority-comparator-class-name': textAt(spec, 'priorityComparatorClassName'),
  }),
  request: (name, spec) => ({
    type: 0x1b0b00,
    fixed: [spec.backupCount, spec.asyncBackupCount, spec.maxSize, spec.emptyQueueTTLSeconds, STATISTICS, MERGE_BATCH],
    variable: [
      name,
      NO_LISTENERS,
      NO_SPLIT_BRAIN_PROTECTION,
      NO_STORE,
      MERGE_POLICY,
      textAt(spec, 'priorityComparatorClassName') ?? null,
      spec.userCodeNamespace ?? null,
    ],
  }),
});

const topic = defineStructure({
  kind: 'Topic',
  plural: 'topics',
  schema: topicSpec,
  defaults: DEFAULTS.topic,
  *rules({ globalOrderingEnabled, multiThreadingEnabled }) {
    if (!globalOrderingEnabled || !multiThreadingEnabled) return;
    yield problem(
      ['spec', 'multiThreadingEnabled'],
      'cannot be true together with globalOrderingEnabled',
      'Inconsistent',
    );
  },
  section: 'topic',
  entry: (spec) => ({
    ...sharedEntry(spec),
    'global-ordering-enabled': spec.globalOrderingEnabled,
    'multi-threading-enabled': spec.multiThreadingEnabled,
  }),
  request: (name, { globalOrderingEnabled, multiThreadingEnabled, userCodeNamespace = null }) => ({
    type: 0x1b0700,
    fixed: [globalOrderingEnabled, STATISTICS, multiThreadingEnabled],
    variable: [name, NO_LISTENERS, userCodeNamespace],
  }),
});

export const structureKinds: readonly StructureKind[] = [replicatedMap, multiMap, queue, topic];
