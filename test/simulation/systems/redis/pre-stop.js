// pre-stop.sh, and the SIGTERM that follows it. Each `yield` is a sleep.
import { SWITCHOVER_PAUSE_MS } from '#dist/operators/redis/scripts/pre-stop.js';
import { ackingReplicas, lookAt, vouchedBy } from './peers.js';
import { startFailover } from './replication.js';
import { forceFailover } from './sentinels.js';
import { follow, isLinkUp, isLoading, pause, save } from './server.js';

const BY = 'the preStop hook';

function* until(world, seconds, find) {
  for (const deadline = world.now + seconds * 1000; ; yield) {
    const found = find();
    if (found || world.now > deadline) return found;
  }
}

function successorsOf(world, server) {
  if (!server.isMaster) return [];
  return ackingReplicas(world, server).filter((name) => lookAt(world, server, name)?.priority > 0);
}

function* catchUp(world, server, awaited) {
  const { offset } = server;
  return yield* until(world, 2, () => {
    const acking = ackingReplicas(world, server).filter((name) => awaited.includes(name));
    return acking.length > 0 && acking.every((name) => server.replicas.get(name).acked >= offset);
  });
}

function* throughSentinel(world, server, awaited) {
  const sentinel = vouchedBy(world, server, 1);
  if (sentinel === undefined) return false;
  server.pingSeconds = 3600;
  pause(world, server, SWITCHOVER_PAUSE_MS);
  const isThere = () => world.state.sentinels.get(sentinel.name)?.watch !== undefined;
  if ((yield* catchUp(world, server, awaited)) && isThere() && forceFailover(world, sentinel) !== 'NOGOODSLAVE') {
    const promoted = yield* until(world, 9, () => awaited.find((name) => lookAt(world, server, name)?.isMaster));
    if (promoted && server.failover === undefined) follow(world, server, promoted, BY);
    if (promoted) server.pausedUntil = 0;
    return true;
  }
  Object.assign(server, { pausedUntil: 0, pingSeconds: 1 });
  return false;
}

function bar(world, server, names) {
  for (const peer of names.flatMap((name) => lookAt(world, server, name) ?? [])) {
    peer.priority = 0;
    if (peer.sentinelMay === 'steer') peer.sentinelMay = 'watch';
  }
}

function* directly(world, server, [successor, ...awaited]) {
  const others = [...server.replicas.keys()].filter((name) => name !== successor);
  bar(world, server, awaited);
  startFailover(world, server, successor, 5000, BY);
  yield* until(world, 10, () => server.failover === undefined);
  bar(world, server, others);
}

function* giveWay(world, server, awaited) {
  const others = [...server.replicas.keys()];
  pause(world, server, SWITCHOVER_PAUSE_MS);
  yield* catchUp(world, server, awaited);
  Object.assign(server, { hasGivenWay: true, admitsReplicas: false });
  server.replicas.clear();
  bar(world, server, others);
}

function* handOver(world, server) {
  const isAtRest = () => server.failover === undefined;
  yield* until(world, 10, isAtRest);
  if (successorsOf(world, server).length === 0) return;
  const hasStoodDown = yield* until(world, 2, () => isAtRest() && !server.isMaster);
  const awaited = hasStoodDown ? [] : successorsOf(world, server);
  if (awaited.length > 0 && !(yield* throughSentinel(world, server, awaited))) {
    yield* (server.hasRival ? giveWay : directly)(world, server, awaited);
  }
  yield* until(world, 10, isAtRest);
}

function* withdraw(world, server) {
  if (server.follows === undefined) return;
  Object.assign(server, { priority: 0, admitsReplicas: false });
  if (server.sentinelMay === 'steer') server.sentinelMay = 'watch';
  yield* until(world, 1, () => false);
}

function isRecorded({ disk: { history }, id, backlogFrom }, offset) {
  return history?.at === id && backlogFrom !== undefined && (history.log?.offset ?? offset) >= offset;
}

function* preStop(world, server) {
  yield* handOver(world, server);
  yield* withdraw(world, server);
  yield* handOver(world, server);
  if (server.isMaster) {
    pause(world, server, 120_000);
    const { offset } = server;
    yield* until(world, 3, () => isRecorded(server, offset));
  } else if (isLinkUp(world, server)) {
    const master = server.settings.isFenced ? lookAt(world, server, server.follows) : undefined;
    if (master) master.minReplicas = 0;
    server.priority = 0;
    follow(world, server, undefined, BY);
  }
  yield* until(world, 3, () => server.previousId === undefined || server.disk.history?.at !== server.previousId);
  if (!server.isLogFailing) return;
  yield* until(world, 120, () => !server.isLogFailing);
  yield* until(world, 2, () => false);
}

/** Redis gives its replicas ten seconds to catch up, and does not stop until it has saved. */
export function* stop(world, server) {
  if (server.settings.hasPreStop) yield* preStop(world, server);
  if (isLoading(world, server)) return;
  const haveAll = () => [...server.replicas.values()].every(({ acked }) => acked >= server.offset);
  if (!haveAll()) pause(world, server, 11_000);
  yield* until(world, 10, haveAll);
  while (!save(world, server)) yield;
}
