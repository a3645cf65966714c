import {
  hold,
  holdIfPresent,
  type KubeObject,
  type ObjectSet,
  type Plan,
  type PlanInput,
  services,
} from '../../kit/index.ts';
import { areBookiesLeaving, type BookiePlan, type ConfirmGone, planBookies } from './bookies.ts';
import { releaseCaches } from './caches.ts';
import { podServices, sharedService } from './children/services.ts';
import { budgetOf, configMap, type Order, workload } from './children/workloads.ts';
import type { Spec } from './defaults.ts';
import { BOOKIE, SEGMENT_STORE } from './names.ts';
import { advance, type Rollout } from './rollout/machine.ts';
import { ordersFor, versionFor } from './rollout/orders.ts';
import { isUnsettled, place, type Placement } from './rollout/pacing.ts';
import type { Status } from './schema.ts';
import { eventsFor, statusOf } from './status.ts';
import { type Group, survey } from './survey.ts';
import { type Topology, topologyOf } from './topology.ts';

/** A step that stalls changes nothing that would wake us. */
const RESYNC_SECONDS = 30;

export function plan({ parent, children, related, now }: PlanInput<Spec, Status>): Plan<Status, ConfirmGone> {
  const topology = topologyOf(parent);
  const groups = survey(topology, children, related);
  const situation = { topology, groups, now, areBookiesLeaving: groups.some(areBookiesLeaving) };
  const rollout = advance(situation);
  const bookieGroup = groups.find(({ role }) => role.component === BOOKIE);
  const bookies: Partial<BookiePlan> = bookieGroup
    ? planBookies({ topology, group: bookieGroup, rollout, children, related })
    : {};
  const placements: Placement[] = [];
  const supporting: KubeObject[] = [];
  for (const group of groups) {
    const isBookies = group === bookieGroup;
    const { replicas = group.role.replicas, annotations } = isBookies ? bookies : {};
    const orders = ordersFor(topology, group, rollout, replicas);
    // Pods restart in the order of an upgrade. A change of version keeps to that by itself.
    const mustWait = isBookies
      ? bookies.isDraining === true
      : rollout.targetVersion === undefined && placements.some(isUnsettled);
    for (const order of orders) {
      const desired = workload(topology, { ...order, annotations, survivor: group.pods[0] }, children);
      placements.push(place(group, order, desired, mustWait, now));
    }
    supporting.push(...supportOf(topology, group, { orders, replicas, rollout }, children));
  }
  return {
    children: [...supporting, ...placements.map(({ desired }) => desired), ...(bookies.job ? [bookies.job] : [])],
    status: statusOf(situation, rollout, bookies, placements),
    effects: [
      ...eventsFor(parent.status, rollout.failure ?? bookies.failure),
      ...placements.flatMap(({ effects }) => effects),
      ...(bookies.effects ?? []),
      ...releaseCaches(topology, placements, related),
    ],
    resyncAfter: RESYNC_SECONDS,
  };
}

interface Goal {
  readonly orders: readonly Order[];
  readonly replicas: number;
  readonly rollout: Rollout;
}

/** A component's children other than its workloads. */
function supportOf(topology: Topology, group: Group, goal: Goal, children: ObjectSet): KubeObject[] {
  const { role } = group;
  const { orders, replicas, rollout } = goal;
  const isHeld = orders.every((order) => order.isHeld);
  const external = (role.component === SEGMENT_STORE ? orders : []).flatMap((order) => {
    const count = order.isHeld ? order.replicas : replicas;
    return podServices(topology, { statefulSet: order.name, count, version: rollout.currentVersion }, children);
  });
  // Pods that are held still need the settings and the ports that they started with.
  const supporting = [
    configMap(topology, role, versionFor(group, rollout)),
    sharedService(topology, role),
    ...external,
  ];
  const isExposed = role.component === SEGMENT_STORE && (isHeld || topology.spec.externalAccess.enabled === true);
  return [
    ...(isHeld ? supporting.map((child) => holdIfPresent(child, children)) : supporting),
    ...(isExposed ? surplusServices(group, supporting, children) : []),
    budgetOf(topology, role),
  ];
}

/** Clients reach a leaving segment store for as long as it runs. */
function surplusServices({ pods }: Group, wanted: readonly KubeObject[], children: ObjectSet): KubeObject[] {
  const names = new Set(wanted.map(({ metadata }) => metadata.name));
  return pods
    .flatMap(({ metadata: { name } }) => (names.has(name) ? [] : (children.get(services, name) ?? [])))
    .map(hold);
}
