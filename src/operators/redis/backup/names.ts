import { hashOf, type Parent, resourceType } from '../../../kit/index.ts';
import { clusterLabels } from '../names.ts';

export const API = { group: 'anywhy.github.io', version: 'v1alpha1' } as const;
const API_VERSION = `${API.group}/${API.version}`;

export const redisBackups = resourceType(API_VERSION, 'RedisBackup', 'redisbackups');
export const redisClusters = resourceType(API_VERSION, 'RedisCluster', 'redisclusters');

/** On each RedisBackup: the name of its cluster. */
export const CLUSTER_LABEL = 'anywhy.github.io/cluster';
/** The uid of the cluster whose schedule made a RedisBackup, and whose retention may remove it. */
export const SCHEDULED_BY_LABEL = 'anywhy.github.io/scheduled-by';
export const SCHEDULED_FOR_ANNOTATION = 'anywhy.github.io/scheduled-for';

/** With `.rdb` the dump of one shard, and with `.info` what is known of it. Stored backups depend on these names. */
export const dumpName = (shard: number): string => `dump-${shard}`;

/** Tells an object from an earlier one of its name. */
export const suffixOf = ({ metadata }: Parent): string => hashOf(metadata.uid).slice(0, 8);

/** A Job's name is also a label of its pods, so it has 63 characters at most. */
export function jobName(owner: string, ending: string): string {
  const start = owner.replaceAll('.', '-').slice(0, 62 - ending.length);
  return `${start.replace(/-+$/, '')}-${ending}`;
}

/** Not a cluster's labels, so that no Service or budget of the cluster selects these pods. */
export function backupLabels(backup: Parent): Record<string, string> {
  return {
    'app.kubernetes.io/name': 'redis-backup',
    'app.kubernetes.io/managed-by': 'redis-operator',
    'app.kubernetes.io/instance': jobName(backup.metadata.name, suffixOf(backup)),
  };
}

/** The cluster's sync is sent these pods, but its selectors name another component. */
export function restoreLabels(cluster: string): Record<string, string> {
  return { ...clusterLabels(cluster), 'app.kubernetes.io/component': 'restore' };
}
