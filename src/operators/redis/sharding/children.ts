import {
  child,
  type Container,
  disruptionBudget,
  HOSTNAME_LABEL,
  type Job,
  jobs,
  type PodDisruptionBudget,
  type PodTemplate,
  type StatefulSet,
  statefulSets,
  unexpanded,
  withPodOverrides,
} from '../../../kit/index.ts';
import { jobPodLike, redisContainerOf, SMALL } from '../backup/jobs.ts';
import { variables } from '../backup/storage.ts';
import { type Blueprint, ownPodTemplate } from '../children/pod.ts';
import { serverSetFields } from '../children/stateful-sets.ts';
import type { RedisCluster } from '../defaults.ts';
import { labelsOf, peerServiceName } from '../names.ts';
import { jobClient } from '../shared/client.ts';
import { BUS_PORT, moveJobName, moveLabels, MOVER_USER, shardLabels, shardName } from './names.ts';
import type { Node } from './observations.ts';
import { MOVE_SCRIPT } from './scripts/move.ts';
import { type Slots, slotsText } from './slots.ts';

type PodSpec = NonNullable<PodTemplate['spec']>;

const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** A shard's servers keep apart first. Then shards do, as losing most masters at once stops Redis's own failover. */
function spread(cluster: string, shard: number): PodSpec['affinity'] {
  const apart = (weight: number, topologyKey: string, matchLabels: Record<string, string>) => ({
    weight,
    podAffinityTerm: { topologyKey, labelSelector: { matchLabels } },
  });
  const own = shardLabels(cluster, shard);
  const terms = [
    apart(100, HOSTNAME_LABEL, own),
    apart(80, ZONE_LABEL, own),
    apart(1, HOSTNAME_LABEL, labelsOf(cluster, 'redis', 'cluster')),
  ];
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } };
}

function asNode(server: Container): Container {
  return {
    ...server,
    ports: [...(server.ports ?? []), { name: 'cluster-bus', containerPort: BUS_PORT }],
    env: server.env?.filter(({ name }) => name !== 'STOP_WRITES_WHEN_ISOLATED'),
    // A rollout waits for it once for each pod.
    readinessProbe: { ...server.readinessProbe, periodSeconds: 2 },
  };
}

export function ownShardTemplate(blueprint: Blueprint, shard: number): PodTemplate {
  const { metadata, spec } = ownPodTemplate(blueprint, 'redis');
  const containers = (spec?.containers ?? []).map((one) => (one.name === 'redis' ? asNode(one) : one));
  return {
    metadata: { ...metadata, labels: shardLabels(blueprint.name, shard) },
    spec: { ...spec, containers, affinity: blueprint.spec.redis.affinity ?? spread(blueprint.name, shard) },
  };
}

export function shardSet(blueprint: Blueprint, shard: number, size: number, observed?: StatefulSet): StatefulSet {
  const { name, spec } = blueprint;
  const labels = shardLabels(name, shard);
  return child(statefulSets, {
    metadata: { name: shardName(name, shard), labels },
    spec: {
      serviceName: peerServiceName(name, 'redis'),
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labels },
      template: withPodOverrides(ownShardTemplate(blueprint, shard), spec.redis.podOverrides),
      ...serverSetFields(blueprint, size, observed),
    },
  });
}

/** A lone pod has none: it would only get in the way of a drain. */
export function shardBudget(cluster: string, shard: number, size: number): PodDisruptionBudget[] {
  const labels = shardLabels(cluster, shard);
  return size < 2 ? [] : [disruptionBudget({ name: shardName(cluster, shard), labels }, labels)];
}

export interface Transfer {
  readonly source: Node;
  readonly target: Node;
  readonly slots: Slots;
  /** It stops once fewer replicas than these follow the target. */
  readonly replicas: number;
}

/** It has one name, so that two can never run at once. It takes the image that the source is seen to run. */
export function moveJob({ metadata: { name }, status }: RedisCluster, transfer: Transfer): Job {
  const { source, target, slots, replicas } = transfer;
  // MIGRATE uses TLS exactly when the cluster bus does.
  const client = jobClient(
    { metadata: { name }, status: { tls: { serving: status?.tls?.replication === true } } },
    'admin',
  );
  const { image, imagePullPolicy, securityContext } = redisContainerOf(source.pod.spec) ?? {};
  const env = variables({
    ...{ SOURCE: source.pod.status?.podIP, SOURCE_ID: source.info.id },
    ...{ TARGET: target.pod.status?.podIP, TARGET_ID: target.info.id },
    ...{ SLOTS: slotsText(slots), REPLICAS: replicas, PORT: client.port },
    LOGIN: client.cliArguments.map((word) => (word === client.user ? MOVER_USER : word)).join(' '),
  });
  const container = {
    ...{ name: 'move', image, imagePullPolicy, securityContext, resources: SMALL },
    command: ['/bin/sh', '-c', unexpanded(MOVE_SCRIPT)],
    env: [...env, { name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: client.password } }],
    volumeMounts: [...client.volumeMounts],
  };
  const labels = moveLabels(name);
  const spec = { ...jobPodLike(source.pod.spec ?? {}), containers: [container], volumes: [...client.volumes] };
  return child(jobs, {
    metadata: { name: moveJobName(name), labels },
    spec: { backoffLimit: 0, template: { metadata: { labels }, spec } },
  });
}
