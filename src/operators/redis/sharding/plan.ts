import {
  deleteObject,
  emitEvent,
  isTerminating,
  type KubeObject,
  listBriefly,
  type Plan,
  pods,
} from '../../../kit/index.ts';
import { configuration } from '../children/configuration.ts';
import { internalPasswordsOf, passwordEffects, usersSecret } from '../children/internal-passwords.ts';
import { servicesOf } from '../children/services.ts';
import { volumeEffects } from '../shared/volumes.ts';
import { announced, type AnyEffect, type RedisEffect } from '../effects.ts';
import { MODE_LABEL } from '../names.ts';
import type { Input } from '../observations.ts';
import type { Status } from '../schema.ts';
import { ALONE_KEY } from '../scripts/library.ts';
import { metricsChildren } from '../shared/metrics.ts';
import { shardBudget, shardSet } from './children.ts';
import { onNodes } from './effects.ts';
import { eventsOf } from './events.ts';
import { forgettings, meetings } from './membership.ts';
import { hasClaimedItsKeys, type Server } from './nodes.ts';
import { roleEffects } from './roles.ts';
import { type State, stateOf } from './state.ts';
import { statusOf } from './status.ts';

/** Redis tells Kubernetes nothing of a meeting, a failover or a move, so a sync must come by itself and look. */
const RESYNC_SECONDS = { acting: 0.3, changing: 1, troubled: 2, settled: undefined };

export function planShards(input: Input): Plan<Status, RedisEffect> {
  const state = stateOf(input);
  const status = statusOf(state);
  const isDeleted = isTerminating(input.parent);
  const actions = isDeleted ? [] : actionsOf(state);
  const notes = isDeleted ? [] : [...eventsOf(state, status), ...volumeEffects(input, input.observed?.volumes)];
  return {
    children: childrenOf(state),
    status,
    effects: [...actions, ...notes],
    resyncAfter: RESYNC_SECONDS[pace(state, status, actions)],
    decision: decisionOf(state),
  };
}

function actionsOf(state: State): AnyEffect[] {
  const { input, access, moving, step } = state;
  const { replace, switchover } = step;
  const announce = { failed: emitEvent('Warning', 'SwitchoverFailed', 'It is tried again') };
  return [
    ...passwordEffects(input),
    ...access.effects,
    ...repairsOf(state),
    ...moving.effects,
    ...(switchover ? [onNodes({ type: 'switchOver' }, [switchover.from, switchover.to], announce)] : []),
    ...(replace?.pod
      ? [announced(deleteObject(pods, replace.pod), 'Delete', `${flawOf(replace, state)} Pod ${replace.name}`)]
      : []),
    ...access.tls.effects,
  ];
}

function flawOf(server: Server, { hung }: State): string {
  if (hung.includes(server)) return 'hung';
  return server.info?.hasTwoRoles === true ? 'half-promoted' : 'outdated';
}

function repairsOf({ topology, active, rulings, masters }: State): AnyEffect[] {
  const roles = [...rulings].flatMap(([shard, ruling]) =>
    active.includes(shard) ? roleEffects(shard, ruling, topology) : [],
  );
  const joining = active.map((shard) => {
    const ruling = rulings.get(shard);
    const first = ruling === undefined || ruling.outcome === 'wait' ? [] : [ruling.master];
    // Its claim could reach the replica that is about to be promoted, which on Valkey would delete those keys.
    const others = shard.nodes.filter((node) => ruling?.outcome === 'serving' || !hasClaimedItsKeys(node));
    return [...new Set([...first, ...others])].filter((node) => !topology.outsiders.has(node));
  });
  // A new cluster's masters take their slots and epochs first, so that the first message already carries them.
  const hasSlots = active.some(({ slots }) => slots.length > 0);
  return [...roles, ...(hasSlots ? meetings(joining) : []), ...forgettings(topology, (shard) => masters.has(shard))];
}

function childrenOf({ input, access, topology, active, sizes, fleet, moving }: State): KubeObject[] {
  const { parent } = input;
  const { blueprint } = access;
  const kept = [...sizes].filter(([shard]) => active.includes(shard));
  const isAlone = topology.shape.servers === 1 && kept.every(([, size]) => size <= 1);
  const shared = [
    ...configuration({ ...blueprint, files: access.files }, isAlone ? { [ALONE_KEY]: 'any' } : {}),
    ...access.secrets,
    ...metricsChildren(input, fleet),
  ];
  return [
    ...shared.map(inClusterMode),
    usersSecret(parent, internalPasswordsOf(input)),
    ...servicesOf(parent, undefined, false, access.tls),
    ...kept.flatMap(([{ index, set }, size]) => [
      shardSet(blueprint, index, size, set),
      ...shardBudget(blueprint.name, index, size),
    ]),
    ...(moving.job ? [moving.job] : []),
  ];
}

function inClusterMode(child: KubeObject): KubeObject {
  const { metadata } = child;
  return metadata.labels?.[MODE_LABEL] === undefined
    ? child
    : { ...child, metadata: { ...metadata, labels: { ...metadata.labels, [MODE_LABEL]: 'cluster' } } };
}

function pace(
  { moving, fleet }: State,
  { conditions }: Status,
  actions: readonly AnyEffect[],
): keyof typeof RESYNC_SECONDS {
  const reasons = conditions.map(({ reason }) => reason);
  if (actions.length > 0 || (moving.status !== undefined && moving.job === undefined && moving.trouble === undefined))
    return 'acting';
  if (
    ['UpToDate', 'AllAvailable'].every((reason) => reasons.includes(reason)) &&
    ['Available', 'Stopped'].includes(reasons[0] ?? '')
  )
    return 'settled';
  return fleet.servers.every(({ pod }) => pod?.status?.podIP !== undefined) ? 'changing' : 'troubled';
}

/** Only the shards where something is amiss, as there can be a hundred. */
function decisionOf({ rulings, active, fleet }: State): string {
  const amiss = [...rulings].flatMap(([shard, ruling]) => {
    if (ruling.outcome === 'serving' || !active.includes(shard)) return [];
    const positions = shard.nodes.map(
      ({ name, info: { role, position, keys } }) =>
        `${name} ${role} at ${position?.ids[0] ?? 'none'}:${position?.offset ?? 0} with ${keys} keys`,
    );
    return `${shard.name}: ${ruling.outcome === 'wait' ? ruling.reason : `elect ${ruling.master.name}`} (${positions.join(', ')})`;
  });
  const silent = fleet.servers.flatMap(({ name, failure }) => (failure === undefined ? [] : `${name}: ${failure}`));
  return amiss.length + silent.length === 0 ? `${active.length} shards serve` : listBriefly([...amiss, ...silent], 10);
}
