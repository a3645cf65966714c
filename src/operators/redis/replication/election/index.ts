// Who is the master. The first rule that has an answer decides; docs/kinds/redis-failover.md has them as a table.
import { namedBy } from '../decide/sentinel-view.ts';
import { isMaster } from '../../members.ts';
import { coldStart } from './cold-start.ts';
import { runningMaster } from './running-master.ts';
import type { Ruling, Situation } from './situation.ts';
import { replicaTakesOver } from './takeover.ts';

export type Election = Ruling & { readonly rule: string };

const RULES: Readonly<Record<string, (situation: Situation) => Ruling | undefined>> = {
  'failover-under-way': failoverUnderWay,
  'running-master': runningMaster,
  'replica-takes-over': replicaTakesOver,
};

export function elect(situation: Situation): Election {
  for (const [rule, decide] of Object.entries(RULES)) {
    const ruling = decide(situation);
    if (ruling !== undefined) return { ...ruling, rule };
  }
  return { ...coldStart(situation), rule: 'cold-start' };
}

function failoverUnderWay(situation: Situation): Ruling | undefined {
  const leaving = situation.servers.find(({ info }) => info?.isFailingOver);
  if (leaving !== undefined) return { outcome: 'failover', why: `${leaving.name} is switching over` };
  const leader = situation.sentinels.find(({ info }) => info?.monitoring?.isFailingOver);
  if (leader === undefined) return undefined;
  // Sentinel takes seconds more over the other replicas, and clients need not wait for that.
  const ruling = runningMaster(situation);
  const master = ruling?.outcome === 'confirmed' ? ruling.master : undefined;
  const hasMoved = master !== undefined && isMaster(master) && master.address !== namedBy(leader);
  return { outcome: 'failover', master: hasMoved ? master : undefined, why: `${leader.name} is failing over` };
}
