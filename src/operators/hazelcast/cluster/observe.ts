import {
  controllerOf,
  isTerminating,
  type KubeObject,
  listAt,
  type LiveAccess,
  type Pod,
  replicasOf,
  safeMessage,
  statefulSets,
  textAt,
  withDeadline,
} from '../../../kit/index.ts';
import { checkHealth, readyTargets, visitMembers } from '../members.ts';
import { nodes, ZONE_LABEL } from '../names.ts';
import { nodesToRead } from './assignments.ts';
import { memberPods, type NodeFacts, type Observed, type Seen } from './input.ts';

/** Below the kit's own deadline, so that one silent member does not cost the answers of the others. */
const DEADLINE_MS = 3500;

export async function observe(input: Seen, live: LiveAccess): Promise<Observed> {
  const { parent, settings } = input;
  if (isTerminating(parent)) return { visits: [], health: [], nodes: [], isOrphaned: await isOrphaned(input, live) };
  const own = memberPods(input);
  const round = { hazelcastUid: parent.metadata.uid, targets: readyTargets(own), deadlineMs: DEADLINE_MS };
  const endpoint = { port: settings.clientPort, clusterName: parent.spec.clusterName };
  const [visits, health, facts] = await Promise.all([
    visitMembers({ ...round, endpoint }, input, live),
    isStopDue(input, own) ? checkHealth(round, settings.healthPort, input, live) : [],
    Promise.all(nodesToRead(parent.spec, own).map((name) => readNode(name, live))),
  ]);
  return { visits, health, nodes: facts };
}

/** Read live, since a cache can still show as ours what the user has just kept. */
async function isOrphaned({ parent: { metadata } }: Seen, live: LiveAccess): Promise<boolean> {
  const set = await live.get(statefulSets, metadata.name);
  return set?.metadata.labels?.['controller-uid'] === metadata.uid && controllerOf(set) === undefined;
}

function isStopDue({ parent: { metadata, spec }, children }: Seen, own: readonly Pod[]): boolean {
  const set = children.get(statefulSets, metadata.name);
  if (set === undefined) return false;
  const isOutdated = (pod: Pod): boolean =>
    pod.metadata.labels?.['controller-revision-hash'] !== set.status?.updateRevision;
  return replicasOf(set) > spec.clusterSize || own.some(isOutdated);
}

async function readNode(name: string, live: LiveAccess): Promise<NodeFacts> {
  try {
    const node = await withDeadline(DEADLINE_MS, () => live.get(nodes, name));
    if (node === undefined) return { name, failure: 'it no longer exists' };
    const address = addressOf(node, 'ExternalIP') ?? addressOf(node, 'InternalIP');
    return { name, address, zone: textAt(node, 'metadata', 'labels', ZONE_LABEL) };
  } catch (error) {
    live.noteError?.(error);
    return { name, failure: safeMessage(error) };
  }
}

function addressOf(node: KubeObject, type: string): string | undefined {
  const entry = listAt(node, ['status', 'addresses']).find((candidate) => textAt(candidate, 'type') === type);
  return textAt(entry, 'address');
}
