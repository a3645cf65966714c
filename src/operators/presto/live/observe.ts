// A worker with another version or secret passes its probes, so only the coordinator can say whether it is of use.
import {
  connect,
  deployments,
  hasLabels,
  isBug,
  isServing,
  type LiveAccess,
  livePodCheck,
  type Permission,
  pods,
  podTarget,
  resourceType,
  safeMessage,
  type SyncInput,
  withDeadline,
} from '../../../kit/index.ts';
import { nodeSecretsOf } from '../children/secrets.ts';
import type { Spec } from '../defaults.ts';
import { labelsOf, workloadName } from '../names.ts';
import type { Status } from '../schema.ts';
import { topologyOf } from '../topology.ts';
import { activeWorkers, TRINO_PROTOCOL } from './coordinator.ts';

export type Observed = { readonly activeWorkers: number } | { readonly failure: string };

const replicaSets = resourceType('apps/v1', 'ReplicaSet', 'replicasets');
/** Within the time that `observe` has, so that the cause reaches the status. */
const DEADLINE_MS = 3500;

export const OBSERVE_PERMISSIONS: readonly Permission[] = [
  { resource: pods, verbs: ['get'] },
  { resource: replicaSets, verbs: ['get'] },
];

/** `undefined` when there is no coordinator to ask. */
export async function observe(input: SyncInput<Spec, Status>, live: LiveAccess): Promise<Observed | undefined> {
  const { parent, children, related, now } = input;
  const { name, coordinator, release } = topologyOf(parent);
  const { sharedSecret } = nodeSecretsOf(name, children) ?? {};
  const ownerUid = children.get(deployments, workloadName(name, 'coordinator'))?.metadata.uid;
  if (sharedSecret === undefined || ownerUid === undefined) return undefined;
  const serving = related.list(pods).filter((pod) => hasLabels(pod, labelsOf(name, 'coordinator')) && isServing(pod));
  const whyNotOurs = livePodCheck(input, live, { through: [replicaSets], ownerUid });
  const ask = async (signal: AbortSignal): Promise<Observed | undefined> => {
    let failure: string | undefined;
    for (const target of serving.flatMap((pod) => podTarget(pod) ?? [])) {
      failure = await whyNotOurs(target);
      if (failure !== undefined) continue;
      const endpoint = { ...coordinator.listener, host: target.ip };
      const count = await connect({ ...live, signal }, TRINO_PROTOCOL, endpoint, (get) =>
        activeWorkers(get, { sharedSecret, release, now }),
      );
      return { activeWorkers: count };
    }
    return failure === undefined ? undefined : { failure };
  };
  return withDeadline(DEADLINE_MS, ask).catch((error: unknown) => {
    if (isBug(error)) live.noteError?.(error);
    return { failure: safeMessage(error) };
  });
}
