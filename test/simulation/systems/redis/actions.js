// The steps of a RedisCluster's histories. Many let time pass, so that a fault lasts long enough to matter.
import { redis } from '#dist/operators/redis/index.js';
import { POD_ACTIONS, sync } from '../../actions.js';
import { isTerminating, merged } from '../../api-server.js';
import { crashPod, RUNNING } from '../../kubelet.js';
import { CLAIM, runControllers } from '../../kubernetes.js';
import { create, edit, remove } from '../../user.js';
import { clusterOf } from './clients.js';
import { forgetDestroyed, nextWrite } from './ledger.js';
import { CLIENTS, cut, KEELHOOK, SERVERS } from './network.js';
import { forceMaster, mendLinks, removeForce, syncAndCheck } from './outcome.js';
import { diskOf, kill } from './pods.js';
import { sentinelsOf } from './sentinels.js';
import { isLoading, newId, save, serversOf } from './server.js';

const { apiVersion, kind } = redis.type;
const STALE_DNS_MS = 25_000;
/** With the log, a position is known only to within the agent's last few seconds. */
const UNTOLD_WRITES = 6n;

export const createCluster = (world, spec) => create(world, { apiVersion, kind, metadata: { name: 'demo' }, spec });
const podOf = ({ api }, { name }) => api.get('Pod', name);
const resize = (world, replicas) => edit(world, clusterOf(world), { redis: { replicas } });
const processesOf = (world) => [...serversOf(world), ...sentinelsOf(world)];
const namesOf = (processes) => processes.map(({ name }) => name);

export function foreignDump(world, offset) {
  const { ledger } = world.state;
  const writes = nextWrite(ledger);
  ledger.foreign |= writes;
  return { data: { writes, keys: 1 }, position: { id: newId(world), offset } };
}

/** Kubernetes and Keelhook both work meanwhile. Their syncs come ever more seldom, which keeps a history cheap. */
async function live(world, seconds, isOver = () => false) {
  world.metacontroller.catchUp();
  for (
    let left = seconds, gap = 1;
    left > 0 && !world.violation && !isOver();
    left -= gap, gap = Math.min(2 * gap, 10)
  ) {
    runControllers(world);
    await syncAndCheck(world);
    runControllers(world);
    await world.pass(Math.min(gap, left));
  }
}

/** Keelhook or Metacontroller is down. */
async function liveUnmanaged(world, seconds) {
  world.note('time passes without Keelhook');
  for (let left = seconds; left > 0; left -= 6) {
    runControllers(world);
    await world.pass(Math.min(6, left));
  }
}

const goOn = (world, dice, seconds) => (dice.chance(0.6) ? live : liveUnmanaged)(world, seconds);

/** The master, more often than its share. */
function victimOf(world, dice, processes = serversOf(world)) {
  const near = processes.filter(({ name }) => !world.state.lostNodes.has(name));
  return (dice.chance(0.5) && near.find(({ isMaster }) => isMaster)) || dice.pick(near);
}

/** Its process is killed, and its pod goes at once. */
function destroy(world, process) {
  const pod = podOf(world, process);
  kill(world, pod);
  remove(world, pod);
  world.api.removeFinalizer(world.api.latest(pod), RUNNING, 'kubernetes');
}

const EDITS = [
  (dice) => ({ redis: { replicas: dice.pick([0, 1, 1, 2, 2, 3, 3, 4]) } }),
  (dice) => ({ redis: { replicas: dice.between(1, 3) } }),
  (dice) => ({ redis: { image: dice.pick(['redis:7.4', 'redis:7.6', 'redis:7.6', 'redis:7.8-bad']) } }),
  (dice) => dice.pick([{ sentinel: { replicas: dice.pick([0, 3]) } }, { redis: { requests: { storage: '2Gi' } } }]),
];

export function setDirectives({ api }, directives) {
  const data = { 'config-file': directives };
  const before = api.get('ConfigMap', SERVERS);
  if (before) api.update(merged(before, { data }), 'user');
  else api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: SERVERS }, data }, 'user');
}

async function stopAll(world) {
  const isStopped = () => !world.api.list('Pod').some(({ metadata }) => metadata.name.startsWith(SERVERS));
  await resize(world, 0);
  await live(world, 21, isStopped);
  return isStopped() && world.api.get('StatefulSet', SERVERS)?.spec.replicas === 0;
}

