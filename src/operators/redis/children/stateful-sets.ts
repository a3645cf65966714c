import {
  child,
  disruptionBudget,
  type PodDisruptionBudget,
  type StatefulSet,
  statefulSets,
} from '../../../kit/index.ts';
import { CLAIM_TEMPLATE, type Component, labelsOf, peerServiceName, setName } from '../names.ts';
import { type Blueprint, podTemplate } from './pod.ts';

type SetSpec = NonNullable<StatefulSet['spec']>;

function statefulSet(blueprint: Blueprint, component: Component, own: Partial<SetSpec>): StatefulSet {
  const { name } = blueprint;
  const labels = labelsOf(name, component);
  return child(statefulSets, {
    metadata: { name: setName(name, component), labels },
    spec: {
      serviceName: peerServiceName(name, component),
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labels },
      template: podTemplate(blueprint, component),
      ...own,
    },
  });
}

export function serverSet(blueprint: Blueprint, replicas: number, observed: StatefulSet | undefined): StatefulSet {
  return statefulSet(blueprint, 'redis', serverSetFields(blueprint, replicas, observed));
}

export function serverSetFields({ spec }: Blueprint, replicas: number, observed?: StatefulSet): Partial<SetSpec> {
  const { requests, limits, storageClassName } = spec.redis;
  const resources = {
    requests: { storage: requests.storage },
    limits: limits?.storage ? { storage: limits.storage } : undefined,
  };
  const claim = {
    metadata: { name: CLAIM_TEMPLATE },
    spec: { accessModes: ['ReadWriteOnce'], storageClassName, resources },
  };
  return {
    replicas,
    // Only we know which pod is the master, so we choose the order in which pods are replaced.
    updateStrategy: { type: 'OnDelete' },
    // Immutable. A larger size goes to the claims themselves.
    volumeClaimTemplates: observed?.spec?.volumeClaimTemplates ?? [claim],
  };
}

export function sentinelSet(blueprint: Blueprint, replicas: number): StatefulSet {
  return statefulSet(blueprint, 'sentinel', {
    replicas,
    updateStrategy: { type: 'RollingUpdate' },
    minReadySeconds: 10,
  });
}

export function withReplicas(set: StatefulSet, replicas: number): StatefulSet {
  return { ...set, spec: { ...set.spec, replicas } } as StatefulSet;
}

/** A lone pod has none: it would only get in the way of a drain. */
export function budgetOf(cluster: string, component: Component, pods: number): PodDisruptionBudget[] {
  const labels = labelsOf(cluster, component);
  return pods < 2 ? [] : [disruptionBudget({ name: setName(cluster, component), labels }, labels)];
}
