// Sentinel 7.0: what each knows of the servers, its votes, its failover, and its repairs.
// A sentinel's `watch` is what it knows of the cluster; it has none until a master is registered.
import { dropClients } from './clients.js';
import { accepts, dial, reach } from './network.js';
import { KEEPS_APART } from './promises.js';
import { follow, isLinkUp, isLoading, isMisconfigured, promote } from './server.js';

const INFO_MS = 10_000;
const HELLO_MS = 2000;
const DEFAULTS = { 'down-after-milliseconds': 30_000, 'failover-timeout': 180_000, 'parallel-syncs': 1 };

export const sentinelsOf = ({ state }) => [...state.sentinels.values()];

export function startSentinel({ now, state }, name, login) {
  const sentinel = { name, login, logins: [login], epoch: 0, dueAt: now, helloAt: 0, aliveAt: now };
  state.sentinels.set(name, { ...sentinel, watch: undefined, isFrozen: false });
}

function instanceOf({ now }, name, isMaster) {
  return {
    ...{ name, okAt: now, infoAt: -Infinity, isConnected: false, downAt: undefined, lastDownAt: -Infinity },
    ...{ runId: '', isMaster, changedAt: now, follows: undefined, isLinkUp: false, linkDownMs: 0 },
    ...{ priority: 100, offset: 0, isToldToFollow: false },
  };
}

export function monitor(world, sentinel, name, quorum) {
  sentinel.watch = {
    ...{ master: instanceOf(world, name, true), replicas: new Map(), peers: new Set(), epoch: 0, login: undefined },
    ...{ options: { ...DEFAULTS, quorum }, failover: undefined, triedAt: -Infinity, vote: { epoch: 0 } },
  };
}

export function reset(world, { watch }, master = watch.master.name, replicas = []) {
  watch.master = instanceOf(world, master, true);
  watch.replicas = new Map(replicas.map((name) => [name, instanceOf(world, name, false)]));
  Object.assign(watch, { failover: undefined, triedAt: -Infinity });
}

function switchTo(world, sentinel, master) {
  const { watch } = sentinel;
  world.log(`${sentinel.name} names ${master}`);
  const others = [...watch.replicas.keys(), watch.master.name].filter((name) => name !== master);
  reset(world, sentinel, master, others);
}

/** It keeps a pod's last IP for as long as the name does not resolve. A paused server blocks at its next hello. */
function connectionTo(world, { name: from }, name) {
  const { neighbour, servers } = world.state;
  const server = neighbour?.hasIpOf === name && !servers.has(name) ? neighbour : dial(world, from, name);
  const isBlocked = server?.pausedUntil > world.now && world.now - server.pausedAt >= HELLO_MS;
  return isBlocked ? undefined : server;
}

/** After a failed AUTH it carries on as the default user. */
function rightsOn(server, { watch }) {
  if (accepts(server, watch.login)) return server.sentinelMay;
  return server.settings.letsAnyoneSteer ? 'steer' : 'watch';
}

/** Without `master`, REPLICAOF NO ONE. */
function steer(world, sentinel, name, master) {
  const server = connectionTo(world, sentinel, name);
  if (server === undefined || server.failover !== undefined || isLoading(world, server)) return;
  const isStranger = server === world.state.neighbour;
  if (rightsOn(server, sentinel) !== 'steer') {
    return world.note(isStranger ? 'the neighbour refuses a sentinel' : 'an ACL refuses a sentinel');
  }
  if (isStranger) return world.fail(KEEPS_APART, `${sentinel.name} made the neighbour follow ${master}`);
  if (master === undefined) promote(world, server, 'Sentinel');
  else follow(world, server, master, sentinel.name);
  dropClients(world, server);
}

function readInfo(world, watch, known, server) {
  const { now } = world;
  if (known.isMaster !== server.isMaster || known.follows !== server.follows) known.changedAt = now;
  known.infoAt = now;
  known.runId = server.runId;
  known.isMaster = server.isMaster;
  known.follows = server.follows;
  known.isLinkUp = isLinkUp(world, server);
  known.linkDownMs = known.isLinkUp || server.isMaster ? 0 : now - (server.linkDownAt ?? now);
  if (!server.isMaster) Object.assign(known, { priority: server.priority, offset: server.offset });
  if (known !== watch.master) return;
  for (const name of server.replicas.keys()) {
    if (!watch.replicas.has(name)) watch.replicas.set(name, instanceOf(world, name, false));
  }
}

