import {
  type Deployment,
  deployments,
  formats,
  hasEnded,
  hashOf,
  hasLabels,
  hold,
  holdIfPresent,
  isSpecPending,
  isTerminating,
  lastApplied,
  missingReferences,
  type Plan,
  type PlanInput,
  pods,
  type KubeObject,
  type ObjectSet,
  sameType,
  secrets,
  services,
  referencedData,
  referenceRules,
  type RelatedRule,
} from '../../kit/index.ts';
import { podMonitor } from './children/monitor.ts';
import type { Hashes } from './children/pod.ts';
import { keystoreSecret, nodeSecret, type NodeSecrets, nodeSecretsOf } from './children/secrets.ts';
import { servicesOf } from './children/services.ts';
import { catalogConfigMap, etcConfigMap, startData } from './children/storage.ts';
import { autoscaler, deployment, workerBudget } from './children/workloads.ts';
import type { PrestoCluster, Spec } from './defaults.ts';
import type { MakeSecrets } from './live/node-secrets.ts';
import type { Observed } from './live/observe.ts';
import { CLUSTER_HASH_ANNOTATION, CONFIG_HASH_ANNOTATION, labelsOf, type RoleName, workloadName } from './names.ts';
import { certificateReferences, referencesOf, startReferences } from './references.ts';
import type { Settings, Status } from './schema.ts';
import { eventsFor, resyncSeconds, type Rollout, statusOf } from './status.ts';
import { takeOver } from './takeover.ts';
import { type Role, type Topology, topologyOf } from './topology.ts';

/** Pods only add causes to the status, and some thousands of them would make each request too large to answer. */
const MAX_WATCHED_WORKERS = 1000;

export function related({ metadata: { name }, spec, status }: PrestoCluster): RelatedRule[] {
  const references = referenceRules(referencesOf(spec));
  if (!formats.labelValue.test(name)) return references;
  // The status counts too, or a huge cluster could not shrink. The answer is cached, so it errs towards fewer pods.
  const isLarge = Math.max(spec.workers, status?.workers ?? 0) > MAX_WATCHED_WORKERS;
  const roles: RoleName[] = isLarge ? ['coordinator'] : ['coordinator', 'worker'];
  return [...references, ...roles.map((role) => ({ resource: pods, labels: labelsOf(name, role) }))];
}

export function plan(input: PlanInput<Spec, Status, Observed | undefined, Settings>): Plan<Status, MakeSecrets> {
  const { parent, children, related } = input;
  const topology = topologyOf(parent);
  // While a Secret or ConfigMap is missing, no new pod can start. So nothing may stop the pods that run, or change
  // the files and the port that they rely on.
  const missing = missingReferences(referencesOf(parent.spec), related);
  const hasNodeSecret = topology.distribution.server?.guardsNodes === true;
  const nodeSecrets = hasNodeSecret ? nodeSecretsOf(topology.name, children) : undefined;
  const lacksSecrets = hasNodeSecret && nodeSecrets === undefined;

  const hashesFor = hashesOf(topology, related, nodeSecrets);
  const workload = (role: Role): Rollout => {
    const observed = children.get(deployments, workloadName(topology.name, role.name));
    const build = (hashes: Hashes): Deployment => deployment(topology, role, hashes, observed);
    const built = build(hashesFor(role));
    const desired = observed && missing.length > 0 ? keepPods(built, observed, build) : built;
    // A Deployment leaves its evicted pods lying about.
    const own = related
      .list(pods)
      .filter((pod) => hasLabels(pod, labelsOf(topology.name, role.name)) && !hasEnded(pod) && !isTerminating(pod));
    return { desired, observed, isPending: observed === undefined || isSpecPending(desired, observed), pods: own };
  };
  const [coordinator, workers] = [workload(topology.coordinator), workload(topology.worker)];
  const supporting = [
    ...[etcConfigMap(topology), catalogConfigMap(topology), ...servicesOf(topology)],
    ...[hasNodeSecret ? nodeSecret(topology, nodeSecrets) : undefined, keystoreSecret(topology, related)],
  ].filter((child) => child !== undefined);
  const others = [autoscaler(topology), workerBudget(topology), podMonitor(topology, input.settings)];
  const rest = [coordinator.desired, workers.desired, ...others.filter((child) => child !== undefined)];

  const status = statusOf(topology, { coordinator, workers, missing, lacksSecrets, answer: input.observed });
  return {
    children:
      missing.length === 0
        ? [...supporting, ...rest].map((child) => takeOver(child, children))
        : [...keepSupporting(supporting, children), ...rest],
    status,
    effects: [...(lacksSecrets ? [{ type: 'makeSecrets' as const }] : []), ...eventsFor(parent, status)],
    resyncAfter: resyncSeconds(topology, coordinator, status),
  };
}

/** The server reads most files once. The uid keeps a hash from confirming a guess at a Secret in another cluster. */
function hashesOf(topology: Topology, related: ObjectSet, nodeSecrets?: NodeSecrets): (role: Role) => Hashes {
  const { parent, spec, distribution, coordinator } = topology;
  const { catalogConfig = {}, coresite = {}, image, metrics } = spec;
  const referenced = startReferences(spec).map((reference) => referencedData(reference, related));
  const shared = hashOf([parent.metadata.uid, catalogConfig, coresite, referenced]);
  const certificate = distribution.server?.reloadsCertificate === true ? [] : certificateReferences(spec);
  const fromSecrets = {
    coordinator: certificate.map((reference) => referencedData(reference, related)),
    worker: nodeSecrets === undefined ? [] : [nodeSecrets.shutdownUser, metrics?.enabled === true],
  };
  const discovery = topology.worker.config.get('discovery.uri');
  const cluster = distribution.server?.guardsNodes === true && {
    [CLUSTER_HASH_ANNOTATION]: hashOf([
      image,
      coordinator.node.get('node.environment'),
      nodeSecrets?.sharedSecret,
      discovery,
    ]),
  };
  return (role) => ({
    [CONFIG_HASH_ANNOTATION]: hashOf([shared, startData(topology, role), ...fromSecrets[role.name]]),
    ...cluster,
  });
}

/** Also those that the spec no longer asks for, since the pods that are kept may use them. */
function keepSupporting(desired: readonly KubeObject[], children: ObjectSet): KubeObject[] {
  const isDesired = (child: KubeObject): boolean =>
    desired.some((other) => sameType(other, child) && other.metadata.name === child.metadata.name);
  const dropped = [...children.list(secrets), ...children.list(services)].filter((child) => !isDesired(child));
  return [...desired.map((child) => holdIfPresent(child, children)), ...dropped.map(hold)];
}

/** `build` makes the Deployment for given hashes. Only its number of replicas follows the spec. */
function keepPods(desired: Deployment, observed: Deployment, build: (hashes: Hashes) => Deployment): Deployment {
  const annotations = Object.entries(observed.spec?.template.metadata?.annotations ?? {});
  const hashes = annotations.filter(([key]) => key === CONFIG_HASH_ANNOTATION || key === CLUSTER_HASH_ANNOTATION);
  if (lastApplied(observed) === undefined && hashes.length > 0) return build(Object.fromEntries(hashes));
  const held = hold(observed);
  return { ...held, spec: { ...held.spec, replicas: desired.spec?.replicas } } as Deployment;
}
