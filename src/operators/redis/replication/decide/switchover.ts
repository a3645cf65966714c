import { emitEvent } from '../../../../kit/index.ts';
import { type RedisEffect, sentinelRef, serverRef } from '../../effects.ts';
import { type Answering, isHealthy, isPromotable, type Sentinel, type Server } from '../../members.ts';
import { capableSentinels, choiceOf } from './sentinel-view.ts';

export interface Switchover {
  /** `undefined` while no sentinel would choose one of the successors. */
  readonly effect?: RedisEffect;
  /** The server to make attractive to Sentinel until then. */
  readonly preferred?: Server;
}

/** Through Sentinel where it can act, so that its clients are told. Otherwise the master does it alone. */
export function planSwitchover(
  master: Answering<Server>,
  successors: readonly Answering<Server>[],
  { servers, sentinels }: { readonly servers: readonly Server[]; readonly sentinels: readonly Sentinel[] },
): Switchover {
  const [first] = successors;
  if (first === undefined) return {};
  const switchover = (to: Answering<Server>, via?: Sentinel): RedisEffect => ({
    type: 'handover',
    server: serverRef(master),
    to: serverRef(to),
    others: servers
      .filter(isPromotable)
      .filter((server) => server !== to && isHealthy(server, master))
      .map(serverRef),
    via: via && sentinelRef(via),
    announce: { done: emitEvent('Normal', 'Switchover', `${master.name} handed over to ${to.name}`) },
  });
  const capable = capableSentinels(sentinels, master, successors);
  if (capable.length === 0) return { effect: switchover(first) };
  if (master.isLeaving) {
    // There is no time to wait for Sentinel to see a priority, and any successor will do.
    const via = capable.find((sentinel) => choiceOf(sentinel, successors) !== undefined) ?? capable[0];
    return { effect: switchover((via && choiceOf(via, successors)) ?? first, via) };
  }
  // Only a priority makes Sentinel's choice certain: offsets change whenever it looks again.
  const via = capable.find((sentinel) => choiceOf(sentinel, successors) === first && isSoleFavourite(sentinel, first));
  return { effect: via && switchover(first, via), preferred: first };
}

function isSoleFavourite({ info }: Sentinel, favourite: Server): boolean {
  const eligible = (info?.monitoring?.replicas ?? []).filter(({ isUp, priority }) => isUp && priority > 0);
  const own = eligible.find(({ address }) => address === favourite.address);
  return eligible.every((other) => other === own || other.priority > (own?.priority ?? Infinity));
}
