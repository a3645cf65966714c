import {
  child,
  type ConfigMap,
  configMaps,
  type Deployment,
  deployments,
  disruptionBudget,
  lastApplied,
  type ObjectSet,
  type Pod,
  type PodDisruptionBudget,
  type PodTemplate,
  type StatefulSet,
  statefulSets,
  withPodOverrides,
  type Workload,
} from '../../../kit/index.ts';
import { environmentOf } from '../config/environment.ts';
import { DEFAULT_CACHE } from '../defaults.ts';
import { DEFAULTS } from '../fields/schema.ts';
import {
  BOOKIE,
  BOOKIE_PVCS,
  bookieServiceName,
  budgetName,
  CACHE_PVC,
  componentName,
  CONTROLLER,
  selectorOf,
} from '../names.ts';
import { hasCache, type Role, type Topology } from '../topology.ts';
import { podTemplate } from './pod.ts';

/** What one Deployment or StatefulSet should be after this sync. */
export interface Order {
  readonly role: Role;
  readonly name: string;
  readonly version: string;
  readonly replicas: number;
  /** Keeps the pod template that the workload has. */
  readonly isHeld?: boolean;
  /** That template has failed, so no further pod gets it. */
  readonly isFrozen?: boolean;
  readonly annotations?: Record<string, string>;
  /** A pod that has outlived its workload, as after `--cascade=orphan`. */
  readonly survivor?: Pod;
}

type PvcTemplates = NonNullable<NonNullable<StatefulSet['spec']>['volumeClaimTemplates']>;

export function workload(topology: Topology, order: Order, children: ObjectSet): Workload {
  return order.role.component === CONTROLLER
    ? deployment(topology, order, children.get(deployments, order.name))
    : statefulSet(topology, order, children.get(statefulSets, order.name));
}

function deployment(topology: Topology, order: Order, observed: Deployment | undefined): Deployment {
  return child(deployments, {
    metadata: { name: order.name, labels: order.role.labels },
    spec: { ...podsOf(topology, order, [], observed), progressDeadlineSeconds: 600, revisionHistoryLimit: 0 },
  });
}

function statefulSet(topology: Topology, order: Order, observed: StatefulSet | undefined): StatefulSet {
  const { name, role, annotations } = order;
  const isBookie = role.component === BOOKIE;
  // These three cannot change, and one refused field would block the whole update.
  const {
    serviceName,
    podManagementPolicy,
    volumeClaimTemplates = [],
  } = observed?.spec ?? {
    serviceName: isBookie ? bookieServiceName(topology.name) : topology.segmentStoreService,
    podManagementPolicy: 'Parallel',
    volumeClaimTemplates: pvcTemplates(topology, order),
  };
  const pvcs = volumeClaimTemplates.map(({ metadata }) => metadata?.name ?? '');
  const fate = !isBookie && pvcs.every((pvc) => pvc === CACHE_PVC) ? 'Delete' : 'Retain';
  return child(statefulSets, {
    metadata: { name, labels: role.labels, annotations },
    spec: {
      ...podsOf(topology, order, pvcs, observed),
      ...{ serviceName, podManagementPolicy, volumeClaimTemplates },
      persistentVolumeClaimRetentionPolicy: pvcs.length > 0 ? { whenDeleted: fate, whenScaled: fate } : undefined,
    },
  });
}

export function pvcTemplates(topology: Topology, { role, version }: Pick<Order, 'role' | 'version'>): PvcTemplates {
  const { parent, bookkeeper, pravega } = topology;
  const labels = selectorOf(topology.name, role.component);
  if (role.component === BOOKIE) {
    // Owned by the parent and not by the StatefulSet, so that losing the StatefulSet loses no ledger.
    const { apiVersion, kind, metadata } = parent;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    return BOOKIE_PVCS.map((name) => ({
      metadata: { name, labels, ownerReferences },
      spec: bookkeeper.storage?.[`${name}VolumeClaimTemplate`],
    })) as PvcTemplates;
  }
  if (role.component === CONTROLLER || !hasCache(topology, version)) return [];
  const spec = pravega.cacheVolumeClaimTemplate ?? DEFAULT_CACHE;
  return [{ metadata: { name: CACHE_PVC, labels }, spec }] as PvcTemplates;
}

function podsOf(
  topology: Topology,
  { role, version, replicas, isHeld = false, survivor }: Order,
  pvcs: readonly string[],
  observed: Workload | undefined,
): Pick<NonNullable<Deployment['spec']>, 'replicas' | 'selector' | 'template'> {
  const desired = podTemplate(topology, role, version, pvcs);
  const overridden = (own: PodTemplate): PodTemplate => withPodOverrides(own, role.overrides);
  if (observed?.spec === undefined) {
    const template = survivor && role.component === BOOKIE ? withPvcMountsOf(survivor, desired) : desired;
    return {
      replicas,
      selector: { matchLabels: selectorOf(topology.name, role.component) },
      template: overridden(template),
    };
  }
  const { selector, template: running } = observed.spec;
  const applied = lastApplied(observed);
  if (isHeld || (applied === undefined && changesProbeKind(desired, running))) {
    return { replicas, selector, template: applied?.spec?.template ?? running };
  }
  const metadata = { ...desired.metadata, labels: { ...desired.metadata?.labels, ...selector.matchLabels } };
  const template = { ...desired, metadata };
  return {
    replicas,
    selector,
    template: overridden(role.component === BOOKIE ? withPvcMountsOf(running, template) : template),
  };
}

/**
 * Metacontroller removes only what it has applied, so on an inherited workload our port check would join the
 * original's command, and be refused. Applying the running template first lets the next sync replace it.
 */
function changesProbeKind(desired: PodTemplate, running: PodTemplate): boolean {
  const [ours] = desired.spec?.containers ?? [];
  const theirs = running.spec?.containers.find(({ name }) => name === ours?.name);
  return (['readinessProbe', 'livenessProbe'] as const).some((key) => ours?.[key]?.tcpSocket && theirs?.[key]?.exec);
}

/** Early releases of the original swapped the journal and ledger mounts. Correcting that would hide the data. */
function withPvcMountsOf(running: Pick<PodTemplate, 'spec'>, desired: PodTemplate): PodTemplate {
  const mounts = running.spec?.containers.find(({ name }) => name === BOOKIE)?.volumeMounts ?? [];
  const containers = (desired.spec?.containers ?? []).map((container) => ({
    ...container,
    volumeMounts: container.volumeMounts?.map((mount) => mounts.find(({ name }) => name === mount.name) ?? mount),
  }));
  return { ...desired, spec: { ...desired.spec, containers } };
}

export function budgetOf({ name, isAlpha, pravega }: Topology, role: Role): PodDisruptionBudget {
  const { component, replicas, labels } = role;
  const isController = component === CONTROLLER;
  const most =
    pravega[`maxUnavailable${isController ? 'Controller' : 'SegmentStore'}Replicas`] ?? DEFAULTS.maxUnavailable;
  // A budget that spares no pod would block every drain of its node.
  const limit = isController && isAlpha ? { minAvailable: Math.min(1, replicas - 1) } : { maxUnavailable: most };
  return disruptionBudget({ name: budgetName(name, component), labels }, selectorOf(name, component), limit);
}

export function configMap(topology: Topology, { component, labels }: Role, version: string): ConfigMap {
  return child(configMaps, {
    metadata: { name: componentName(topology.name, component), labels },
    data: environmentOf(topology, component, version),
  });
}
