// What a sync of a cluster is given.
import { type PlanInput, type Pod, pods, podsOwnedBy, statefulSets, type SyncInput } from '../../../kit/index.ts';
import type { HealthCheck, Visit } from '../members.ts';
import type { Settings } from '../settings.ts';
import type { Spec } from './defaults.ts';
import type { Status } from './schema.ts';

export interface NodeFacts {
  readonly name: string;
  readonly address?: string;
  readonly zone?: string;
  readonly failure?: string;
}

export interface Observed {
  readonly visits: readonly Visit[];
  /** Empty unless a member is due to stop: the check makes members compare all their backups. */
  readonly health: readonly HealthCheck[];
  readonly nodes: readonly NodeFacts[];
  /** During deletion: the garbage collector has taken the StatefulSet from the parent, so it stays. */
  readonly isOrphaned?: boolean;
}

export type Seen = SyncInput<Spec, Status, Settings>;
export type Input = PlanInput<Spec, Status, Observed, Settings>;

export function memberPods({ parent, children, related }: Seen): Pod[] {
  return podsOwnedBy(children.get(statefulSets, parent.metadata.name), related.list(pods));
}
