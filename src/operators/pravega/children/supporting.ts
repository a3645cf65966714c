import { child, type ConfigMap, configMaps, disruptionBudget, type PodDisruptionBudget } from '../../../kit/index.ts';
import { environmentOf } from '../config/environment.ts';
import { budgetName, componentName, CONTROLLER, selectorOf } from '../names.ts';
import type { Role, Topology } from '../topology.ts';

export function budgetOf({ name, isAlpha, pravega }: Topology, role: Role): PodDisruptionBudget {
  const { component, replicas, labels } = role;
  const isController = component === CONTROLLER;
  const most = isController ? pravega.maxUnavailableControllerReplicas : pravega.maxUnavailableSegmentStoreReplicas;
  const limit = isController && isAlpha ? { minAvailable: 1 } : { maxUnavailable: replicas === 1 ? 0 : (most ?? 1) };
  return disruptionBudget({ name: budgetName(name, component), labels }, selectorOf(name, component), limit);
}

export function configMap(topology: Topology, { component, labels }: Role, version: string): ConfigMap {
  return child(configMaps, {
    metadata: { name: componentName(topology.name, component), labels },
    data: environmentOf(topology, component, version),
  });
}
