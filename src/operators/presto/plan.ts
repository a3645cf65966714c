import {
  type Deployment,
  hashOf,
  holdIfPresent,
  missingReferences,
  type Plan,
  type PlanInput,
  referencedData,
} from '../../kit/index.ts';
import { catalogConfigMap, etcConfigMap, roleData } from './children/config-maps.ts';
import { autoscaler, workerBudget } from './children/scaling.ts';
import { deployment, service } from './children/workloads.ts';
import type { Spec } from './defaults.ts';
import { keepPods, referencesOf } from './references.ts';
import type { Status } from './schema.ts';
import { eventsFor, statusOf } from './status.ts';
import { type Role, topologyOf } from './topology.ts';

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
  const workload = (role: Role): Deployment => {
    const build = (hash: string): Deployment => deployment(topology, role, hash);
    const desired = build(hashOf([shared, roleData(topology, role)]));
    return missing.length === 0 ? desired : keepPods(desired, children, build);
  };
  const [coordinator, workers] = [workload(topology.coordinator), workload(topology.worker)];
  const supporting = [etcConfigMap(topology), catalogConfigMap(topology), service(topology)].map((desired) =>
    missing.length === 0 ? desired : holdIfPresent(desired, children),
  );
  const scaling = [autoscaler(parent), workerBudget(topology)].filter((child) => child !== undefined);

  const status = statusOf({ parent, topology, children, coordinator, workers, missing });
  return { children: [...supporting, coordinator, workers, ...scaling], status, effects: eventsFor(parent, status) };
}
