import type { ConfigMap, PodDisruptionBudget } from '../../../kit/index.ts';
import { environmentOf } from '../config/environment.ts';
import { budgetName, componentName, CONTROLLER, selectorOf } from '../names.ts';
import type { Role, Topology } from '../topology.ts';

export function disruptionBudget({ name, isAlpha, pravega }: Topology, role: Role): PodDisruptionBudget {
  const { component, replicas, labels } = role;
  const isController = component === CONTROLLER;
  const most = isController ? pravega.maxUnavailableControllerReplicas : pravega.maxUnavailableSegmentStoreReplicas;
  const limit = isController && isAlpha ? { minAvailable: 1 } : { maxUnavailable: replicas === 1 ? 0 : (most ?? 1) };
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: budgetName(name, component), labels },
    spec: { ...limit, selector: { matchLabels: selectorOf(name, component) } },
  };
}

export function configMap(topology: Topology, { component, labels }: Role, version: string): ConfigMap {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: componentName(topology.name, component), labels },
    data: environmentOf(topology, component, version),
  };
}