async function stopAndStart(world, dice) {
  for (let times = dice.between(1, 2); times > 0 && (await stopAll(world)); times--) {
    world.note('the cluster is stopped and started');
    await resize(world, times === 2 ? 1 : dice.between(1, 3));
    await live(world, 10);
  }
}

function evict(world, dice) {
  const process = victimOf(world, dice, dice.chance(0.8) ? serversOf(world) : sentinelsOf(world));
  if (process === undefined) return;
  world.note('a pod is evicted');
  remove(world, podOf(world, process));
}

function crash(world, dice) {
  const victims = dice.chance(0.15) ? serversOf(world) : [victimOf(world, dice, processesOf(world))];
  for (const process of victims.filter((victim) => victim && !world.state.lostNodes.has(victim.name))) {
    world.note('a pod crashes');
    crashPod(world, podOf(world, process), dice.chance(0.5) && !isTerminating(podOf(world, process)));
  }
}

function cutLinks(world, dice) {
  const parties = [...namesOf(processesOf(world)), KEELHOOK, CLIENTS];
  const one = dice.pick(parties);
  const others = parties.filter((other) => other !== one && dice.chance(0.5));
  world.note('links are cut');
  cut(world, one, others);
}

/** The master loses its peers or its node, or is frozen, for about as long as it takes to replace it. */
async function loseMaster(world, dice) {
  const { state } = world;
  const master = serversOf(world).find(({ isMaster }) => isMaster);
  if (master === undefined) return;
  const peers = namesOf(processesOf(world)).filter((name) => name !== master.name);
  const fault = dice.pick(['the master is frozen', "the master's node is lost", 'the master is cut from its peers']);
  world.note(fault);
  if (fault === 'the master is frozen') master.isFrozen = true;
  else if (fault === 'the master is cut from its peers') cut(world, master.name, peers);
  else {
    cut(world, master.name, [...peers, KEELHOOK, ...(dice.chance(0.5) ? [CLIENTS] : [])]);
    state.lostNodes.set(master.name, world.now);
  }
  if (state.sentinels.size > 0 && dice.chance(0.5)) cut(world, KEELHOOK, namesOf(sentinelsOf(world)));
  state.splitsVote = dice.chance(0.2);
  await goOn(world, dice, dice.pick([4, 10, 21, 36]));
  if (dice.chance(0.5)) mendLinks(world);
}

async function leaveReplicaBehind(world, dice) {
  const replica = dice.pick(serversOf(world).filter(({ link }) => link !== undefined));
  if (replica === undefined) return;
  const { name, follows } = replica;
  world.note('a replica falls behind');
  cut(world, name, [follows]);
  await goOn(world, dice, dice.pick([8, 28, 28, 65]));
  if (dice.chance(0.6)) remove(world, world.api.get('Pod', follows));
}

function freeze(world, dice) {
  const process = victimOf(world, dice, processesOf(world));
  if (process === undefined) return;
  process.isFrozen = !process.isFrozen;
  world.log(`${process.name} is ${process.isFrozen ? 'frozen' : 'thawed'}`);
}

function loseVolume(world, dice) {
  const server = victimOf(world, dice);
  if (server === undefined) return;
  world.note('a volume is lost');
  const claim = world.api.get(CLAIM, `redis-${server.name}`);
  world.state.disks.delete(claim.metadata.uid);
  remove(world, claim);
  destroy(world, server);
  runControllers(world);
}

async function fillVolumes(world, dice) {
  world.note('a volume is full');
  for (const server of dice.chance(0.5) ? serversOf(world) : [victimOf(world, dice) ?? []].flat()) {
    world.log(server.name);
    if (!server.disk.isFull) Object.assign(server.disk, { isFull: true, fullAt: world.now });
    if (dice.chance(0.7) && !isLoading(world, server)) save(world, server);
  }
  await goOn(world, dice, dice.pick([1, 15, 70]));
}

async function rollBackVolume(world, dice) {
  const { state } = world;
  const server = victimOf(world, dice);
  if (server === undefined) return;
  const { disk } = server;
  const backup = { dump: disk.dump, log: disk.log, isLogTurnedOff: disk.isLogTurnedOff, history: disk.history };
  const untold = ((1n << UNTOLD_WRITES) - 1n) << BigInt(state.ledger.count);
  world.log(`the volume of ${server.name} is backed up`);
  await goOn(world, dice, dice.pick([3, 15]));
  if (state.servers.get(server.name)?.disk !== disk) return;
  world.note('a volume is rolled back');
  if (backup.log !== undefined) state.ledger.waived |= untold;
  // A tail that the backup brings back needs no second Event.
  state.ledger.waived |= state.ledger.discarded;
  Object.assign(disk, backup);
  destroy(world, server);
}

