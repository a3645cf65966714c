import { hold, isTerminating, type KubeObject, type Plan, type StatefulSet } from '../../../kit/index.ts';
import { configuration } from '../children/configuration.ts';
import { internalPasswordsOf, passwordEffects, usersSecret } from '../children/internal-passwords.ts';
import { servicesOf } from '../children/services.ts';
import { budgetOf, sentinelSet, serverSet, withReplicas } from '../children/stateful-sets.ts';
import { actionsOf } from './decide/actions.ts';
import { permissionOf } from './decide/alone.ts';
import { nextSentinelCount } from './decide/sentinels.ts';
import { volumeEffects } from '../shared/volumes.ts';
import { wantedSentinels } from '../defaults.ts';
import type { RedisEffect } from '../effects.ts';
import { describeServer } from './election/situation.ts';
import { discardEvents, eventsOf } from './events.ts';
import { describePoint } from '../history.ts';
import { keptScripts, migrationWait } from '../legacy.ts';
import type { Input } from '../observations.ts';
import type { Status } from '../schema.ts';
import { runningIn } from '../shared/fleet.ts';
import { metricsChildren } from '../shared/metrics.ts';
import { type State, stateOf } from './state.ts';
import { statusOf } from './status.ts';

/** Redis tells Kubernetes nothing of a change of role, so a sync must come by itself and look. */
const RESYNC_SECONDS = { masterMoving: 0.5, unsettled: 2, settled: undefined };

export function plan(input: Input): Plan<Status, RedisEffect> {
  const state = stateOf(input);
  const status = statusOf(state);
  const waiting = migrationWait(input, state.servers, status);
  if (waiting !== undefined) {
    const conditions = status.conditions.map((other) => (other.type === waiting.type ? waiting : other));
    return {
      children: input.children.all().map(hold),
      status: { ...status, conditions },
      effects: [],
      resyncAfter: RESYNC_SECONDS.unsettled,
    };
  }
  const isDeleted = isTerminating(input.parent);
  const actions = isDeleted
    ? []
    : [
        ...passwordEffects(input),
        ...state.enrolments,
        ...state.access.effects,
        ...actionsOf(state),
        ...state.access.tls.effects,
      ];
  return {
    children: childrenOf(state),
    status,
    effects: isDeleted
      ? []
      : [
          ...discardEvents(state, status),
          ...actions,
          ...eventsOf(state, status),
          ...volumeEffects(input, input.observed?.volumes),
        ],
    resyncAfter: RESYNC_SECONDS[pace(state, status, actions.length > 0)],
    decision: decisionOf(state, actions.length > 0),
  };
}

/** The servers are listed only when something is amiss, as there can be a hundred. */
function decisionOf(
  { election, master, recordedName, servers, situation: { checkpoint } }: State,
  isActing: boolean,
): string {
  const ruling = `${election.rule}: ${[election.outcome, master?.name].join(' ').trim()}: ${election.why}`;
  if (election.outcome === 'confirmed' && master?.name === recordedName && !isActing) return ruling;
  const recorded =
    checkpoint && `checkpoint ${describePoint(checkpoint)} with replicas [${checkpoint.replicas.join(', ')}]`;
  return [ruling, ...(recorded ? [recorded] : []), ...servers.members.map(describeServer)].join('; ');
}

function childrenOf(state: State): KubeObject[] {
  const { input, blueprint, servers, step, master, recordedName, access } = state;
  const sentinels = sentinelsOf(state);
  const sets = [serverSet(blueprint, step.size, servers.set), ...(sentinels ? [sentinels] : [])];
  const services = servicesOf(input.parent, master?.name ?? recordedName, sentinels !== undefined, access.tls);
  const budgets = [
    ...budgetOf(blueprint.name, 'redis', step.size),
    ...budgetOf(blueprint.name, 'sentinel', sentinels?.spec?.replicas ?? 0),
  ];
  const unhashed = { ...keptScripts(input, { redis: servers, sentinel: state.sentinels }), ...permissionOf(state) };
  const users = usersSecret(input.parent, internalPasswordsOf(input));
  return [
    ...configuration({ ...blueprint, files: access.files }, unhashed),
    users,
    ...access.secrets,
    ...metricsChildren(input, state.fleet),
    ...services,
    ...sets,
    ...budgets,
  ];
}

/** Sentinels are what fails over meanwhile, so they change only once the servers have finished changing. */
function sentinelsOf({ blueprint, sentinels, servers, outdated, step }: State): StatefulSet | undefined {
  const wanted = wantedSentinels(blueprint.spec);
  const { replicas } = blueprint.spec.redis;
  const isBusy = wanted === 0 ? step.size > 0 && servers.size > replicas : outdated?.length !== 0;
  if (sentinels.set !== undefined && isBusy) return withReplicas(hold(sentinels.set), sentinels.size);
  return wanted === 0 ? undefined : sentinelSet(blueprint, nextSentinelCount(sentinels, wanted));
}

function pace(
  { election, master, fleet }: State,
  { conditions }: Status,
  isActing: boolean,
): keyof typeof RESYNC_SECONDS {
  if (election.outcome === 'failover' || election.outcome === 'promote' || master?.isLeaving === true)
    return 'masterMoving';
  // There is no server to look at, and a pod that starts brings a sync by itself.
  if (runningIn(fleet).length === 0 && !isActing) return 'settled';
  const isQuiet = conditions.every(({ type, status, reason }) =>
    type === 'Ready' ? reason !== 'WritesFailing' : status === 'False',
  );
  return isQuiet && !isActing ? 'settled' : 'unsettled';
}
