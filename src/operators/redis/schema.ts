import {
  affinityField,
  conditionsField,
  field,
  nodePortField,
  nodeSelectorField,
  podAnnotationsField,
  podOverridesField,
  podSecurityContextField,
  serviceOptionFields,
  type StatefulSet,
  type Static,
  tolerationsField,
} from '../../kit/index.ts';
import { backupField, backupStatusField, restoreField, restoreStatusField } from './backup/schema.ts';
import { accessFields, accessStatusFields, configField } from './shared/access-schema.ts';
import { metricsField, switchoverField } from './shared/operations-schema.ts';
import { shardingStatusFields } from './sharding/schema.ts';

export const DEFAULTS = {
  spec: { mode: 'replica', pvReclaimPolicy: 'Retain' },
  redis: { replicas: 1, image: 'docker.io/redis:7.4', imagePullPolicy: 'IfNotPresent' },
  storage: '1Gi',
  sentinel: { replicas: 0 },
} as const;
/** Each sync connects to every pod. */
export const MAX_PODS = 100;

const amounts = (description: string, storage: string) =>
  field.block(
    description,
    field.optional({
      cpu: field.quantity('CPU for the container.'),
      memory: field.quantity('Memory for the container.'),
      storage: field.quantity(storage),
    }),
  );

const servers = field.block(
  'The Redis servers.',
  field.optional({
    replicas: field.integer(
      `How many servers, the masters included. 0 stops them and keeps the data. Default: ${DEFAULTS.redis.replicas}.`,
      0,
      MAX_PODS,
    ),
    image: field.string(`Redis 7 or later. Sentinels use it too. Default: ${DEFAULTS.redis.image}.`, {
      format: 'image',
    }),
    imagePullPolicy: field.choice(`When to pull. Default: ${DEFAULTS.redis.imagePullPolicy}.`, [
      'Always',
      'IfNotPresent',
      'Never',
    ]),
    requests: amounts(
      'What each server reserves.',
      `The size of each server's volume. It can only grow. Default: ${DEFAULTS.storage}.`,
    ),
    limits: amounts(
      'The most that each server may use. maxmemory is 75% of the memory.',
      "The PVC's limit. Immutable.",
    ),
    storageClassName: field.string("The class of the volumes. Immutable. Default: the cluster's own.", {
      format: 'objectName',
    }),
    replicationFactor: field.integer(
      'In cluster mode, the replicas of each master. There are replicas / (replicationFactor + 1) shards. Default: 0.',
      0,
      MAX_PODS,
    ),
    config: configField,
    affinity: affinityField,
    nodeSelector: nodeSelectorField,
    tolerations: tolerationsField,
    annotations: podAnnotationsField,
    hostNetwork: field.boolean("Whether servers and sentinels use the node's network."),
    podSecurityContext: podSecurityContextField,
    priorityClassName: field.string('The priority class of servers and sentinels.', { format: 'objectName' }),
    podOverrides: podOverridesField('the servers'),
    stopWritesWhenIsolated: field.boolean(
      'Whether a master that has lost all its replicas refuses writes until it knows that it has not been replaced. Default: true.',
    ),
  }),
);

const sentinel = field.block(
  'Sentinel, which fails over even while Keelhook is down.',
  field.optional({
    replicas: field.integer(
      `How many sentinels. They exist only with two or more servers. Default: ${DEFAULTS.sentinel.replicas}.`,
      0,
      MAX_PODS,
    ),
    password: field.string('The password of servers and sentinels alike. Prefer passwordSecret.'),
    requests: amounts('What each sentinel reserves.', 'Ignored.'),
    limits: amounts('The most that each sentinel may use.', 'Ignored.'),
    podOverrides: podOverridesField('the sentinels'),
  }),
);

const spec = field.block(
  'The cluster that is wanted.',
  field.optional({
    mode: field.choice(
      `replica is one master with replicas; cluster is Redis Cluster, with at least 3 shards. Immutable. Default: ${DEFAULTS.spec.mode}.`,
      ['replica', 'cluster'],
    ),
    schedulerName: field.string('The scheduler of all pods.', { format: 'objectName' }),
    pvReclaimPolicy: field.choice(
      `What happens to a volume when you delete its PVC. Default: ${DEFAULTS.spec.pvReclaimPolicy}.`,
      ['Retain', 'Delete', 'Recycle'],
    ),
    services: field.list(
      'The types and options of the client Services. The first entry of a name counts.',
      field.block(
        'One Service.',
        field.optional({
          name: field.string('master, slave, or sentinel, whose Service is always headless.'),
          type: field.string('NodePort or LoadBalancer; anything else means ClusterIP.'),
          ...serviceOptionFields,
          nodePort: nodePortField('of its first port'),
          nodePorts: field.block('Its node ports by name.', field.optional({ tls: nodePortField('of TLS') })),
        }),
      ),
    ),
    redis: servers,
    sentinel,
    backup: backupField,
    restore: restoreField,
    ...accessFields,
    metrics: metricsField,
  }),
);

