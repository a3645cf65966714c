// No running counter goes in here: the status must be the same for two syncs that see the same state.
import { selectorText, timestamp } from '../../../kit/index.ts';
import { answers } from '../members.ts';
import { labelsOf } from '../names.ts';
import type { Status } from '../schema.ts';
import { conditionsOf, servedSlots } from './conditions.ts';
import { isReplicating } from './nodes.ts';
import type { ShardStatus } from './schema.ts';
import { countOf, countsIn, slotsText, slotsToMove } from './slots.ts';
import type { State } from './state.ts';

type Members = NonNullable<Status['redis']['members']>;

export function statusOf(state: State): Status {
  const { input, topology, fleet, outdated, masters } = state;
  const { metadata, status: stored } = input.parent;
  const [shards, members] = [shardsOf(state), membersOf(state)];
  const names = shards.flatMap(({ master, slotCount }) => (slotCount > 0 && master) || []);
  const failures = Object.values(members)
    .filter(({ health }) => !health)
    .map(({ name, lastTransitionTime }) => [name, { podName: name, createdAt: lastTransitionTime }] as const);
  const facts = {
    redis: {
      phase: outdated === undefined ? (stored?.redis?.phase ?? 'Normal') : outdated.length > 0 ? 'Upgrading' : 'Normal',
      // A backup takes one dump for each, so none may be missing.
      masters:
        names.length > 0 && names.length === shards.filter(({ slotCount }) => slotCount > 0).length ? names : undefined,
      members,
      failureMembers: Object.fromEntries(failures),
      forcedMaster: state.forcedMaster,
      synced: fleet.serverSets.length > 0 && fleet.servers.every(answers),
    },
    sentinel: {},
    ...state.access.status,
    replicas: fleet.servers.filter(({ pod }) => pod !== undefined).length,
    selector: selectorText(labelsOf(metadata.name, 'redis', 'cluster')),
    // Shards are upgraded in order, so the first has the newest version. It stays while they are stopped.
    serverVersion: [...masters].find(([{ index }]) => index === 0)?.[1].info.version ?? stored?.serverVersion,
    switchover: state.switchover,
    shards,
    servedSlots: servedSlots(state),
    slotsToMove: topology.shape.shards === 0 ? 0 : slotsToMove(countsIn(shards), topology.shape.shards),
    move: state.moving.status,
  } satisfies Omit<Status, 'conditions'>;
  return { ...facts, conditions: conditionsOf(state, facts) };
}

/** A Job moves slots all the time, and each change of the status brings another sync. So they count once it has ended. */
function shardsOf({ topology, masters, moving }: State): ShardStatus[] {
  return topology.shards.map((shard) => {
    const { index, slots } = shard;
    const stored = topology.cluster.status?.shards?.find((one) => one.index === index);
    const counted = (moving.job && stored) ?? { slots: slotsText(slots), slotCount: countOf(slots) };
    return { ...counted, index, master: masters.get(shard)?.name ?? stored?.master };
  });
}

function membersOf({ input, topology, masters }: State): Members {
  const stored = input.parent.status?.redis?.members ?? {};
  const entries = topology.shards.flatMap((shard) =>
    shard.members.map((server): [string, Members[string]] => {
      const { name, info } = server;
      const [before, master] = [stored[name], masters.get(shard)];
      const health = master !== undefined && (server === master || isReplicating(server, master));
      const lastTransitionTime = before?.health === health ? before.lastTransitionTime : timestamp(input.now);
      return [
        name,
        { name, id: info?.runId ?? before?.id, role: info?.role ?? before?.role, health, lastTransitionTime },
      ];
    }),
  );
  return Object.fromEntries(entries);
}
