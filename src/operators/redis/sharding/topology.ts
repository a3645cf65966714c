// The cluster as its nodes describe it, before anything is decided.
import type { RedisCluster } from '../defaults.ts';
import { answers } from '../members.ts';
import type { Input } from '../observations.ts';
import { type Place, type Shape, shapeOf, shardName } from './names.ts';
import type { Node } from './nodes.ts';
import type { Entry } from './observations.ts';
import { absentFrom, type Claim, claimsOf, outsidersAmong, placeOfHost, unclaimedByShard } from './ownership.ts';
import { groupsOf, NO_GROUP, type Shard } from './shards.ts';
import { union } from './slots.ts';

export interface Topology {
  readonly cluster: RedisCluster;
  readonly shape: Shape;
  /** Those that the spec asks for, that have a StatefulSet, or that have slots. */
  readonly shards: readonly Shard[];
  /** All that answer, but for the outsiders. */
  readonly nodes: readonly Node[];
  /** They must not meet the others, whose slots they also have owners for. */
  readonly outsiders: ReadonlySet<Node>;
  readonly claims: readonly Claim[];
  /** The nodes that some table lists, and that do not answer. */
  readonly absent: readonly (Entry & { readonly place: Place | undefined })[];
}

export function topologyOf(input: Input): Topology {
  const cluster = input.parent;
  const { move } = cluster.status ?? {};
  const target = move?.method === 'Job' && move.attemptTime !== undefined ? [move.to] : [];
  const shape = shapeOf(cluster.spec);
  const groups = groupsOf(input, input.observed?.nodes);
  const all = [...groups.values()].flatMap(({ members }) => members.filter(answers));
  const outsiders = outsidersAmong(all);
  const nodes = all.filter((node) => !outsiders.has(node));
  const absent = absentFrom(nodes);
  const claims = claimsOf(cluster, nodes, absent);
  const wanted = [...Array(shape.shards).keys()];
  const isComplete = wanted.every((index) => {
    const { size, members } = groups.get(index) ?? NO_GROUP;
    return size > 0 && members.every(answers);
  });
  const unclaimed = unclaimedByShard(cluster, nodes, claims, isComplete ? shape.shards : 0);
  const withSlots = [
    ...claims.flatMap(({ place }) => place?.shard ?? []),
    ...[...unclaimed].flatMap(([index, slots]) => (slots.length > 0 ? index : [])),
  ];
  const shards = [...new Set([...wanted, ...groups.keys(), ...withSlots, ...target])]
    .sort((a, b) => a - b)
    .map((index): Shard => {
      const group = groups.get(index) ?? NO_GROUP;
      const own = claims.filter(({ place }) => place?.shard === index);
      const slots = union(...own.map((claim) => claim.slots), unclaimed.get(index) ?? []);
      return {
        ...{ ...group, index, name: shardName(cluster.metadata.name, index), isWanted: index < shape.shards },
        ...{ nodes: group.members.filter(answers), claims: own, slots },
        mayHaveKeys: slots.length > 0 || target.includes(index),
      };
    });
  const placed = [...absent.values()].map((entry) => ({ ...entry, place: placeOfHost(entry.hostname, cluster) }));
  return { cluster, shape, shards, nodes, outsiders, claims, absent: placed };
}

/** Whether the pod that had an absent node's id is seen to have another, and so has lost its node file. */
export function isReplaced({ ordinal }: Place, { members, size }: Shard): boolean {
  if (ordinal < 0) return size > 0 && members.every(answers);
  return members.some((member) => member.ordinal === ordinal && answers(member));
}
