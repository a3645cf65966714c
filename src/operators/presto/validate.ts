import {
  type AdmissionContext,
  checkClientServices,
  checkPodValues,
  checkEnvOrder,
  type Finding,
} from '../../kit/index.ts';
import { clientService } from './children/services.ts';
import type { PrestoCluster } from './defaults.ts';
import { clusterRules, podRules } from './rules/cluster.ts';
import { checkMetrics, featureRules } from './rules/features.ts';
import { fileRules, oversizedFiles } from './rules/files.ts';
import { jsonFileRules } from './rules/json-files.ts';
import { listenerRules } from './rules/listeners.ts';
import { memoryRules } from './rules/memory.ts';
import { overrideRules } from './rules/overrides.ts';
import { propertyRules } from './rules/properties.ts';
import { signInRules } from './rules/sign-in.ts';
import type { Settings } from './schema.ts';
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
  ...featureRules,
  ...signInRules,
  ...jsonFileRules,
];

export function* validate(
  cluster: PrestoCluster,
  { old, settings }: AdmissionContext<PrestoCluster, Settings>,
): Iterable<Finding> {
  const oversized = [...oversizedFiles(cluster.spec)];
  yield* oversized;
  if (oversized.length > 0) return;
  yield* checkPodValues(cluster.spec, old?.spec);
  const topology = topologyOf(cluster);
  for (const rule of rules) yield* rule(topology);
  yield* checkMetrics(topology, settings);
  const hasOptions = (cluster.spec.service ?? old?.spec.service) !== undefined;
  if (hasOptions) yield* checkClientServices([clientService(topology)], old && [clientService(topologyOf(old))]);
  yield* checkEnvOrder(cluster.spec.env, old?.spec.env, ['spec', 'env']);
}