const setFields = field.optional({
  phase: field.choice('Upgrading while any pod is outdated.', ['Normal', 'Upgrading']),
  statefulset: field.opaque<NonNullable<StatefulSet['status']>>("A copy of the StatefulSet's status."),
});

const member = field.block('One server.', {
  name: field.string("Its pod's name."),
  health: field.boolean('Whether it answers, and is the master or replicating from it.'),
  lastTransitionTime: field.string('When its health last changed.'),
  ...field.optional({
    id: field.string('Its run id, which changes when it restarts.'),
    role: field.choice('What it last said that it is.', ['master', 'slave']),
    discarded: field.string('The replication id and offset after which its writes were last discarded.'),
  }),
});

const podNames = (description: string) => field.list(description, field.string("A pod's name."));

const checkpoint = field.block('A point that the data is known to have reached. It moves when another field does.', {
  id: field.string("The start of the master's replication id."),
  offset: field.string('Its replication offset then.'),
  servers: field.integer('How many servers there were. The volumes of any others hold nothing later.', 0, MAX_PODS),
  ...field.optional({
    ancestors: field.list(
      'Its latest earlier ids, newest first.',
      field.string('The id, and the offset at which it was left. A + follows if the server was running then.'),
    ),
    replicas: podNames('The servers that were replicating. Any other is promoted only if it has passed the offset.'),
    sentinelEpoch: field.integer(
      "The sentinels' epoch. A later one means that they have replaced the master.",
      0,
      2 ** 31 - 1,
    ),
  }),
});

const forcedMaster = field.block('What became of the force-master annotation, which acts once.', {
  outcome: field.choice('Ignored when there was nothing to decide, or no such pod.', ['Applied', 'Ignored']),
  ...field.optional({
    pod: field.string('The pod that it names, until it is removed.'),
    overruled: podNames('The servers that are still to be overwritten, whatever they hold.'),
  }),
});

const status = field.block('The cluster as it was last seen.', {
  redis: field.block('The servers.', {
    ...setFields,
    ...field.optional({
      masters: field.list(
        'The master, or that of each shard with slots. It stays while none is known.',
        field.string("A pod's name."),
      ),
      members: field.map('The servers, by pod name.', member),
      failureMembers: field.map(
        'The servers that are not healthy, by pod name.',
        field.block('One server.', {
          podName: field.string("Its pod's name."),
          createdAt: field.string('When it was first seen to be unhealthy.'),
        }),
      ),
      conflictingMembers: podNames(
        'The servers that are left parked, because they hold data that the master never had.',
      ),
      checkpoint,
      forcedMaster,
      synced: field.boolean('Whether every server answered.'),
    }),
  }),
  sentinel: field.block('The sentinels.', {
    ...setFields,
    ...field.optional({
      subscribed: field.boolean('Whether most sentinels name the current master.'),
      lastResetTime: field.string('When a sentinel was last made to forget pods that have gone.'),
    }),
  }),
  ...accessStatusFields,
  ...field.optional({
    replicas: field.integer('How many server pods exist.', 0, 2 ** 31 - 1),
    selector: field.string("Selects the servers' pods, for autoscalers."),
    serverVersion: field.string('What the master last said that it runs, such as redis 7.4.1.'),
    switchover: switchoverField,
    ...shardingStatusFields,
  }),
  ...field.optional({ backup: backupStatusField, restore: restoreStatusField }),
  conditions: conditionsField,
});

const settingsSchema = field.block('Choices for all RedisClusters.', {
  allowVolumeDeletion: field.boolean('Whether pvReclaimPolicy may change a volume that is set to Retain.'),
  podMonitors: field.boolean("Whether clusters with metrics get a PodMonitor. It needs the Prometheus operator's CRD."),
});

export const schema = { spec, status };
export const settings = { schema: settingsSchema, defaults: { allowVolumeDeletion: false, podMonitors: false } };

export type WrittenSpec = Static<typeof spec>;
export type Status = Static<typeof status>;
export type Checkpoint = Static<typeof checkpoint>;
export type ForcedMaster = Static<typeof forcedMaster>;
export type Settings = Static<typeof settingsSchema>;
