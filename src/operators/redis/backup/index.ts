import { defineOperator, type Finding, jobs, type Operator, pods, problem, sameJson } from '../../../kit/index.ts';
import { clusterLabels } from '../names.ts';
import { JOB_FAILURES } from './failures.ts';
import { API, backupLabels, CLUSTER_LABEL, redisBackups, redisClusters } from './names.ts';
import { finalize } from './remove.ts';
import { DEFAULTS, schema } from './schema.ts';
import { checkStorage } from './storage.ts';
import { type Backup, plan } from './take.ts';

export const redisBackup: Operator = defineOperator({
  name: 'redis',
  // A user's own kind may already have the plural.
  id: 'redisbackups.anywhy.github.io',
  resource: {
    ...API,
    kind: redisBackups.kind,
    plural: redisBackups.plural,
    description: 'One backup of a RedisCluster, which a server has loaded before it counts.',
    columns: [
      { name: 'Cluster', type: 'string', jsonPath: '.spec.cluster' },
      { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
      { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.status=="False")].reason' },
      { name: 'Keys', type: 'integer', jsonPath: '.status.keys' },
      { name: 'Bytes', type: 'integer', jsonPath: '.status.size' },
      { name: 'Server', type: 'string', jsonPath: '.status.serverVersion', priority: 1 },
      { name: 'Location', type: 'string', jsonPath: '.status.location', priority: 1 },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
  },
  schema,
  children: [jobs],
  kstatus: { stalled: [...JOB_FAILURES, 'NoStorage', 'TimedOut', 'ReportLost', 'SlotsMoved', 'RemovalFailed'] },
  withDefaults: ({ metadata, spec, ...backup }) => ({
    ...backup,
    metadata: { ...metadata, labels: { ...metadata.labels, [CLUSTER_LABEL]: spec.cluster } },
    spec: { deletionPolicy: DEFAULTS.deletionPolicy, ...spec },
  }),
  validate: (backup, { old }) => validate(backup, old),
  related: (backup) => [
    { resource: redisClusters, names: [backup.spec.cluster] },
    { resource: pods, labels: clusterLabels(backup.spec.cluster) },
    { resource: pods, labels: backupLabels(backup) },
  ],
  plan,
  finalize,
});

function* validate({ spec }: Backup, old: Backup | undefined): Iterable<Finding> {
  yield* checkStorage(spec, ['spec']);
  for (const key of ['cluster', 's3', 'claimName'] as const) {
    if (old !== undefined && !sameJson(spec[key], old.spec[key])) {
      yield problem(['spec', key], 'cannot be changed; create another RedisBackup', 'Immutable');
    }
  }
}