async function restoreDump(world, dice) {
  const { state } = world;
  if (state.force !== undefined) removeForce(world);
  if (!(await stopAll(world))) return;
  const { masters: [pod] = [], forcedMaster } = clusterOf(world).status?.redis ?? {};
  const disk = pod && diskOf(world, pod);
  if (disk === undefined || forcedMaster?.pod !== undefined) return;
  world.note('a dump is restored with force-master');
  Object.assign(disk, { dump: foreignDump(world, dice.pick([0, 50, 900_000])), log: undefined });
  if (dice.chance(0.5)) disk.history = undefined;
  forgetDestroyed(state);
  forceMaster(world, pod);
  await resize(world, dice.between(2, 3));
  await live(world, 6);
}

/** The master of another cluster, which runs the same scripts and has no password, gets the IP of a pod that is gone. */
async function reuseIp(world, dice) {
  const { state, now } = world;
  const server = victimOf(world, dice);
  if (server === undefined) return;
  world.note('the neighbour gets a freed IP');
  const { name } = server;
  const { data, position } = foreignDump(world, 7000);
  state.neighbour = {
    ...{ name: 'neighbour', hasIpOf: name, ip: podOf(world, server).status.podIP, staleUntil: now + STALE_DNS_MS },
    ...{ data, ...position, backlogFrom: 0, runId: newId(world), isMaster: true, admitsReplicas: true },
    ...{ settings: server.settings, logins: [], replicas: new Map() },
  };
  destroy(world, server);
  if (dice.chance(0.7)) state.unscheduled.add(name);
  await goOn(world, dice, dice.pick([5, 28]));
}

async function recreate(world, dice) {
  world.note('the cluster is created again over its claims');
  removeForce(world);
  remove(world, clusterOf(world));
  await createCluster(world, { redis: { replicas: dice.between(1, 3) } });
}

/** In a gentle history, and there only, no acknowledged write may be lost. An edit or an eviction takes each fault's place. */
function fault(weight, run) {
  return {
    weight,
    run(world, dice) {
      if (world.state.isGentle) return dice.pick([evict, editSpec])(world, dice);
      world.state.isHarmed = true;
      return run(world, dice);
    },
  };
}

function editSpec(world, dice) {
  return edit(world, clusterOf(world), dice.pick(EDITS)(dice));
}

export const actions = {
  sync: { weight: 14, run: sync },
  controllers: { weight: 10, run: runControllers },
  wait: { weight: 5, run: (world, dice) => goOn(world, dice, dice.pick([3, 3, 6, 15, 35])) },
  edit: { weight: 6, run: editSpec },
  evict: { weight: 4, run: evict },
  stopAndStart: { weight: 1, run: stopAndStart },
  switchLog: { weight: 1, run: (world, dice) => setDirectives(world, `appendonly ${dice.pick(['yes', 'no'])}`) },
  idle: { weight: 1, run: ({ state }) => (state.areClientsIdle = !state.areClientsIdle) },
  slowLoading: { weight: 1, run: ({ state }, dice) => (state.loadSeconds = dice.pick([0, 3, 12])) },
  snapshot: {
    weight: 2,
    run(world, dice) {
      const able = serversOf(world).filter((server) => !server.isFrozen && !isLoading(world, server));
      for (const server of able) if (dice.chance(0.5)) save(world, server);
    },
  },
  mend: { weight: 2, run: mendLinks },
  crash: fault(4, crash),
  cutLinks: fault(3, cutLinks),
  freeze: fault(1, freeze),
  loseMaster: fault(3, loseMaster),
  leaveReplicaBehind: fault(2, leaveReplicaBehind),
  loseVolume: fault(2, loseVolume),
  fillVolumes: fault(1, fillVolumes),
  rollBackVolume: fault(1, rollBackVolume),
  restoreDump: fault(1, restoreDump),
  reuseIp: fault(1, reuseIp),
  deleteChild: fault(1, POD_ACTIONS.deleteChild.run),
  recreate: fault(1, recreate),
};
