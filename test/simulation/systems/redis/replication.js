// The links between servers. Each end has its own view of a link, and learns that it is gone only if the other end can say so.
import { accepts, dial, isCut, secondsSince } from './network.js';
import { checkOverwrite } from './promises.js';
import {
  appendToLog,
  dropLink,
  follow,
  isLinkUp,
  isLoading,
  isMisconfigured,
  isPaused,
  promote,
  save,
  startBacklog,
} from './server.js';

const TIMEOUT_SECONDS = 60;
const PING_BYTES = 14;
const COPY_MS = 1000;

function canResume({ canResume: hasPosition, id, offset }, source) {
  const isOnLine = id === source.id || (id === source.previousId && offset <= source.fork);
  return hasPosition && isOnLine && offset >= source.backlogFrom && offset <= source.offset;
}

function attach(world, replica, source) {
  const { now, state } = world;
  const session = ++state.ids;
  state.ledger.reported.delete(replica.name);
  Object.assign(replica, { link: { session, heardAt: now }, copyAt: undefined, canResume: true });
  source.replicas.set(replica.name, { session, ackedAt: now, acked: 0 });
}

function resume(world, replica, source) {
  world.note('a partial resynchronisation');
  if (replica.id !== source.id) {
    Object.assign(replica, { previousId: replica.id, fork: replica.offset, id: source.id });
    replica.replicas.clear();
  }
  replica.backlogFrom ??= replica.offset;
  attach(world, replica, source);
}

/** The dump goes to the replica's volume first, so a full one keeps what it has. */
function copy(world, replica, source) {
  startBacklog(world, source);
  replica.copyAt ??= world.now + COPY_MS;
  if (world.now < replica.copyAt || replica.disk.isFull) return;
  world.note('a full resynchronisation');
  world.log(`${replica.name} copies ${source.name} at ${source.id}:${source.offset}`);
  checkOverwrite(world, replica, source);
  const { data, id, offset } = source;
  Object.assign(replica, { data, id, offset, previousId: undefined, fork: undefined, backlogFrom: offset });
  replica.loadedAt = world.now + world.state.loadSeconds * 1000;
  replica.replicas.clear();
  attach(world, replica, source);
  replica.disk.dump = { data, position: { id, offset } };
}

/** The handshake begins with a PING, which MISCONF fails. */
function admits(world, source, { settings, login }) {
  if (isMisconfigured(source) || isLoading(world, source)) return false;
  return !settings.signsInToMaster || (source.admitsReplicas && accepts(source, login));
}

function connect(world, replica) {
  const source = dial(world, replica.name, replica.follows);
  if (source === undefined || source === replica || !admits(world, source, replica)) {
    replica.copyAt = undefined;
    return;
  }
  if (replica.failover !== undefined) {
    if (source.id !== replica.id) return abortFailover(world, replica);
    promote(world, source, replica.failover.by);
    replica.failover = undefined;
  }
  if (source.failover !== undefined || !(source.isMaster || isLinkUp(world, source))) return;
  if (replica.copyAt === undefined && canResume(replica, source)) resume(world, replica, source);
  else copy(world, replica, source);
}

function stream(world, replica) {
  const { now, state } = world;
  const { link, name, follows } = replica;
  const source = state.servers.get(follows);
  if (isCut(world, name, follows) || source?.isFrozen) {
    if (secondsSince(world, link.heardAt) > TIMEOUT_SECONDS) dropLink(world, replica);
    return;
  }
  const entry = source?.replicas.get(name);
  if (entry?.session !== link.session) return dropLink(world, replica);
  if (replica.offset !== source.offset) link.heardAt = now;
  if (!isPaused(world, replica)) {
    replica.data = source.data;
    replica.offset = source.offset;
    state.ledger.missed.delete(name);
    state.ledger.caughtUpAt.set(name, now);
    appendToLog(replica);
  }
  entry.ackedAt = now;
  entry.acked = replica.offset;
}

/** FAILOVER TO. Whether the master accepts the command. */
export function startFailover(world, master, to, milliseconds, by) {
  if (!master.isMaster || master.failover !== undefined || !master.replicas.has(to)) return false;
  master.failover = { to, by, until: world.now + milliseconds };
  return true;
}

export function abortFailover(world, server) {
  server.failover = undefined;
  promote(world, server, 'an aborted handover');
}

function answerWait({ state }, master) {
  const { offset, needs, bit } = master.waiting;
  if ([...master.replicas.values()].filter(({ acked }) => acked >= offset).length < needs) return;
  state.ledger.confirmed |= bit;
  master.waiting = undefined;
}

function serveReplicas(world, server) {
  const { now, state } = world;
  for (const [name, { session, ackedAt }] of server.replicas) {
    const isClosed = state.servers.get(name)?.link?.session !== session && !isCut(world, name, server.name);
    if (isClosed || secondsSince(world, ackedAt) > TIMEOUT_SECONDS) server.replicas.delete(name);
  }
  if (!server.isMaster) return;
  const { failover, replicas, waiting } = server;
  if (waiting !== undefined) answerWait(world, server);
  if (failover !== undefined) {
    if (now >= failover.until) server.failover = undefined;
    else if (replicas.get(failover.to)?.acked === server.offset) follow(world, server, failover.to, failover.by);
  } else if (replicas.size > 0 && now - server.pingedAt >= server.pingSeconds * 1000) {
    server.pingedAt = now;
    server.offset += PING_BYTES;
  }
}

/** All that takes no time worth counting. */
export function replicate(world) {
  const { servers } = world.state;
  for (const server of servers.values()) {
    if (server.follows === undefined || server.isFrozen || isLoading(world, server)) continue;
    if (server.link !== undefined) stream(world, server);
    if (server.link === undefined) connect(world, server);
  }
  for (const server of servers.values()) if (!server.isFrozen) serveReplicas(world, server);
}

/** Redis writes a new log once it has loaded a copy. It retries a failed log at once, and a failed save only at a save point. */
export function persist(world, server) {
  if (!isLoading(world, server)) appendToLog(server);
  if (secondsSince(world, server.savedAt) >= 300 && !isLoading(world, server)) save(world, server);
}
