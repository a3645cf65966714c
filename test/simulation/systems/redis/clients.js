// Three clients, which each write once a second and follow it with WAIT: one connects through the Service each time,
// one keeps its connection, and one asks a sentinel.
import { isPodReady } from '#dist/kit/workload/pod-state.js';
import { POD_NAME_LABEL } from '#dist/operators/redis/names.js';
import { isTerminating } from '../../api-server.js';
import { nextWrite } from './ledger.js';
import { CLIENTS, reach, secondsSince, SERVERS } from './network.js';
import { checkMaster } from './promises.js';
import { announcedBy } from './sentinels.js';
import { isPaused, refusalOf, write } from './server.js';

/** By then the status, the agent and the sentinels have all had time to notice. */
const KNOWN_BEHIND_SECONDS = 15;

export const clusterOf = ({ api }) => api.get('RedisCluster', 'demo');

export function servedBy({ api }, service) {
  const name = api.get('Service', service)?.spec.selector[POD_NAME_LABEL];
  const pod = api.get('Pod', name);
  return pod !== undefined && isPodReady(pod) && !isTerminating(pod) ? name : undefined;
}

/** CLIENT KILL TYPE normal, which also closes Keelhook's connections. */
export function dropClients({ state }, server) {
  server.kills = (server.kills ?? 0) + 1;
  if (state.connection?.runId === server.runId) state.connection = undefined;
}

function noteMissed(world, master, bit, members = {}) {
  const { missed, caughtUpAt } = world.state.ledger;
  for (const name in members) {
    const { health, lastTransitionTime } = members[name];
    // A status from before it last caught up says nothing of now.
    if (health || name === master.name || caughtUpAt.get(name) > world.state.observedAt) continue;
    // Nor is it behind if it holds the writes of a later master.
    if (world.state.terms > master.term && (world.state.servers.get(name)?.data.writes ?? 0n) & ~master.data.writes)
      continue;
    const since = Math.max(Date.parse(lastTransitionTime), caughtUpAt.get(name) ?? 0);
    if (secondsSince(world, since) >= KNOWN_BEHIND_SECONDS) missed.set(name, (missed.get(name) ?? 0n) | bit);
  }
}

/** Most sentinels name a later master, whatever the status has yet to say. */
function isDeposed({ state: { servers, sentinels } }, { term }) {
  const namesLater = ({ watch }) => servers.get(watch?.master.name)?.term > term;
  return 2 * [...sentinels.values()].filter(namesLater).length > sentinels.size;
}

function awaitReplicas(world, server, bit) {
  const { state, api } = world;
  const { spec, status } = clusterOf(world) ?? {};
  // While the count changes, "every replica" means the larger number.
  const size = Math.max(spec?.redis.replicas ?? 0, api.get('StatefulSet', SERVERS)?.spec.replicas ?? 0);
  server.waiting = { bit, offset: server.offset, needs: Math.max(size, state.servers.size) - 1 };
  if (status?.redis?.masters?.[0] === server.name && !isDeposed(world, server))
    noteMissed(world, server, bit, status.redis.members);
}

/** Whether the write was acknowledged. */
function writeTo(world, server) {
  const { state } = world;
  if (server === undefined || isPaused(world, server)) return false;
  const refusal = refusalOf(world, server);
  if (refusal !== undefined) {
    if (!world.notes.has(`a write gets ${refusal}`)) world.note(`a write gets ${refusal}`);
    return false;
  }
  checkMaster(world, server);
  const { ledger, force } = state;
  const bit = nextWrite(ledger);
  write(server, bit);
  ledger.acknowledged |= bit;
  ledger.caughtUpAt.set(server.name, world.now);
  if (force?.hasRival && force.pod !== server.name) ledger.waived |= bit;
  awaitReplicas(world, server, bit);
  return true;
}

function askSentinels(world) {
  for (const sentinel of world.state.sentinels.values()) {
    if (sentinel.watch !== undefined && reach(world, CLIENTS, sentinel)) return announcedBy(sentinel.watch);
  }
  return undefined;
}

export function runClients(world) {
  const { state } = world;
  const find = (name) => reach(world, CLIENTS, state.servers.get(name));
  const served = find(servedBy(world, SERVERS));
  if (writeTo(world, served)) state.servedAt = world.now;
  const kept = find(state.connection?.name);
  if (kept === undefined || kept.runId !== state.connection.runId || !kept.isMaster) {
    state.connection = served && { name: served.name, runId: served.runId };
  } else if (kept !== served) writeTo(world, kept);
  const named = find(askSentinels(world));
  if (named !== served && named !== kept) writeTo(world, named);
}
