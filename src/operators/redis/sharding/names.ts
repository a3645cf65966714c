// Names and labels in cluster mode. Selectors, claims and node files depend on them, so none may change.
import { hashOf, type Metadata } from '../../../kit/index.ts';
import { USERS } from '../config/users.ts';
import type { Spec } from '../defaults.ts';
import { clusterLabels, labelsOf } from '../names.ts';

export const MIN_SHARDS = 3;
export const SHARD_LABEL = 'anywhy.github.io/shard';

export const shardName = (cluster: string, shard: number): string => `${cluster}-shard-${shard}`;
export const moveJobName = (cluster: string): string => `${cluster}-move-slots`;

/** Above Redis's usual 16379, and below Sentinel's ports and the node ports. */
const BUS_PORTS = { first: 16_400, count: 9900 };

/**
 * Valkey sends MEET to the last IP of a node that has gone silent, and any cluster that listens there then merges with
 * this one and loses keys. The bus has no password, so each cluster has a port of its own.
 */
export function busPortOf({ namespace, name }: Pick<Metadata, 'namespace' | 'name'>): number {
  return BUS_PORTS.first + (parseInt(hashOf([namespace, name]).slice(0, 8), 16) % BUS_PORTS.count);
}

export function shardLabels(cluster: string, shard: number): Record<string, string> {
  return { ...labelsOf(cluster, 'redis', 'cluster'), [SHARD_LABEL]: String(shard) };
}

/** The cluster's sync is sent these pods, but its selectors name another component. */
export function moveLabels(cluster: string): Record<string, string> {
  return { ...clusterLabels(cluster), 'app.kubernetes.io/component': 'move-slots' };
}

/** Each shard has its own, so that a replica cannot copy another shard's server that has got its master's IP. */
export const replicaUser = (shard: number | string): string => `${USERS.replica}-${shard}`;
/** For the Job that moves keys. It has the password of Keelhook's own user, which may touch no key. */
export const MOVER_USER = 'keelhook-mover';
/** Exists once the preStop hook has begun. */
export const STOPPING_USER = 'keelhook-stopping';

export interface Place {
  readonly shard: number;
  readonly ordinal: number;
}

/** Of a pod, by its name. No spec has a number of three digits. */
export function placeIn(pod: string, cluster: string): Place | undefined {
  const rest = pod.startsWith(cluster) ? pod.slice(cluster.length) : '';
  const [, shard, ordinal] = /^-shard-([1-9]?\d)-([1-9]?\d)$/.exec(rest) ?? [];
  return shard === undefined ? undefined : { shard: Number(shard), ordinal: Number(ordinal) };
}

export interface Shape {
  readonly shards: number;
  /** In each shard, its master included. */
  readonly servers: number;
}

export function shapeOf({ redis: { replicas, replicationFactor = 0 } }: Spec): Shape {
  return { shards: Math.floor(replicas / (replicationFactor + 1)), servers: replicationFactor + 1 };
}
