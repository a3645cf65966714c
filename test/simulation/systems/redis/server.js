// One Redis 7.0 process and its volume. replication-facts.test.js holds this and replication.js to a real server.
import { forgetDestroyed, hasCurrentLog, NO_DATA } from './ledger.js';
import { secondsSince } from './network.js';
import { checkDemotion, checkPromotion } from './promises.js';

const WRITE_BYTES = 100;

export const serversOf = ({ state }) => [...state.servers.values()];
export const isLoading = ({ now }, server) => now < server.loadedAt;
export const isLinkUp = (world, server) => server.link !== undefined && !isLoading(world, server);
export const isPaused = ({ now }, server) => now < server.pausedUntil || server.failover !== undefined;
export const isMisconfigured = (server) => server.isSaveFailing || server.isLogFailing;

/** Scattered, since Sentinel breaks ties by run id. */
export function newId({ state }) {
  return (Math.imul(++state.ids, 0x9e3779b1) >>> 0).toString(16).padStart(12, '0');
}

/** Chooses between the dump and the log as run.sh does. A log carries no replication id or offset. */
function load(disk, { wantsLog }) {
  if (hasCurrentLog(disk) && (wantsLog || disk.history?.log)) return { data: disk.log, hasLog: true, isFromLog: true };
  if (wantsLog && disk.dump === undefined && !disk.isFull) {
    Object.assign(disk, { log: NO_DATA, isLogTurnedOff: false });
    return { hasLog: true };
  }
  disk.isLogTurnedOff = true;
  const { data = NO_DATA, position } = disk.dump ?? {};
  return { data, ...position, canResume: position !== undefined };
}

export function startServer(world, name, disk, settings, login) {
  const { now, state } = world;
  const server = {
    ...{ name, disk, settings, login, logins: [login], runId: newId(world), isFrozen: false },
    ...{ data: NO_DATA, id: newId(world), offset: 0, previousId: undefined, fork: undefined },
    /** The first offset in the backlog, if there is one. */
    backlogFrom: undefined,
    /** It has a position with which to ask for a partial resynchronisation. */
    canResume: false,
    ...{ isMaster: false, term: 0, follows: undefined, link: undefined, linkDownAt: undefined, copyAt: undefined },
    ...{ replicas: new Map(), pingedAt: now, pingSeconds: settings.pingSeconds, failover: undefined },
    ...{ priority: settings.priority, minReplicas: settings.isFenced ? 1 : 0, pausedAt: 0, pausedUntil: 0 },
    ...{ admitsReplicas: false, sentinelMay: 'nothing', report: undefined, waiting: undefined },
    ...{ hasLog: false, isFromLog: false, isSaveFailing: false, isLogFailing: false, savedAt: now },
    ...{ loadedAt: now, agent: undefined, stopping: undefined, aliveAt: now, heardSentinelAt: -Infinity },
  };
  Object.assign(server, load(disk, settings));
  if (server.data.keys > 0) server.loadedAt += state.loadSeconds * 1000;
  state.servers.set(name, server);
  world.log(`${name} starts with ${server.data.keys} keys at ${server.id}:${server.offset}`);
  if (!settings.bootsParked) promote(world, server, 'its start script');
  return server;
}

export function killServer(world, server) {
  world.log(`${server.name} ends with ${server.data.keys} keys`);
  world.state.servers.delete(server.name);
  // What its agent had yet to report goes with it.
  world.state.ledger.unreported.delete(server.name);
  // Its agent has not noted the last writes in its log, so nothing can tell of them.
  const noted = server.disk.history?.log;
  if (noted?.role === 'slave' && (server.isMaster || noted.offset < server.offset))
    world.state.ledger.reported.add(server.name);
  forgetDestroyed(world.state);
}

/** Whether it worked. A dump has a position only if the server counts its offset. */
export function save(world, server) {
  const { disk, data, id, offset } = server;
  server.savedAt = world.now;
  server.isSaveFailing = disk.isFull === true;
  if (server.isSaveFailing) return false;
  const hasPosition = server.isMaster ? server.backlogFrom !== undefined : server.canResume;
  disk.dump = { data, position: hasPosition ? { id, offset } : undefined };
  return true;
}

export function appendToLog(server) {
  if (!server.hasLog) return;
  server.isLogFailing = server.disk.isFull === true && server.disk.log !== server.data;
  if (!server.disk.isFull) server.disk.log = server.data;
}

export function dropLink(world, server) {
  if (server.link !== undefined) server.linkDownAt = world.now;
  server.link = server.copyAt = undefined;
}

export function promote(world, server, by) {
  if (server.isMaster) return;
  world.note(`${by} promotes a server`);
  world.log(`${server.name}, with ${server.data.keys} keys at ${server.id}:${server.offset}`);
  checkPromotion(world, server, by);
  dropLink(world, server);
  server.replicas.clear();
  Object.assign(server, { previousId: server.id, fork: server.offset, id: newId(world), linkDownAt: undefined });
  Object.assign(server, { isMaster: true, follows: undefined, term: ++world.state.terms, masterSince: world.now });
}

/** Without `master`, it is parked. */
export function follow(world, server, master, by) {
  if (!server.isMaster && server.follows === master) return;
  world.log(`${by} has ${server.name}, with ${server.data.keys} keys, follow ${master ?? 'nobody'}`);
  if (server.isMaster) checkDemotion(world, server, world.state.servers.get(master));
  dropLink(world, server);
  server.canResume ||= server.isMaster;
  Object.assign(server, { isMaster: false, follows: master, waiting: undefined });
}

/** A master takes a new id with its first backlog, and forgets the one before. */
export function startBacklog(world, server) {
  if (server.backlogFrom !== undefined) return;
  Object.assign(server, { backlogFrom: server.offset, id: newId(world), previousId: undefined, fork: undefined });
}

export function pause({ now }, server, milliseconds) {
  Object.assign(server, { pausedAt: now, pausedUntil: Math.max(server.pausedUntil, now + milliseconds) });
}

export function goodReplicas(world, { replicas, settings }) {
  let count = 0;
  for (const { ackedAt } of replicas.values()) if (secondsSince(world, ackedAt) <= settings.maxLag) count++;
  return count;
}

/** The error that a write would get. */
export function refusalOf(world, server) {
  if (!server.isMaster) return 'READONLY';
  if (isMisconfigured(server)) return 'MISCONF';
  return goodReplicas(world, server) < server.minReplicas ? 'NOREPLICAS' : undefined;
}

export function write(server, bit) {
  server.data = { writes: server.data.writes | bit, keys: server.data.keys + 1 };
  if (server.backlogFrom !== undefined) server.offset += WRITE_BYTES;
  appendToLog(server);
}
