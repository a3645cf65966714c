import { type Condition, condition, describeFailedPods, describeStuckPods, secondsSince } from '../../../kit/index.ts';
import { namedBy } from './decide/sentinel-view.ts';
import { wantedSentinels } from '../defaults.ts';
import { isMaster, isSettled, namesOf, outdatedMembers } from '../members.ts';
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import type { Status } from '../schema.ts';
import { REFUSALS } from '../shared/reasons.ts';
import type { State } from './state.ts';

type Members = NonNullable<Status['redis']['members']>;

const SECONDS_TO_CREATE_A_POD = 30;
const HOW_TO_DECIDE = `To decide, set the annotation ${FORCE_MASTER_ANNOTATION} to the pod whose data is to stay; the others' is then overwritten`;

export function conditionsOf(state: State, members: Members): Condition[] {
  return [readiness(state, members), progress(state), degradation(state)];
}

const notReady = (reason: string, message: string): Condition => condition('Ready', false, reason, message);

function readiness(state: State, members: Members): Condition {
  const { election, blueprint, step } = state;
  if (step.size === 0) return notReady('Stopped', 'spec.redis.replicas is 0; the PVCs keep the data');
  const { password } = blueprint;
  if (password !== undefined && password.value === undefined) {
    return notReady('SecretMissing', `Not found: key ${password.ref.key} of Secret ${password.ref.name}`);
  }
  if (election.outcome === 'failover') return notReady('FailingOver', 'A new master is being chosen');
  if (election.outcome === 'wait') return waiting(election, state, members);
  const { name, isReady, isLeaving, info } = election.master;
  // Its preStop hook pauses writes, which no answer of the server shows.
  if (isLeaving) return notReady('MasterStopping', `${name} is the master, and its pod is stopping`);
  if (election.outcome === 'promote' || !isReady) {
    return notReady('MasterNotReady', `${name} is the master, but its pod is not ready yet`);
  }
  if (info.refusal === undefined) return condition('Ready', true, 'Available', `${name} is the master`);
  return notReady('WritesFailing', `${name} answers writes with ${info.refusal}: ${REFUSALS[info.refusal]}`);
}

function waiting(
  { reason, why }: { reason: string; why: string },
  { servers, input, recordedName }: State,
  members: Members,
): Condition {
  const uncreated = servers.members.filter(
    ({ name, pod }) =>
      pod === undefined && (secondsSince(members[name]?.lastTransitionTime, input.now) ?? 0) >= SECONDS_TO_CREATE_A_POD,
  );
  if (uncreated.length > 0) {
    return notReady('PodsNotCreated', `There is no pod for ${namesOf(uncreated)}; the StatefulSet's events say why`);
  }
  const hasChoice = reason === 'AmbiguousHistory' || recordedName !== undefined;
  return notReady(reason, hasChoice ? `${why}. ${HOW_TO_DECIDE}` : why);
}

function progress({ blueprint: { spec }, servers, sentinels, outdated, step, access, switchover }: State): Condition {
  const progressing = (reason: string, message: string): Condition => condition('Progressing', true, reason, message);
  if (step.unsaved !== undefined) {
    return progressing(
      'UnsavedData',
      `${step.unsaved.name} is not stopped, because it cannot save its data; make room on its volume`,
    );
  }
  if (outdated === undefined) return progressing('Applying', 'Waiting for the StatefulSet to observe the new spec');
  const stale = [...outdated, ...(outdatedMembers(sentinels) ?? [])];
  if (stale.length > 0) return progressing('Upgrading', `Outdated: ${namesOf(stale)}`);
  const counts = [servers, sentinels].map(({ members }) => members.length).join(' servers and ');
  const wanted = [spec.redis.replicas, wantedSentinels(spec)].join(' servers and ');
  if (counts !== wanted) return progressing('Scaling', `From ${counts} sentinels to ${wanted} sentinels`);
  if (switchover?.phase === 'Pending') return progressing('SwitchingOver', switchover.message ?? '');
  if (access.pending !== undefined) return progressing('Configuring', access.pending);
  return condition('Progressing', false, 'UpToDate', 'The pods are those of the spec');
}

function degradation({ servers, sentinels, master, losses, access }: State): Condition {
  const degraded = (reason: string, message: string): Condition => condition('Degraded', true, reason, message);
  const masters = servers.members.filter(isMaster);
  if (masters.length > 1) return degraded('SplitBrain', `${namesOf(masters)} each claim to be the master`);
  const conflicting = servers.members.filter(({ name }) => losses.conflicts.includes(name));
  if (conflicting.length > 0) {
    return degraded(
      'DataConflict',
      `Left parked, to keep data that the master never had: ${namesOf(conflicting)}. ${HOW_TO_DECIDE}`,
    );
  }
  const full = servers.members.filter(({ info }) => info?.report?.isVolumeFull);
  if (full.length > 0) return degraded('VolumeFull', `No room for a new dump on the volume of ${namesOf(full)}`);
  const unsaved = servers.members.filter(({ info }) => info?.isSaveFailing);
  if (unsaved.length > 0) return degraded('SavesFailing', `The last save failed on ${namesOf(unsaved)}`);
  if (access.obstacle !== undefined) return degraded(access.obstacle.reason, access.obstacle.message);
  const lagging = [
    ...servers.members.filter((server) => master === undefined || !isSettled(server, master)),
    ...sentinels.members.filter((sentinel) => !sentinel.isReady || namedBy(sentinel) !== master?.address),
  ];
  if (lagging.length === 0) {
    return condition('Degraded', false, 'AllAvailable', 'Every server is replicating, and every sentinel is ready');
  }
  const pods = lagging.flatMap(({ pod }) => pod ?? []);
  const failure = describeFailedPods(pods);
  if (failure !== undefined) return degraded('PodFailed', failure);
  const sentences = [`Not replicating, or not ready: ${namesOf(lagging)}`, describeStuckPods(pods)];
  return degraded('MembersUnavailable', sentences.filter(Boolean).join('; '));
}
