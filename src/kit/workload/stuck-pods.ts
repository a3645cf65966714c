// Why pods do not run, as a parent's status says it.
import { listBriefly } from '../base/findings.ts';
import type { Pod } from '../kube/resources.ts';
import { whyStuck } from './pod-state.ts';

const MAX_DETAIL_LENGTH = 300;

/** Names the pods that have failed or cannot start; `undefined` when there are none. */
export function describeFailedPods(pods: readonly Pod[]): string | undefined {
  const failed = pods.filter((pod) => whyStuck(pod).hasFailed);
  return failed.length === 0 ? undefined : `Pods cannot run: ${describeStuckPods(failed)}`;
}

/** Also those that only wait for a node. Empty when Kubernetes gives no cause for any. */
export function describeStuckPods(pods: readonly Pod[]): string {
  const stuck = pods.filter((pod) => whyStuck(pod).reason !== undefined);
  return listBriefly(stuck, 3, (pod) => {
    const { reason = '', message } = whyStuck(pod);
    // The message of a crash loop only counts the seconds.
    const detail = reason === 'CrashLoopBackOff' ? lastExit(pod) : message?.slice(0, MAX_DETAIL_LENGTH);
    return `${pod.metadata.name}: ${reason}${detail ? ` (${detail})` : ''}`;
  });
}

/** Without the termination message, which the program writes and may hold a secret. */
function lastExit({ status = {} }: Pod): string | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = status;
  const crashed = [...initContainerStatuses, ...containerStatuses].find(
    ({ state }) => state?.waiting?.reason === 'CrashLoopBackOff',
  );
  const exit = crashed?.lastState?.terminated;
  return exit && `last exit: ${exit.reason ?? 'Error'}, code ${exit.exitCode}`;
}
