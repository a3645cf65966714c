import { setTimeout as sleep } from 'node:timers/promises';
import type { AdminApi } from '../cluster/admin-api.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { findCondition } from '../kit/contract/conditions.ts';
import { type Deployment, deployments, pods } from '../kit/kube/resources.ts';
import { isStatusCurrent, replicasOf } from '../kit/workload/rollout.ts';
import { LABELS, SERVICE_NAME } from '../manifests/target.ts';
import { crds, isEstablished } from './resources.ts';

const POLL_MS = 500;

/** Says what is still in the way, or nothing once all is well. */
type WaitReason = () => Promise<string | undefined>;

/** Returns what is still in the way after `seconds`. */
export async function waitAtMost(seconds: number, whyNotYet: WaitReason): Promise<string | undefined> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const cause = await whyNotYet();
    if (cause === undefined || performance.now() > deadline) return cause;
    await sleep(POLL_MS);
  }
}

export async function waitUntilClear(seconds: number, whyNotYet: WaitReason): Promise<void> {
  const cause = await waitAtMost(seconds, whyNotYet);
  if (cause === undefined) return;
  const advice = 'What was applied stays. "keelhook doctor" says more; run install again once it is fixed';
  throw new KeelhookError('DeadlineExceeded', `gave up after ${seconds} s: ${cause}. ${advice}`);
}

export async function whyNotEstablished(api: AdminApi, crd: string): Promise<string | undefined> {
  return isEstablished(await api.get(crds, crd)) ? undefined : `the CRD ${crd} is not established`;
}

export async function whyNotRolledOut(api: AdminApi, namespace: string): Promise<string | undefined> {
  const live = await api.get(deployments, SERVICE_NAME, namespace);
  if (live === undefined) return 'the Deployment is gone';
  const { replicas, updatedReplicas, availableReplicas = 0 } = live.status ?? {};
  const isFull = [replicas, updatedReplicas, availableReplicas].every((count) => count === replicasOf(live));
  if (isStatusCurrent(live) && isFull) return undefined;
  return `the Deployment has not rolled out${await whyPodsAreStuck(api, live)}`;
}

/** Why a pod does not run, ready to append to a sentence. */
export async function whyPodsAreStuck(api: AdminApi, { metadata, status }: Deployment): Promise<string> {
  const causes = (await api.list(pods, metadata.namespace, LABELS)).map((pod) => {
    const waiting = pod.status?.containerStatuses?.[0]?.state?.waiting?.reason;
    const reason = waiting ?? findCondition(pod.status?.conditions, 'PodScheduled')?.reason;
    return reason && `pod ${pod.metadata.name} is ${reason}`;
  });
  const cause = findCondition(status?.conditions, 'ReplicaFailure')?.message ?? causes.find(Boolean);
  return cause === undefined ? '' : `: ${cause}`;
}
