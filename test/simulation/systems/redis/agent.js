// agent.sh, function for function. One look at a server takes no time here.
import { NORMAL_PRIORITY, TRUST_SERVICE_SECONDS } from '#dist/operators/redis/scripts/agent.js';
import {
  copyHistory,
  findAncestor,
  isSucceededBy,
  reaches,
  recallHistory,
  storeHistory,
  trackHistory,
} from './ancestry.js';
import { dropClients, servedBy } from './clients.js';
import { secondsSince, SERVERS } from './network.js';
import { ackingReplicas, askSentinel, lookAt, vouchedBy } from './peers.js';
import { abortFailover } from './replication.js';
import { follow, goodReplicas, isLinkUp, isLoading, promote, save, startBacklog } from './server.js';

export function newAgent({ now }) {
  return {
    ...{ dueAt: now, heardAt: now, lookedAt: now, consultedAt: now, ackedAt: now, waryUntil: 0, ticks: 0, stuck: 0 },
    ...{ sourceRun: undefined, copiedFrom: undefined, wasMaster: false, peers: [], isWatched: false },
    ...{ trustsService: false, alone: undefined, isFull: false, wantsSave: false, wasRunning: false },
    ...{ at: undefined, atOffset: 0, ancestors: [], seenId: undefined, reportedAt: undefined, offsets: [0, 0, 0] },
    ...{ fromLog: undefined, log: undefined, left: [], discarded: undefined },
    ...{ goal: undefined, idled: 0, isEager: false, logHasFailed: false },
  };
}

function allow(server, sentinelMay) {
  server.sentinelMay = sentinelMay;
  // The script sets this only when it changes, so what the preStop hook has turned off stays off.
  server.admitsReplicas = sentinelMay !== 'nothing' && !server.hasGivenWay;
}

function standDown(world, server, why) {
  if (server.priority === 0) return;
  world.note('an agent lowers the priority');
  world.log(`${server.name}: ${why}`);
  server.priority = 0;
}

function consult(world, server) {
  const sentinel = askSentinel(world, server, server.agent.ticks % 3);
  if (sentinel) server.agent.consultedAt = world.now;
  return sentinel?.watch.master;
}

function rejoin(world, server, { name }) {
  if (name === server.name || name === server.follows || server.failover !== undefined) return;
  const peer = lookAt(world, server, name);
  if (peer === undefined || !isSucceededBy(server, peer)) return;
  world.note('an agent rejoins the master');
  server.agent.joined = { id: peer.id, ancestors: peer.report.ancestors };
  follow(world, server, name, 'its agent');
  Object.assign(server, { priority: 0, pausedUntil: 0 });
  dropClients(world, server);
}

function serveAlone(world, server) {
  const [id, offset] = server.agent.alone.split(':');
  if (id !== 'any' && !reaches(server.agent, id, Number(offset))) return false;
  server.minReplicas = 0;
  promote(world, server, 'an agent');
  return true;
}

function switchLog(world, server) {
  const { disk, settings, hasLog } = server;
  if (hasLog === settings.wantsLog) return;
  if (hasLog ? !save(world, server) : disk.isFull) return;
  world.note('an agent switches the log');
  Object.assign(server, { hasLog: !hasLog, isLogFailing: false });
  if (!hasLog) Object.assign(disk, { log: server.data, isLogTurnedOff: false });
}

function watchLog(server) {
  const { agent, hasLog, isLogFailing } = server;
  if (!hasLog || isLogFailing === agent.logHasFailed) return;
  agent.logHasFailed = isLogFailing;
  storeHistory(server);
}

function keepFiles(world, server) {
  storeHistory(server);
  switchLog(world, server);
  if (server.agent.wantsSave) save(world, server);
  server.agent.wantsSave = false;
}

function hasCaughtUp(world, server) {
  const { agent, follows, id, offset } = server;
  const peer = agent.goal === undefined ? lookAt(world, server, follows) : undefined;
  if (peer?.isMaster && peer.id === id) Object.assign(agent, { goal: peer.offset, isEager: true });
  const hasReached = offset >= agent.goal;
  if (hasReached) agent.goal = undefined;
  return hasReached;
}

function whileInSync(world, server) {
  const { agent, follows } = server;
  agent.heardAt = agent.consultedAt = world.now;
  Object.assign(agent, { wasRunning: true, idled: 0 });
  if (follows !== agent.copiedFrom) Object.assign(agent, { sourceRun: undefined, copiedFrom: follows });
  if (agent.sourceRun === undefined) copyHistory(world, server);
  if (server.priority === 0 && world.now >= agent.waryUntil && hasCaughtUp(world, server)) {
    Object.assign(server, { priority: NORMAL_PRIORITY, pingSeconds: 1 });
  }
  if (server.settings.isFenced) server.minReplicas = 1;
  keepFiles(world, server);
}

function whileCutOff(world, server) {
  const { agent, follows, link, settings } = server;
  agent.goal = undefined;
  if (link !== undefined) agent.idled = Math.floor(secondsSince(world, link.heardAt));
  const named = consult(world, server);
  if (named === undefined) return;
  const isComparable = named.name !== follows || named.runId === agent.sourceRun;
  const isBehind = secondsSince(world, agent.heardAt) > secondsSince(world, named.okAt) + 5;
  if (isComparable && isBehind && settings.standsDownWhenBehind) standDown(world, server, `${named.name} went on`);
  rejoin(world, server, named);
}

