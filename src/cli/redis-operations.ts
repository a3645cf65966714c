// What can be asked only of a RedisCluster.
import type { Progress, Started } from '../admin/operate/follow.ts';
import { readUnpaused, refuse, titleOf } from '../admin/operate/operations.ts';
import { read, type ResourceRef } from '../admin/operate/resource.ts';
import { valueAt } from '../kit/base/json.ts';
import { type AnyObject, child, type ResourceType, sameType } from '../kit/kube/objects.ts';
import { CLUSTER_LABEL, redisBackups, redisClusters } from '../operators/redis/backup/names.ts';
import { recordOf } from '../operators/redis/backup/records.ts';
import { SWITCHOVER_ANNOTATION } from '../operators/redis/names.ts';
import { redisStatusOf } from './redis-details.ts';

function ensureRedis({ operator: { type } }: ResourceRef): void {
  if (!sameType(type, redisClusters)) throw refuse(`this is for a RedisCluster, not a ${type.kind}`);
}

export async function switchover(ref: ResourceRef, given: string | undefined): Promise<Started> {
  ensureRedis(ref);
  const cluster = await readUnpaused(ref);
  const { masters = [], members = {} } = redisStatusOf(cluster).redis ?? {};
  if (given === undefined && masters.length > 1)
    throw refuse(`${titleOf(ref)} has a master for each shard, so name the replica that is to take over`);
  const pod = given ?? Object.values(members).find(({ name, health }) => health && !masters.includes(name))?.name;
  if (pod === undefined) throw refuse(`${titleOf(ref)} has no replica that is replicating`);
  if (!Object.hasOwn(members, pod))
    throw refuse(`${pod} is not a server of ${titleOf(ref)}, which has ${Object.keys(members).join(', ') || 'none'}`);
  const setOf = (name: string): string => name.replace(/\d+$/, '');
  const master = masters.find((name) => setOf(name) === setOf(pod));
  // The annotation acts once for each value.
  const request = `${pod}@${new Date().toISOString()}`;
  const annotations = { [SWITCHOVER_ANNOTATION]: request };
  await ref.api.patch(redisClusters, cluster, { merge: { metadata: { annotations } } });
  const progress = async (): Promise<Progress> => {
    const live = await read(ref);
    const { switchover: seen } = redisStatusOf(live);
    if (live.metadata.annotations?.[SWITCHOVER_ANNOTATION] !== request)
      return { failed: `someone has changed the annotation ${SWITCHOVER_ANNOTATION}` };
    if (seen?.request !== request) return { waiting: 'Waiting for the next sync' };
    if (seen.phase === 'Completed') return { done: `${pod} is the master` };
    return seen.phase === 'Failed' ? { failed: seen.message ?? '' } : { waiting: seen.message ?? '' };
  };
  return { announcement: `Switching over from ${master ?? 'no master'} to ${pod}`, progress };
}

export interface BackupChoices {
  readonly name?: string;
  readonly claim?: string;
}

export async function backUp(ref: ResourceRef, choices: BackupChoices): Promise<Started> {
  ensureRedis(ref);
  const { api, namespace } = ref;
  const cluster = await read(ref);
  const hasStorage = ['s3', 'claimName'].some((key) => valueAt(cluster, ['spec', 'backup', key]) !== undefined);
  if (!hasStorage && choices.claim === undefined)
    throw refuse(`${titleOf(ref)} has nowhere to put a backup. Set spec.backup.s3 or claimName, or give --claim`);
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  const { name = `${ref.name}-${time}` } = choices;
  const backup = child(redisBackups as ResourceType<AnyObject>, {
    metadata: { name, labels: { [CLUSTER_LABEL]: ref.name } },
    spec: { cluster: ref.name, claimName: choices.claim },
  });
  await api.create(redisBackups, backup, namespace);
  const progress = async (): Promise<Progress> => {
    const live = await api.get(redisBackups, name, namespace);
    if (live === undefined) return { failed: `RedisBackup ${name} was deleted` };
    const { status, message } = recordOf(live);
    const { phase = 'Pending', keys = 0, size = 0, location = '' } = status;
    if (phase === 'Completed') return { done: `Completed: ${keys} keys in ${size} bytes, at ${location}` };
    return phase === 'Failed' ? { failed: `RedisBackup ${name}: ${message}` } : { waiting: `${phase}: ${message}` };
  };
  return { announcement: `Created RedisBackup ${name}`, progress };
}
