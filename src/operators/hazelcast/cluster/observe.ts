import {
  isTerminating,
  type LiveAccess,
  type PlanInput,
  type Pod,
  pods,
  podsOwnedBy,
  statefulSets,
  type SyncInput,
} from '../../../kit/index.ts';
import { readyTargets, type Visit, visitMembers } from '../members.ts';
import type { Settings } from '../settings.ts';
import type { Spec } from './defaults.ts';
import type { Status } from './schema.ts';

type Seen = SyncInput<Spec, Status, Settings>;
export type Input = PlanInput<Spec, Status, Visit[], Settings>;

/** Below the kit's own deadline, so that one silent member does not cost the answers of the others. */
const VISIT_DEADLINE_MS = 3500;

export function memberPods({ parent, children, related }: Seen): Pod[] {
  return podsOwnedBy(children.get(statefulSets, parent.metadata.name), related.list(pods));
}

export function observe(input: Seen, live: LiveAccess): Promise<Visit[]> {
  const { parent, settings } = input;
  const targets = !isTerminating(parent) ? readyTargets(memberPods(input)) : [];
  const endpoint = { port: settings.clientPort, clusterName: parent.spec.clusterName };
  return visitMembers(
    { hazelcastUid: parent.metadata.uid, targets, endpoint, deadlineMs: VISIT_DEADLINE_MS },
    input,
    live,
  );
}
