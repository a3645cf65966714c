import {
  child,
  type Container,
  disruptionBudget,
  HOSTNAME_LABEL,
  type PodAffinityTerm,
  type PodDisruptionBudget,
  type PodTemplate,
  type StatefulSet,
  statefulSets,
  withPodOverrides,
} from '../../../kit/index.ts';
import { type Blueprint, ownPodTemplate } from '../children/pod.ts';
import { serverSetFields } from '../children/stateful-sets.ts';
import { labelsOf, peerServiceName } from '../names.ts';
import { busPortOf, shardLabels, shardName } from './names.ts';

type PodSpec = NonNullable<PodTemplate['spec']>;

const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** A shard's servers keep apart first. Then shards do, as losing most masters at once stops Redis's own failover. */
function spread(cluster: string, shard: number): PodSpec['affinity'] {
  const apart = (
    weight: number,
    topologyKey: string,
    matchLabels: Record<string, string>,
  ): { weight: number; podAffinityTerm: PodAffinityTerm } => ({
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

function asNode(server: Container, busPort: number): Container {
  return {
    ...server,
    ports: [...(server.ports ?? []), { name: 'cluster-bus', containerPort: busPort }],
    env: server.env?.filter(({ name }) => name !== 'STOP_WRITES_WHEN_ISOLATED'),
    // A rollout waits for it once for each pod.
    readinessProbe: { ...server.readinessProbe, periodSeconds: 2 },
  };
}

export function ownShardTemplate(blueprint: Blueprint, shard: number): PodTemplate {
  const { metadata, spec } = ownPodTemplate(blueprint, 'redis');
  const containers = (spec?.containers ?? []).map((one) =>
    one.name === 'redis' ? asNode(one, busPortOf(blueprint)) : one,
  );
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
