import {
  type Condition,
  condition,
  describeFailedPods,
  describeStuckPods,
  listBriefly,
  quote,
  secondsSince,
} from '../../../kit/index.ts';
import type { Member } from '../members.ts';
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import type { Status } from '../schema.ts';
import { REFUSALS } from '../shared/reasons.ts';
import { agreesOn } from './membership.ts';
import { isGoing, isOpenMaster, type Node } from './nodes.ts';
import { fitsIn } from './outsiders.ts';
import { countOf, SLOT_COUNT, slotsIn, union, without } from './slots.ts';
import { moveOverrides } from './durability.ts';
import type { State } from './state.ts';

/** The status but for its conditions. */
type Facts = Omit<Status, 'conditions'>;

const SECONDS_TO_CREATE_A_POD = 30;
const HOW_TO_DECIDE = `To decide, set the annotation ${FORCE_MASTER_ANNOTATION} to the pod whose data is to stay; the others of its shard are then overwritten`;

/** There can be a hundred. */
const some = (members: readonly Member[]): string => listBriefly(members.map(({ name }) => name)).replaceAll(';', ',');

export function conditionsOf(state: State, facts: Facts): Condition[] {
  return [readiness(state, facts), progress(state, facts), degradation(state)];
}

export function servedSlots({ topology: { claims, shards }, masters, moving }: State): number {
  const isServing = (node: Node | undefined): boolean =>
    node !== undefined && isOpenMaster(node) && node.info.isClusterOk;
  const served = union(...claims.filter(({ node }) => isServing(node)).map(({ slots }) => slots));
  // A slot seems to have no owner if its target was asked just before it moved, and its source just after.
  const target = shards.find(({ index }) => index === moving.status?.to);
  const inFlight = target && isServing(masters.get(target)) ? slotsIn(moving.status?.slots) : [];
  return countOf(union(served, without(inFlight, union(...claims.map(({ slots }) => slots)))));
}

const notReady = (reason: string, message: string): Condition => condition('Ready', false, reason, message);

function readiness(state: State, facts: Facts): Condition {
  const { topology, access, sizes } = state;
  if (topology.shape.shards === 0 && [...sizes.values()].every((size) => size === 0))
    return notReady('Stopped', 'spec.redis.replicas is 0; the PVCs keep the data');
  const { password } = access.blueprint;
  if (password !== undefined && password.value === undefined)
    return notReady('SecretMissing', `Not found: key ${password.ref.key} of Secret ${password.ref.name}`);
  const { servedSlots: served = 0 } = facts;
  if (served < SLOT_COUNT) return unserved(state, facts, `${served} of the ${SLOT_COUNT} slots are served`);
  const owners = topology.claims.flatMap(({ node }) => node ?? []);
  const stopping = owners.filter(isGoing);
  // Its preStop hook pauses writes, which no answer of the server shows.
  if (stopping.length > 0) return notReady('MasterStopping', `The pod of a master is stopping: ${some(stopping)}`);
  const isRouted = owners.every(
    ({ info }) => countOf([...info.table.values()].flatMap(({ slots }) => slots)) === SLOT_COUNT,
  );
  const isMet = owners.every((owner) => owners.every((other) => agreesOn(owner, other) || state.isMoving));
  if (!isRouted || !isMet) return notReady('Joining', 'Waiting for the masters to agree on the slots');
  if (!owners.some(({ isReady }) => isReady)) return notReady('MasterNotReady', 'No pod of a master is ready yet');
  const [refusing] = owners.flatMap(({ name, info: { refusal } }) =>
    refusal ? `${name} answers writes with ${refusal}: ${REFUSALS[refusal]}` : [],
  );
  if (refusing !== undefined) return notReady('WritesFailing', refusing);
  return condition('Ready', true, 'Available', `${owners.length} masters serve all ${SLOT_COUNT} slots`);
}

function unserved({ topology, rulings, fleet, input, strangers }: State, { redis }: Facts, count: string): Condition {
  if (strangers.some(({ slots }) => slots.length > 0))
    return notReady('ForeignNode', `${count}; a node that is not ours has others`);
  const uncreated = fleet.servers.filter(
    ({ name, pod }) =>
      pod === undefined &&
      (secondsSince(redis.members?.[name]?.lastTransitionTime, input.now) ?? 0) >= SECONDS_TO_CREATE_A_POD,
  );
  if (uncreated.length > 0)
    return notReady('PodsNotCreated', `There is no pod for ${some(uncreated)}; the StatefulSets' events say why`);
  const isNew = topology.shards.every(({ slots }) => slots.length === 0);
  for (const [shard, ruling] of rulings) {
    const { slots, isWanted, nodes } = shard;
    if (isNew ? !isWanted : slots.length === 0) continue;
    if (ruling.outcome === 'elect' && topology.outsiders.has(ruling.master) && !fitsIn(ruling.master, shard, topology))
      return notReady(
        'AmbiguousHistory',
        `${count}. ${ruling.master.name} has keys of slots that are another shard's. To give up its data, delete its PVC and its pod`,
      );
    if (ruling.outcome !== 'wait') continue;
    const hasChoice = !isNew && nodes.length > 0 && ruling.reason !== 'FailingOver';
    return notReady(ruling.reason, [count, ruling.why, ...(hasChoice ? [HOW_TO_DECIDE] : [])].join('. '));
  }
  return notReady('Joining', `${count}. Waiting for the masters to take their slots, and to reach each other`);
}

