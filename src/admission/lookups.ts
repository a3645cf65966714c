import { withDeadline } from '../kit/base/deadline.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import type { FetchLookups } from './judge.ts';

/** Well inside the webhook's timeout, so that the user sees the cause and not just a failed call. */
const LOOKUP_DEADLINE_MS = 5000;

/** Reads live, never from a cache: an object and what it refers to often arrive in one file. */
export function clusterLookups(cluster: Cluster | undefined): FetchLookups {
  return async (lookups) => {
    if (cluster === undefined) throw new KeelhookError('ClusterUnavailable', 'this server has no cluster');
    const found = await withDeadline(LOOKUP_DEADLINE_MS, (signal) =>
      Promise.all(lookups.map((lookup) => cluster.get(lookup, signal))),
    );
    return found.filter((object) => object !== undefined);
  };
}