/** +convert-to-slave and +fix-slave-config. */
function repair(world, sentinel, known) {
  const { master, options, failover } = sentinel.watch;
  if (known === master || known.follows === master.name || known.name === failover?.promoted) return;
  const isSane = master.isMaster && master.downAt === undefined && world.now - master.infoAt < 2 * INFO_MS;
  const wait = known.isMaster ? 4 * HELLO_MS : options['failover-timeout'];
  if (isSane && world.now - Math.max(known.lastDownAt, known.changedAt) > wait) {
    steer(world, sentinel, known.name, master.name);
  }
}

function look(world, sentinel, known) {
  const { now } = world;
  const { watch } = sentinel;
  const server = connectionTo(world, sentinel, known.name);
  if (server !== undefined) {
    if (rightsOn(server, sentinel) !== 'nothing' && !isMisconfigured(server)) known.okAt = now;
    server.heardSentinelAt = now;
    const isUrgent = known !== watch.master && (watch.master.downAt || watch.failover || known.linkDownMs > 0);
    if (!known.isConnected || isUrgent || now - known.infoAt >= INFO_MS) {
      readInfo(world, watch, known, server);
      repair(world, sentinel, known);
    }
  }
  known.isConnected = server !== undefined;
  judge(world, watch, known);
}

function judge({ now }, watch, known) {
  const limit = watch.options['down-after-milliseconds'];
  const isDemoted = known === watch.master && !known.isMaster && now - known.changedAt > limit + 2 * INFO_MS;
  known.downAt = now - known.okAt > limit || isDemoted ? (known.downAt ?? now) : undefined;
  if (known.downAt !== undefined) known.lastDownAt = now;
}

function peersOf(world, { name, watch }) {
  return [...watch.peers].flatMap((peer) => reach(world, name, world.state.sentinels.get(peer)) ?? []);
}

export function hasQuorum(world, sentinel) {
  const usable = 1 + peersOf(world, sentinel).length;
  return usable >= sentinel.watch.options.quorum && 2 * usable > sentinel.watch.peers.size + 1;
}

/** The master that it tells clients and other sentinels of. */
export const announcedBy = ({ failover, master }) => (failover?.isPromoted ? failover.promoted : master.name);

function sharesServer({ state }, from, to) {
  const hears = ({ watch }, name) =>
    (watch.master.name === name ? watch.master : watch.replicas.get(name))?.isConnected;
  for (const server of state.servers.values()) {
    const admitsBoth = accepts(server, from.watch.login) && accepts(server, to.watch.login);
    if (admitsBoth && hears(from, server.name) && hears(to, server.name)) return true;
  }
  return false;
}

function sayHello(world, from) {
  for (const to of world.state.sentinels.values()) {
    if (to === from || to.watch === undefined || to.isFrozen) continue;
    const isNews = !to.watch.peers.has(from.name) || from.epoch > to.epoch || from.watch.epoch > to.watch.epoch;
    if (!isNews) continue;
    const isDirect = from.watch.peers.has(to.name) && reach(world, from.name, to) && accepts(to, from.login);
    if (!isDirect && !sharesServer(world, from, to)) continue;
    to.watch.peers.add(from.name);
    to.epoch = Math.max(to.epoch, from.epoch);
    if (from.watch.epoch <= to.watch.epoch) continue;
    to.watch.epoch = from.watch.epoch;
    if (announcedBy(from.watch) !== to.watch.master.name) switchTo(world, to, announcedBy(from.watch));
  }
}

function favouriteOf({ now }, { master, replicas, options }) {
  const maxLinkDown = now - (master.downAt ?? now) + 10 * options['down-after-milliseconds'];
  const maxAge = master.downAt === undefined ? 3 * INFO_MS : 5000;
  return [...replicas.values()]
    .filter(({ downAt, isConnected, okAt, priority }) => !downAt && isConnected && now - okAt <= 5000 && priority > 0)
    .filter(({ infoAt, linkDownMs }) => now - infoAt <= maxAge && linkDownMs <= maxLinkDown)
    .sort((a, b) => a.priority - b.priority || b.offset - a.offset || (a.runId < b.runId ? -1 : 1))[0]?.name;
}

