import {
  type Deployment,
  deployments,
  envReferences,
  formats,
  hasEnded,
  hashOf,
  hasLabels,
  hold,
  holdIfPresent,
  isTerminating,
  lastApplied,
  missingReferences,
  type Plan,
  type PlanInput,
  pods,
  type Reference,
  referencedData,
  referenceRules,
  type RelatedRule,
} from '../../kit/index.ts';
import { catalogConfigMap, etcConfigMap, roleData } from './children/storage.ts';
import { autoscaler, deployment, service, workerBudget } from './children/workloads.ts';
import type { PrestoCluster, Spec } from './defaults.ts';
import { CONFIG_HASH_ANNOTATION, labelsOf } from './names.ts';
import type { Status } from './schema.ts';
import { eventsFor, type Rollout, statusOf } from './status.ts';
import { type Role, topologyOf } from './topology.ts';

export function related({ metadata: { name }, spec }: PrestoCluster): RelatedRule[] {
  const roles = formats.labelValue.test(name) ? (['coordinator', 'worker'] as const) : [];
  return [
    ...referenceRules(referencesOf(spec)),
    ...roles.map((role) => ({ resource: pods, labels: labelsOf(name, role) })),
  ];
}

export function plan({ parent, children, related }: PlanInput<Spec, Status>): Plan<Status, never> {
  const topology = topologyOf(parent);
  const { catalogConfig = {}, coresite = {} } = parent.spec;
  const references = referencesOf(parent.spec);
  // While a Secret or ConfigMap is missing, no new pod can start. So nothing may stop the pods that run, or change
  // the files and the port that they rely on.
  const missing = missingReferences(references, related);

  // Presto reads its files once. The uid keeps the hash from confirming a guess at a Secret in another cluster.
  const referenced = references.map((reference) => referencedData(reference, related));
  const shared = hashOf([parent.metadata.uid, catalogConfig, coresite, referenced]);
  const workload = (role: Role): Rollout => {
    const build = (hash: string): Deployment => deployment(topology, role, hash);
    const desired = build(hashOf([shared, roleData(topology, role)]));
    const observed = children.get(deployments, desired.metadata.name);
    // A Deployment leaves its evicted pods lying about.
    const own = related
      .list(pods)
      .filter((pod) => hasLabels(pod, labelsOf(topology.name, role.name)) && !hasEnded(pod) && !isTerminating(pod));
    return {
      desired: observed && missing.length > 0 ? keepPods(desired, observed, build) : desired,
      observed,
      pods: own,
    };
  };
  const [coordinator, workers] = [workload(topology.coordinator), workload(topology.worker)];
  const supporting = [etcConfigMap(topology), catalogConfigMap(topology), service(topology)].map((desired) =>
    missing.length === 0 ? desired : holdIfPresent(desired, children),
  );
  const scaling = [autoscaler(topology), workerBudget(topology)].filter((child) => child !== undefined);

  const status = statusOf(topology, coordinator, workers, missing);
  const planned = [...supporting, coordinator.desired, workers.desired, ...scaling];
  return { children: planned, status, effects: eventsFor(parent, status) };
}

/** The Secrets and ConfigMaps that the pods of both roles read when they start. */
function referencesOf({ catalogSecrets = [], env, envFrom }: Spec): Reference[] {
  return [...catalogSecrets.map((name): Reference => ({ kind: 'Secret', name })), ...envReferences(env, envFrom)];
}

/** `build` makes the Deployment for a given config hash. Only its number of replicas follows the spec. */
function keepPods(desired: Deployment, observed: Deployment, build: (hash: string) => Deployment): Deployment {
  const observedHash = observed.spec?.template.metadata?.annotations?.[CONFIG_HASH_ANNOTATION];
  if (lastApplied(observed) === undefined && observedHash !== undefined) return build(observedHash);
  const held = hold(observed);
  return { ...held, spec: { ...held.spec, replicas: desired.spec?.replicas } } as Deployment;
}
