import {
  type AdmissionContext,
  checkClientServices,
  checkPodValues,
  checkEnvOrder,
  type Finding,
} from '../../kit/index.ts';
import { clientService } from './children/workloads.ts';
import type { PrestoCluster } from './defaults.ts';
import { clusterRules, podRules } from './rules/cluster.ts';
import { fileRules, oversizedFiles } from './rules/files.ts';
import { listenerRules } from './rules/listeners.ts';
import { memoryRules } from './rules/memory.ts';
import { overrideRules } from './rules/overrides.ts';
import { propertyRules } from './rules/properties.ts';
import { type Rule, topologyOf } from './topology.ts';

/** They deny what can never run and warn about the rest, since existing manifests must pass. */
const rules: readonly Rule[] = [
  ...clusterRules,
  ...podRules,
  ...fileRules,
  ...propertyRules,
  ...listenerRules,
  ...memoryRules,
  ...overrideRules,
];

export function* validate(cluster: PrestoCluster, { old }: AdmissionContext<PrestoCluster>): Iterable<Finding> {
  const oversized = [...oversizedFiles(cluster.spec)];
  yield* oversized;
  if (oversized.length > 0) return;
  yield* checkPodValues(cluster.spec, old?.spec);
  const topology = topologyOf(cluster);
  for (const rule of rules) yield* rule(topology);
  const hasOptions = (cluster.spec.service ?? old?.spec.service) !== undefined;
  if (hasOptions) yield* checkClientServices([clientService(topology)], old && [clientService(topologyOf(old))]);
  yield* checkEnvOrder(cluster.spec.env, old?.spec.env, ['spec', 'env']);
}