function awaitedByMove({ moving: { full } }: State): string {
  return full ? `there is room on the volume of ${some(full)}` : 'every server is replicating';
}

function progress(state: State, { slotsToMove = 0 }: Facts): Condition {
  const { outdated, moving, step, access, switchover } = state;
  const progressing = (reason: string, message: string): Condition => condition('Progressing', true, reason, message);
  if (step.unsaved !== undefined)
    return progressing(
      'UnsavedData',
      `${step.unsaved.name} is not stopped, because it cannot save its data; make room on its volume`,
    );
  if (moving.status !== undefined) {
    const { from, to, slots } = moving.status;
    const now = `now ${countOf(slotsIn(slots))} from shard ${from} to shard ${to}`;
    return progressing(
      'Resharding',
      `${slotsToMove} slots have yet to move, ${now}${moving.trouble ? `; ${moving.trouble}` : ''}`,
    );
  }
  if (outdated === undefined) return progressing('Applying', 'Waiting for the StatefulSets to observe the new spec');
  if (outdated.length > 0) return progressing('Upgrading', `Outdated: ${some(outdated)}`);
  if (moving.noRoom !== undefined) return progressing('DataDoesNotFit', moving.noRoom);
  if (slotsToMove > 0)
    return progressing('Resharding', `${slotsToMove} slots have yet to move, once ${awaitedByMove(state)}`);
  const scaling = describeScaling(state);
  if (scaling !== undefined) return progressing('Scaling', scaling);
  if (switchover?.phase === 'Pending') return progressing('SwitchingOver', switchover.message ?? '');
  if (access.pending !== undefined) return progressing('Configuring', access.pending);
  if (moveOverrides(state.topology).size > 0) return progressing('Configuring', 'Restoring appendfsync after a move');
  return condition('Progressing', false, 'UpToDate', 'The pods are those of the spec, and the slots are balanced');
}

function describeScaling({ topology: { shards, shape }, fleet, input }: State): string | undefined {
  const { replicas } = input.parent.spec.redis;
  const leaving = shards.filter(({ isWanted }) => !isWanted && replicas > 0);
  const isShaped = shards.every(({ isWanted, members }) => members.length === (isWanted ? shape.servers : 0));
  if (isShaped && leaving.length === 0) return undefined;
  const holding = leaving.flatMap(({ nodes }) => nodes.filter(({ info }) => info.keys > 0));
  const obstacle = holding.length > 0 ? `; there are still keys on ${some(holding)}` : '';
  return `From ${fleet.servers.length} servers to ${replicas}${obstacle}`;
}

function degradation({ topology, strangers, access, unsettled }: State): Condition {
  const degraded = (reason: string, message: string): Condition => condition('Degraded', true, reason, message);
  if (strangers.length > 0) {
    const names = listBriefly(strangers, 3, ({ hostname, id }) => quote(hostname || id));
    return degraded(
      'ForeignNode',
      `No slot is moved while the cluster has a node that is not ours: ${names}. Remove it with CLUSTER FORGET`,
    );
  }
  const nodes = topology.shards.flatMap((shard) => shard.nodes);
  const full = nodes.filter(({ info }) => info.isVolumeFull);
  if (full.length > 0) return degraded('VolumeFull', `No room for a new dump on the volume of ${some(full)}`);
  const unsaved = nodes.filter(({ info }) => info.isSaveFailing);
  if (unsaved.length > 0) return degraded('SavesFailing', `The last save failed on ${some(unsaved)}`);
  if (access.obstacle !== undefined) return degraded(access.obstacle.reason, access.obstacle.message);
  if (unsettled.length === 0)
    return condition(
      'Degraded',
      false,
      'AllAvailable',
      'Every server is a master or replicating, and knows every other',
    );
  const pods = unsettled.flatMap(({ pod }) => pod ?? []);
  const failure = describeFailedPods(pods);
  if (failure !== undefined) return degraded('PodFailed', failure);
  const sentences = [
    `Not replicating, not ready, or not yet known to all: ${some(unsettled)}`,
    describeStuckPods(pods),
  ];
  return degraded('MembersUnavailable', sentences.filter(Boolean).join('; '));
}