function asReplica(world, server) {
  const { agent, follows, link } = server;
  agent.peers = [];
  agent.ackedAt = world.now;
  agent.trustsService = agent.wasMaster = false;
  if (link !== undefined && secondsSince(world, link.heardAt) <= 2) whileInSync(world, server);
  else whileCutOff(world, server);
  if (follows === undefined) allow(server, 'nothing');
  else allow(server, server.priority !== 0 && secondsSince(world, agent.consultedAt) <= 10 ? 'steer' : 'watch');
}

function havePeersStoodDown(world, server) {
  const peers = server.agent.peers.map((name) => lookAt(world, server, name));
  const hasStoodDown = (peer) =>
    peer?.isMaster === false &&
    peer.priority === 0 &&
    peer.report &&
    !findAncestor(peer.report.ancestors, server.agent.at);
  return peers.length > 0 && peers.every(hasStoodDown);
}

const hasTheService = (world, server) => servedBy(world, `${SERVERS}-master-peer`) === server.name;

function writeAlone(world, server, why) {
  world.note(`an agent lifts the fence: ${why}`);
  server.minReplicas = 0;
}

function guardWrites(world, server, isAcked) {
  const { agent } = server;
  if (isAcked) {
    agent.peers = [...server.replicas.keys()];
    agent.ackedAt = world.now;
    agent.trustsService = false;
    server.minReplicas = 1;
  } else if (agent.trustsService) {
    agent.trustsService = hasTheService(world, server);
    if (!agent.trustsService) server.minReplicas = 1;
  } else if (server.minReplicas > 0 && goodReplicas(world, server) === 0) {
    const hasWaited = !agent.isWatched && secondsSince(world, agent.ackedAt) >= TRUST_SERVICE_SECONDS;
    if (vouchedBy(world, server)) writeAlone(world, server, 'sentinels');
    else if (havePeersStoodDown(world, server)) writeAlone(world, server, 'peers');
    else if (hasWaited && hasTheService(world, server)) {
      agent.trustsService = true;
      writeAlone(world, server, 'the Service');
    }
  }
}

function asMaster(world, server) {
  const { agent } = server;
  if (!agent.wasMaster) server.priority = 0;
  agent.wasRunning = agent.wasMaster = true;
  Object.assign(agent, { heardAt: world.now, idled: 0 });
  allow(server, 'watch');
  keepFiles(world, server);
  const isAcked = ackingReplicas(world, server).length > 0;
  if (server.settings.isFenced) guardWrites(world, server, isAcked);
  const named = isAcked || agent.alone || server.stopping ? undefined : consult(world, server);
  if (named) rejoin(world, server, named);
}

function everyTenSeconds(world, server, { login }) {
  const { agent } = server;
  agent.isFull = server.disk.isFull === true;
  if (login !== server.login) Object.assign(server, { login, logins: [...server.logins, login] });
  agent.wantsSave ||= server.isSaveFailing;
  if (ackingReplicas(world, server).length > 0) agent.isWatched = secondsSince(world, server.heardSentinelAt) < 5;
}

function publish(server) {
  const { reportedAt: at, ancestors, fromLog, alone, isFull, discarded, idled } = server.agent;
  server.report = { at, ancestors, fromLog, alone, isFull, discarded, idled };
}

function takeStock(world, server, mount) {
  const { agent } = server;
  if (secondsSince(world, agent.lookedAt) > 8) {
    standDown(world, server, 'it was not running');
    agent.waryUntil = world.now + 4000;
  }
  agent.lookedAt = world.now;
  if (agent.at === undefined) recallHistory(server);
  trackHistory(server);
  watchLog(server);
  agent.wantsSave ||= ![agent.alone, undefined, 'any'].includes(mount.alone);
  agent.alone = mount.alone;
  if (agent.ticks++ % 10 === 0) everyTenSeconds(world, server, mount);
}

/** Returns whether to look again at once. */
function tick(world, server, mount) {
  const { agent } = server;
  if (isLoading(world, server)) return void standDown(world, server, 'it is loading');
  takeStock(world, server, mount);
  agent.stuck = server.failover !== undefined && !server.isMaster ? agent.stuck + 1 : 0;
  if (agent.stuck >= 4) {
    abortFailover(world, server);
    return false;
  }

  if (!server.isMaster && server.stopping) {
    if (isLinkUp(world, server)) storeHistory(server);
  } else if (!server.isMaster) {
    if (server.follows === undefined && agent.alone && serveAlone(world, server)) return true;
    asReplica(world, server);
  } else if (server.backlogFrom === undefined && server.settings.startsBacklog) {
    startBacklog(world, server);
    agent.wantsSave = true;
    return true;
  } else {
    asMaster(world, server);
  }
  publish(server);
  return false;
}

/** `mount` is what the pod's mounted ConfigMap and Secret show. */
export function runAgent(world, server, mount) {
  const { agent } = server;
  if (world.now < agent.dueAt) return;
  agent.isEager = false;
  const isEager = tick(world, server, mount) || agent.isEager || agent.at === undefined;
  agent.dueAt = world.now + (isEager ? 200 : 1000);
}