function begin({ now }, sentinel, isElected) {
  const failover = { epoch: ++sentinel.epoch, since: now, isElected, promoted: undefined, isPromoted: false };
  Object.assign(sentinel.watch, { failover, triedAt: now });
}

/** SENTINEL FAILOVER, which needs no votes. Returns the error, if there is one. */
export function forceFailover(world, sentinel) {
  if (sentinel.watch.failover !== undefined) return 'INPROG';
  if (favouriteOf(world, sentinel.watch) === undefined) return 'NOGOODSLAVE';
  world.note('Sentinel is told to fail over');
  return begin(world, sentinel, true);
}

function votersOf(world, sentinel) {
  const { name } = sentinel.watch.master;
  return [sentinel, ...peersOf(world, sentinel)].filter(
    (voter) => voter.watch?.master.name === name && accepts(voter, sentinel.login),
  );
}

function vote({ now }, voter, name, epoch) {
  voter.epoch = Math.max(voter.epoch, epoch);
  if (voter.watch.vote.epoch < epoch && voter.epoch === epoch) {
    voter.watch.vote = { name, epoch };
    if (name !== voter.name) voter.watch.triedAt = now;
  }
  return voter.watch.vote.name === name && voter.watch.vote.epoch === epoch;
}

function standIfDown(world, sentinel) {
  const { master, options, triedAt } = sentinel.watch;
  if (master.downAt === undefined || world.now - triedAt < 2 * options['failover-timeout']) return;
  const agreeing = votersOf(world, sentinel).filter(({ watch }) => watch.master.downAt !== undefined);
  if (agreeing.length < options.quorum) return;
  // Those that notice in the same instant each vote for themselves.
  const candidates = world.state.splitsVote ? agreeing.filter(({ watch }) => watch.failover === undefined) : [sentinel];
  if (candidates.length > 1) world.note('the sentinels split their vote');
  world.state.splitsVote = false;
  for (const candidate of candidates) {
    begin(world, candidate, false);
    vote(world, candidate, candidate.name, candidate.epoch);
  }
}

function reconfigure(world, sentinel, isLate) {
  const { failover, replicas } = sentinel.watch;
  const { promoted } = failover;
  const pending = [...replicas.values()].filter(
    (known) => known.name !== promoted && !known.downAt && !(known.follows === promoted && known.isLinkUp),
  );
  for (const known of (isLate ? pending : pending.slice(0, 1)).filter(({ isToldToFollow }) => !isToldToFollow)) {
    known.isToldToFollow = true;
    steer(world, sentinel, known.name, promoted);
  }
  if ((pending.length === 0 || isLate) && !replicas.get(promoted).downAt) switchTo(world, sentinel, promoted);
}

function stepFailover(world, sentinel) {
  const { watch, name } = sentinel;
  const { failover, options, replicas, peers } = watch;
  const isLate = world.now - failover.since > options['failover-timeout'];
  if (failover.isPromoted) return reconfigure(world, sentinel, isLate);
  if (!failover.isElected) {
    const votes = votersOf(world, sentinel).filter((voter) => vote(world, voter, name, failover.epoch)).length;
    failover.isElected = votes >= options.quorum && 2 * votes > peers.size + 1;
  } else if (failover.promoted === undefined) {
    Object.assign(failover, { promoted: favouriteOf(world, watch), since: world.now });
    if (failover.promoted === undefined) watch.failover = undefined;
    else steer(world, sentinel, failover.promoted);
    return;
  } else if (replicas.get(failover.promoted).isMaster) {
    Object.assign(failover, { isPromoted: true, since: world.now });
    watch.epoch = failover.epoch;
    return sayHello(world, sentinel);
  }
  if (isLate) watch.failover = undefined;
}

/** A failover moves on at each call, and the rest once a second. */
export function runSentinels(world) {
  const { now } = world;
  for (const sentinel of world.state.sentinels.values()) {
    const { watch } = sentinel;
    if (watch === undefined || sentinel.isFrozen) continue;
    if (watch.failover !== undefined) stepFailover(world, sentinel);
    if (now < sentinel.dueAt) continue;
    sentinel.dueAt = now + 1000;
    look(world, sentinel, watch.master);
    for (const known of watch.replicas.values()) look(world, sentinel, known);
    if (watch.failover === undefined) standIfDown(world, sentinel);
    if (now - sentinel.helloAt < HELLO_MS) continue;
    sentinel.helloAt = now;
    sayHello(world, sentinel);
  }
}
