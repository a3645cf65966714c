// Who may still be running with the settings and credentials of before.
import type { AdminApi } from '../../cluster/admin-api.ts';
import { type Event, events, pods } from '../../kit/kube/resources.ts';
import { LABELS } from '../../manifests/target.ts';
import { listControllers, METACONTROLLER } from '../resources.ts';

/** A replaced pod serves on while its Service forgets it. One that outstays its grace period is on a lost node. */
export async function departingPod(api: AdminApi, namespace: string, now: Date): Promise<string | undefined> {
  const departing = (await api.list(pods, namespace, LABELS)).find(
    ({ metadata: { deletionTimestamp } }) => deletionTimestamp !== undefined && new Date(deletionTimestamp) > now,
  );
  return departing && `pod ${departing.metadata.name} has not ended`;
}

/**
 * Call it before the controllers are changed. The returned function names those that have changed since, and that
 * Metacontroller has not yet started again. It says so only in an Event, since a controller has no status.
 */
export async function watchRestarts(api: AdminApi): Promise<() => Promise<string[]>> {
  const generations = new Map(
    (await listControllers(api, LABELS)).map(({ metadata }) => [metadata.uid, metadata.generation]),
  );
  const counts = new Map((await starts(api)).map(({ metadata, count }) => [metadata.uid, count ?? 1]));
  return async () => {
    const fresh = (await starts(api)).filter(({ metadata, count }) => counts.get(metadata.uid) !== (count ?? 1));
    return (await listControllers(api, LABELS))
      .filter(({ metadata: { uid, generation } }) => generations.has(uid) && generations.get(uid) !== generation)
      .filter(({ metadata: { uid } }) => !fresh.some(({ involvedObject }) => involvedObject.uid === uid))
      .map(({ metadata }) => metadata.name);
  };
}

/** The Events of an object that has no namespace are kept in `default`. */
function starts(api: AdminApi): Promise<Event[]> {
  const fields = { reason: 'Started', 'involvedObject.apiVersion': METACONTROLLER };
  return api.list(events, 'default', {}, fields);
}
