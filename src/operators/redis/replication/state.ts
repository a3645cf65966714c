import { findCondition, hasPendingChange, ordinalIn, secondsSince, type StatefulSet } from '../../../kit/index.ts';
import { internalPasswordsOf } from '../children/internal-passwords.ts';
import type { Blueprint } from '../children/pod.ts';
import { serverSet } from '../children/stateful-sets.ts';
import type { UserConfig } from '../config/user-config.ts';
import { readCheckpoint } from './decide/checkpoint.ts';
import { type Losses, lossesOf } from './decide/conflicts.ts';
import { type Requested, withRequestedSwitchover } from './decide/requested.ts';
import { nextStep } from './decide/rollout.ts';
import { mayNameAnother, promotedSince } from './decide/sentinel-view.ts';
import { serversForAllVolumes } from '../shared/volumes.ts';
import type { RedisEffect } from '../effects.ts';
import { type Forced, withForce, withoutOverruled } from './election/forced.ts';
import { elect, type Election } from './election/index.ts';
import { type Sightings, type Situation, waitFor } from './election/situation.ts';
import { enrolEffects } from '../legacy.ts';
import { type Answering, type Group, groupOf, outdatedMembers, type Sentinel, type Server } from '../members.ts';
import { FORCE_MASTER_ANNOTATION, setName } from '../names.ts';
import { type Input, type SentinelInfo, type ServerInfo, withSharedAncestors } from '../observations.ts';
import { MAX_PODS } from '../schema.ts';
import { type Access, accessOf } from '../shared/access.ts';
import type { Fleet } from '../shared/fleet.ts';

/** All that one sync knows and has decided, from which children, effects and status each follow. */
export interface State extends Forced, Requested {
  readonly input: Input;
  readonly blueprint: Blueprint;
  readonly user: UserConfig;
  readonly fleet: Fleet;
  readonly access: Access;
  readonly servers: Group<ServerInfo>;
  readonly sentinels: Group<SentinelInfo>;
  readonly situation: Situation;
  /** The master that this sync confirms or promotes. */
  readonly master: Answering<Server> | undefined;
  /** The master in the stored status. */
  readonly recordedName: string | undefined;
  readonly losses: Losses;
  readonly enrolments: readonly RedisEffect[];
  /** `undefined` until the StatefulSet has taken in its latest template. */
  readonly outdated: readonly Server[] | undefined;
}

/** As long as a pod's name can be. */
const MAX_FORCED_NAME = 63;

export function stateOf(input: Input): State {
  const { parent, observed } = input;
  const servers = serversOf(input);
  const sentinels = groupOf(input, 'sentinel', observed?.sentinels);
  const fleet = {
    ...{ servers: servers.members, serverSets: servers.set ? [servers.set] : [] },
    ...{ sentinels: sentinels.members, sentinelSets: sentinels.set ? [sentinels.set] : [] },
  };
  const access = accessOf(input, fleet);
  const { blueprint, user } = access;
  const enrolments = internalPasswordsOf(input) ? enrolEffects({ redis: servers, sentinel: sentinels }) : [];

  const { recordedName, recordedOrdinal } = recordedMaster(input);
  const situation = situationOf(input, servers.members, sentinels.members, recordedName);
  const forced = decide(input, situation, recordedOrdinal);
  const { election } = forced;
  const master = masterOf(election);
  const losses = lossesGiven(election, situation, input, forced.forcedMaster?.overruled);

  const outdated = isTemplatePending(blueprint, servers.set) ? undefined : outdatedMembers(servers);
  const isAgreed = election.outcome === 'confirmed' && !mayNameAnother(sentinels.members, election.master);
  const rollout = {
    group: servers,
    wanted: parent.spec.redis.replicas,
    master: isAgreed && enrolments.length === 0 ? master : undefined,
    minSize: minSizeFor(election, master?.ordinal ?? recordedOrdinal),
    outdated,
  };
  return {
    ...forced,
    input,
    blueprint,
    user,
    fleet,
    access,
    servers,
    sentinels,
    situation,
    master,
    recordedName,
    losses,
    enrolments,
    outdated,
    ...withRequestedSwitchover(input, rollout, nextStep(rollout)),
  };
}

