import { problem, textAt } from '../../../kit/index.ts';
import { checkLiteral } from '../config-file.ts';
import { defineStructure, type StructureKind } from './kind.ts';
import { map } from './map/index.ts';
import { DEFAULTS, multiMapSpec, queueSpec, replicatedMapSpec, topicSpec } from './schema.ts';
import {
  backupEntry,
  checkBackups,
  MERGE_BATCH,
  MERGE_POLICY,
  mergeEntry,
  sharedEntry,
  STATISTICS,
} from './shared-settings.ts';

const [NO_LISTENERS, NO_SPLIT_BRAIN_PROTECTION, NO_STORE] = [null, null, null];

const replicatedMap = defineStructure({
  kind: 'ReplicatedMap',
  plural: 'replicatedmaps',
  shortNames: ['rmap'],
  schema: replicatedMapSpec,
  withDefaults: (spec) => ({ ...DEFAULTS.replicatedMap, ...spec }),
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
  withDefaults: (spec) => ({ ...DEFAULTS.backups, ...DEFAULTS.multiMap, ...spec }),
  rules: (spec) => checkBackups(spec),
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
  withDefaults: (spec) => ({ ...DEFAULTS.backups, ...DEFAULTS.queue, ...spec }),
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
  withDefaults: (spec) => ({ ...DEFAULTS.topic, ...spec }),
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

export const structureKinds: readonly StructureKind[] = [replicatedMap, multiMap, queue, topic, map];
