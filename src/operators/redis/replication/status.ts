// No running counter goes in here: the status must be the same for two syncs that see the same state.
import { selectorText, timestamp } from '../../../kit/index.ts';
import { conditionsOf } from './conditions.ts';
import { nextCheckpoint, storeCheckpoint } from './decide/checkpoint.ts';
import { majorityNames } from './decide/sentinel-view.ts';
import { describePoint, type Tail } from '../history.ts';
import { answers, isHealthy, type Member, outdatedMembers, type Server } from '../members.ts';
import { labelsOf } from '../names.ts';
import type { Status } from '../schema.ts';
import type { State } from './state.ts';

type Members = NonNullable<Status['redis']['members']>;

export function statusOf(state: State): Status {
  const { input, servers, sentinels, master, recordedName, losses, outdated, forcedMaster, step, situation } = state;
  const members = membersOf(state);
  const failures = Object.values(members)
    .filter(({ health }) => !health)
    .map(({ name, lastTransitionTime }) => [name, { podName: name, createdAt: lastTransitionTime }] as const);
  const masterName = master?.name ?? recordedName;
  const stored = input.parent.status;
  return {
    redis: {
      phase: phaseOf(outdated, stored?.redis?.phase),
      statefulset: servers.set?.status,
      masters: masterName === undefined ? undefined : [masterName],
      members,
      failureMembers: Object.fromEntries(failures),
      conflictingMembers: unlessEmpty(losses.conflicts),
      checkpoint: storeCheckpoint(nextCheckpoint(master, step.size, situation)),
      forcedMaster,
      synced: servers.set !== undefined && servers.members.every(answers),
    },
    sentinel: {
      phase: sentinels.set && phaseOf(outdatedMembers(sentinels), stored?.sentinel?.phase),
      statefulset: sentinels.set?.status,
      subscribed: master !== undefined && majorityNames(sentinels.members, master),
      lastResetTime: stored?.sentinel?.lastResetTime,
    },
    ...state.access.status,
    ...overviewOf(state),
    conditions: conditionsOf(state, members),
  };
}

function overviewOf({ input: { parent }, servers, master, switchover }: State): Partial<Status> {
  return {
    replicas: servers.members.filter(({ pod }) => pod !== undefined).length,
    selector: selectorText(labelsOf(parent.metadata.name, 'redis')),
    // It stays while the servers are stopped, as their dumps do.
    serverVersion: master?.info.version ?? parent.status?.serverVersion,
    switchover,
  };
}

function unlessEmpty(names: readonly string[]): string[] | undefined {
  return names.length > 0 ? [...names] : undefined;
}

function phaseOf(outdated: readonly Member[] | undefined, stored: Status['redis']['phase']): Status['redis']['phase'] {
  if (outdated === undefined) return stored ?? 'Normal';
  return outdated.length > 0 ? 'Upgrading' : 'Normal';
}

/** What it is about to lose, or else what its agent saw it lose. */
export function discardedBy({ name, info }: Server, { losses }: State): Tail | undefined {
  return losses.tails.get(name) ?? info?.report?.discarded;
}

function membersOf(state: State): Members {
  const { input, servers, master, recordedName } = state;
  const stored = input.parent.status?.redis?.members ?? {};
  const leader = master ?? servers.members.find(({ name }) => name === recordedName);
  const entries = servers.members.map((server): [string, Members[string]] => {
    const { name, info } = server;
    const [before, health] = [stored[name], isHealthy(server, leader)];
    const lastTransitionTime = before?.health === health ? before.lastTransitionTime : timestamp(input.now);
    const role = info === undefined || info.isLoading ? before?.role : info.role;
    const tail = discardedBy(server, state);
    const discarded = tail === undefined ? before?.discarded : describePoint(tail);
    return [name, { name, id: info?.runId ?? before?.id, role, health, lastTransitionTime, discarded }];
  });
  return Object.fromEntries(entries);
}