function serversOf(input: Input): State['servers'] {
  const { parent, observed } = input;
  const checkpoint = readCheckpoint(parent.status?.redis?.checkpoint);
  return groupOf(input, 'redis', observed && withSharedAncestors(observed.servers, checkpoint));
}

function masterOf(election: Election): Answering<Server> | undefined {
  return 'master' in election ? election.master : undefined;
}

function minSizeFor(election: Election, masterOrdinal = -1): number {
  return Math.max(masterOrdinal + 1, election.outcome === 'wait' ? (election.needs ?? 0) : 0);
}

function situationOf(
  input: Input,
  servers: readonly Server[],
  sentinels: readonly Sentinel[],
  recordedName?: string,
): Situation {
  const checkpoint = readCheckpoint(input.parent.status?.redis?.checkpoint);
  const recorded = servers.find((server) => server.name === recordedName);
  return {
    servers,
    sentinels,
    recorded,
    appointed: promotedSince(checkpoint?.sentinelEpoch ?? 0, sentinels, servers),
    checkpoint,
    size: servers.length,
    volumes: serversForAllVolumes(input, recordedName !== undefined),
    sightingsOf: (server) => sightingsOf(server, input),
  };
}

function decide(input: Input, situation: Situation, recordedOrdinal: number | undefined): Forced {
  const { metadata, spec, status } = input.parent;
  const stored = status?.redis?.forcedMaster;
  // With its pod not even asked for, nothing can be said of the last master's data.
  const isBeyondSet = recordedOrdinal !== undefined && situation.recorded === undefined && situation.servers.length > 0;
  const natural = isBeyondSet
    ? { ...waitFor([], recordedOrdinal + 1), rule: 'cold-start' }
    : elect(withoutOverruled(situation, stored?.overruled ?? []));
  const hasConflicts = lossesGiven(natural, situation, input, stored?.overruled).conflicts.length > 0;
  const pod = metadata.annotations?.[FORCE_MASTER_ANNOTATION]?.trim().slice(0, MAX_FORCED_NAME);
  const force = { pod, ordinal: ordinalOf(pod ?? '', input), stored, isStopped: spec.redis.replicas === 0 };
  return withForce(natural, situation, hasConflicts, force);
}

function lossesGiven(
  election: Election,
  { servers }: Situation,
  input: Input,
  overruled: readonly string[] = [],
): Losses {
  const { conflictingMembers = [], members = {} } = input.parent.status?.redis ?? {};
  return lossesOf(servers, election.outcome === 'confirmed' ? election.master : undefined, {
    conflicts: conflictingMembers.filter(
      (pod) => ordinalOf(pod, input) !== undefined && pod !== masterOf(election)?.name,
    ),
    overruled,
    members: Object.values(members).flatMap(({ name, role }) => (role === undefined ? [] : [name])),
  });
}

/** Users can write the status, so only a name that could be one of our pods counts. */
function ordinalOf(pod: string, { parent }: Input): number | undefined {
  const ordinal = ordinalIn(pod, setName(parent.metadata.name, 'redis')) ?? Infinity;
  return ordinal < MAX_PODS ? ordinal : undefined;
}

function recordedMaster(input: Input): { recordedName?: string; recordedOrdinal?: number } {
  const [recordedName = ''] = input.parent.status?.redis?.masters ?? [];
  const recordedOrdinal = ordinalOf(recordedName, input);
  return recordedOrdinal === undefined ? {} : { recordedName, recordedOrdinal };
}

function isTemplatePending(blueprint: Blueprint, set: StatefulSet | undefined): boolean {
  return set !== undefined && hasPendingChange(serverSet(blueprint, set.spec?.replicas ?? 0, set), set);
}

function sightingsOf({ name, pod, isUp }: Server, { parent, now }: Input): Sightings {
  const { members, failureMembers } = parent.status?.redis ?? {};
  const ready = findCondition(pod?.status?.conditions, 'Ready');
  return {
    runId: members?.[name]?.id,
    unhealthySeconds: secondsSince(failureMembers?.[name]?.createdAt, now) ?? 0,
    notReadySeconds: isUp ? undefined : secondsSince(ready?.lastTransitionTime ?? pod?.metadata.creationTimestamp, now),
  };
}
