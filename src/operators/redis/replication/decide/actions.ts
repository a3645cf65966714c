import { deleteObject, emitEvent, pods, secondsSince, services } from '../../../../kit/index.ts';
import { announced, type AnyEffect, sentinelRef, serverRef } from '../../effects.ts';
import { isKnownBehind } from '../election/takeover.ts';
import { masterChange } from '../events.ts';
import { type Answering, isMaster, isPromotable, isSettled, type Server } from '../../members.ts';
import { masterServiceName, POD_NAME_LABEL } from '../../names.ts';
import type { State } from '../state.ts';
import { mayPromoteItself, refreshEffects } from './alone.ts';
import { hasKnownHistory } from './conflicts.ts';
import {
  configure,
  followEffects,
  labelEffects,
  masterEffects,
  priorityEffects,
  relinkEffects,
  successorsOf,
} from './replication.ts';
import { mayNameAnother } from './sentinel-view.ts';
import { forgetEffects, isCrowded, isMistaken, monitorEffects } from './sentinels.ts';
import { planSwitchover } from './switchover.ts';

/** What to tell servers, sentinels and pods. At most one of these changes the master or deletes a pod. */
export function actionsOf(state: State): AnyEffect[] {
  const { election } = state;
  switch (election.outcome) {
    case 'wait':
      return [...standDownEffects(state), ...replacement(state)];
    case 'failover': {
      const announce = { failed: emitEvent('Warning', 'Failover', 'Sentinel did not start a failover') };
      const start: AnyEffect[] = election.via
        ? [{ type: 'failover', sentinel: sentinelRef(election.via), announce }]
        : [];
      return [...standDownEffects(state), ...start];
    }
    case 'promote': {
      const { master } = election;
      const announce = { done: masterChange(state.recordedName, master.name, 'Failover') };
      // The sentinels hear of it at once, or they might promote another. The servers wait until its history is known.
      return [{ type: 'promote', server: serverRef(master), announce }, ...registration(state, master)];
    }
    case 'confirmed':
      return election.master.isLeaving
        ? switchoverOnDeletion(state, election.master)
        : withMaster(state, election.master);
  }
}

/** Sentinel does not know of the checkpoint, and we may not have been able to reach these earlier. */
function standDownEffects({ servers, situation }: State): AnyEffect[] {
  return servers.members
    .filter(isPromotable)
    .filter((server) => isKnownBehind(server, situation) && !server.info.isLinkUp)
    .map((server) => configure(server, 'replica-priority', 0));
}

function registration({ input, sentinels, user, enrolments }: State, master: Answering<Server>): AnyEffect[] {
  return enrolments.length > 0 || mayPromoteItself(master, input) ? [] : monitorEffects(sentinels, master, user.tuning);
}

/** Its preStop hook gives us two seconds. Nobody is pointed at it, as whoever we chose might be its successor by then. */
function switchoverOnDeletion({ situation, servers }: State, master: Answering<Server>): AnyEffect[] {
  // A pod without an agent does not wait for us.
  if (master.info.report === undefined || mayNameAnother(situation.sentinels, master)) return [];
  const { effect } = planSwitchover(master, successorsOf(master, servers.members), situation);
  return effect ? [effect] : [];
}

function withMaster(state: State, master: Answering<Server>): AnyEffect[] {
  const { input, servers, step, situation, losses } = state;
  const mayAttach = hasKnownHistory(master) && !mayPromoteItself(master, input);
  const followers = mayAttach ? servers.members.filter(({ name }) => !losses.conflicts.includes(name)) : [];
  // The Service moves only once this sync has answered, and that brings the next. Clients should wait for nothing else.
  if (isServiceElsewhere(state, master)) return followEffects(followers.filter(isMaster), master);
  const { effect: switchover, preferred } = planSwitchover(master, step.successors ?? [], situation);
  const repairs = [
    ...masterEffects(master, situation),
    ...priorityEffects(servers.members, master, preferred),
    ...followEffects(followers, master),
    ...registration(state, master),
  ];
  const relinks = repairs.length > 0 ? [] : relinkEffects(followers, master, state.access.tls.linkPort);
  const next = relinks.length > 0 ? relinks : [...(switchover ? [switchover] : []), ...replacement(state)];
  return [
    ...repairs,
    ...labelEffects(servers.members, master),
    ...refreshEffects(master, input),
    ...next,
    ...(repairs.length + next.length === 0 ? forgetting(state, master) : []),
  ];
}

function isServiceElsewhere({ input: { parent, children } }: State, master: Server): boolean {
  const selected = children.get(services, masterServiceName(parent.metadata.name))?.spec?.selector?.[POD_NAME_LABEL];
  return selected !== undefined && selected !== master.name;
}

function replacement({ step: { replace } }: State): AnyEffect[] {
  if (replace?.pod === undefined) return [];
  return [announced(deleteObject(pods, replace.pod), 'Delete', `outdated Pod ${replace.name}`)];
}

/** Sentinel looks at a server every ten seconds, so until then it may not know of a restart. */
const SENTINEL_VIEW_SECONDS = 15;

/** A mistaken sentinel is reset in the middle of a rollout too, as a switchover may be waiting for it. */
function forgetting(
  { input: { parent, now }, servers, sentinels, step }: State,
  master: Answering<Server>,
): AnyEffect[] {
  if (!servers.members.every((server) => isSettled(server, master))) return [];
  const { redis, sentinel } = parent.status ?? {};
  const longKnown = servers.members.filter(({ name, info }) => {
    const stored = redis?.members?.[name];
    return stored?.id === info?.runId && (secondsSince(stored?.lastTransitionTime, now) ?? 0) >= SENTINEL_VIEW_SECONDS;
  });
  const isAtRest = step.size === servers.size && step.successors === undefined;
  return forgetEffects(
    sentinels,
    master,
    secondsSince(sentinel?.lastResetTime, now) ?? Infinity,
    (view) => isMistaken(view, longKnown) || (isAtRest && isCrowded(view, sentinels.size, master)),
  );
}
