// A move's source deletes each key that the target has acknowledged. With `everysec` and a slow disk, Redis acknowledges
// writes that it has not logged. So a target that has no replica syncs every write, until the move is over.
import { hasDirectives, type Overrides } from '../shared/directives.ts';
import { isReplicating, type Node } from './nodes.ts';
import type { Topology } from './topology.ts';

const SYNC_EVERY_WRITE = new Map([['appendfsync', 'always']]);

const hasReplica = (master: Node, { nodes }: Topology): boolean => nodes.some((node) => isReplicating(node, master));

export function moveOverrides(topology: Topology): Overrides {
  const { nodes = [] } = topology.shards.find(({ index }) => index === topology.cluster.status?.move?.to) ?? {};
  const lone = nodes.filter((node) => node.info.role === 'master' && !hasReplica(node, topology));
  return new Map(lone.map(({ name }) => [name, SYNC_EVERY_WRITE]));
}

export function keepsKeysInCrash(target: Node, topology: Topology): boolean {
  return hasReplica(target, topology) || hasDirectives(target.info.acl, SYNC_EVERY_WRITE);
}
