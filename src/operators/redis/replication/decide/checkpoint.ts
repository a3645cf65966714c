// The record of who was replicating, and of how far the data had got then.
import { sameJson } from '../../../../kit/index.ts';
import type { Checkpoint, Situation } from '../election/situation.ts';
import { describeAncestor, pointIn } from '../../history.ts';
import { type Answering, answers, isPromotable, type Server } from '../../members.ts';
import type { Checkpoint as StoredCheckpoint } from '../../schema.ts';
import { hasKnownHistory } from './conflicts.ts';
import { latestEpoch, majorityHears } from './sentinel-view.ts';

/** The volumes keep the whole line. The status needs only what a replica may have missed. */
const MAX_ANCESTORS = 8;

export function readCheckpoint(stored: StoredCheckpoint | undefined): Checkpoint | undefined {
  const ancestors = (stored?.ancestors ?? []).flatMap((entry) => pointIn(entry) ?? []);
  return stored && { replicas: [], sentinelEpoch: 0, ...stored, offset: Number(stored.offset) || 0, ancestors };
}

/** The offset is text, as it can pass 32 bits. */
export function storeCheckpoint(checkpoint: Checkpoint | undefined): StoredCheckpoint | undefined {
  if (checkpoint === undefined) return undefined;
  const { offset, replicas, ancestors } = checkpoint;
  return { ...checkpoint, offset: String(offset), replicas: [...replicas], ancestors: ancestors.map(describeAncestor) };
}

/** No sentinel is about to replace this master, or none has a replica to replace it with. */
export function isUncontested(master: Answering<Server>, { servers, sentinels }: Situation): boolean {
  const cannotBePromoted = (server: Server): boolean =>
    server === master ||
    server.pod === undefined ||
    (answers(server) && server.info.role === 'slave' && !isPromotable(server));
  return (
    sentinels.length === 0 || majorityHears(sentinels, master, master.info.runId) || servers.every(cannotBePromoted)
  );
}

/** `size` is how many servers the reply asks for. */
export function nextCheckpoint(
  master: Answering<Server> | undefined,
  size: number,
  situation: Situation,
): Checkpoint | undefined {
  const { servers, sentinels, checkpoint: stored } = situation;
  const running = Math.max(size, ...servers.map(({ ordinal }) => ordinal + 1));
  const atMost = Math.max(stored?.servers ?? 0, running);
  if (master === undefined || (master.info.role === 'master' && !hasKnownHistory(master))) {
    return stored && { ...stored, servers: atMost };
  }
  const next = {
    id: master.info.history.id,
    offset: master.info.history.offset,
    ancestors: master.info.history.ancestors.slice(0, MAX_ANCESTORS),
    // A master that is stopping can still switch over to a server that we then never see.
    servers: size === 0 ? atMost : running,
    replicas: replicasOf(master, situation),
    sentinelEpoch: Math.max(latestEpoch(sentinels), sentinels.every(answers) ? 0 : (stored?.sentinelEpoch ?? 0)),
  };
  const isSame =
    stored !== undefined && sameJson(storeCheckpoint({ ...next, offset: stored.offset }), storeCheckpoint(stored));
  return isSame && master.info.role === 'master' ? stored : next;
}

function replicasOf(master: Answering<Server>, situation: Situation): readonly string[] {
  const { servers, checkpoint } = situation;
  const { role, history, replicating, refusal } = master.info;
  // It is about to be promoted, and then takes writes without waiting for a replica.
  if (role !== 'master') return [];
  // Replicas do not fall behind a master that takes no writes, and one of them may be about to replace it.
  if (refusal === 'NOREPLICAS' && history.id === checkpoint?.id && !isUncontested(master, situation))
    return checkpoint.replicas;
  return servers.filter(({ address }) => replicating.includes(address)).map(({ name }) => name);
}
