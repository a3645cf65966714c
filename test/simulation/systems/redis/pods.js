// The kubelet's side: volumes, mounted files, probes and grace periods. The clock of all processes runs here too.
import { configMapName, REFRESH_ANNOTATION, usersSecretName } from '#dist/operators/redis/names.js';
import { ALONE_KEY } from '#dist/operators/redis/scripts/library.js';
import { crashPod } from '../../kubelet.js';
import { CLAIM } from '../../kubernetes.js';
import { newAgent, runAgent } from './agent.js';
import { runClients } from './clients.js';
import { secondsSince, SERVERS } from './network.js';
import { stop } from './pre-stop.js';
import { checkKill } from './promises.js';
import { settingsOf } from './rendered.js';
import { persist, replicate } from './replication.js';
import { runSentinels, startSentinel } from './sentinels.js';
import { isLinkUp, isLoading, isMisconfigured, killServer, startServer } from './server.js';

const TICK_MS = 500;
const MOUNT_SECONDS = 40;
const SENTINEL_LIVENESS_SECONDS = 60;

export const isServer = ({ metadata }) => metadata.name.startsWith(`${SERVERS}-`);
export const processOf = ({ state }, name) => state.servers.get(name) ?? state.sentinels.get(name);
const filesOf = ({ api }) => api.get('ConfigMap', configMapName('demo'))?.data;

export function diskOf({ api, state }, name) {
  const uid = api.get(CLAIM, `redis-${name}`)?.metadata.uid;
  if (uid !== undefined && !state.disks.has(uid)) state.disks.set(uid, {});
  return state.disks.get(uid);
}

/** The admin password stands for all three. */
function loginOf({ api }) {
  const admin = api.get('Secret', usersSecretName('demo'))?.data?.admin;
  return admin && atob(admin);
}

/** Mounted files change late, unless the pod is new or its annotations change. */
function mountOf(world, pod) {
  const { mounts, lostNodes } = world.state;
  const { name, uid, annotations } = pod.metadata;
  const before = mounts.get(name);
  const mark = annotations[REFRESH_ANNOTATION];
  const isFresh = before?.uid === uid && before.mark === mark && secondsSince(world, before.at) < MOUNT_SECONDS;
  if (isFresh || (before && lostNodes.has(name))) return before;
  const [files, login] = [filesOf(world) ?? before.files, loginOf(world) ?? before.login];
  const mount = { uid, mark, at: world.now, files, login, alone: files[ALONE_KEY] };
  mounts.set(name, mount);
  return mount;
}

export function start(world, pod) {
  const { name } = pod.metadata;
  if (world.state.unscheduled.has(name)) return 'Unschedulable';
  if (filesOf(world) === undefined || loginOf(world) === undefined) return 'ContainerCreating';
  const { files, login } = mountOf(world, pod);
  if (!isServer(pod)) return void startSentinel(world, name, login);
  const server = startServer(world, name, diskOf(world, name), settingsOf(files, pod), login);
  server.agent = newAgent(world);
  return undefined;
}

export function kill(world, { metadata: { name } }) {
  const server = world.state.servers.get(name);
  if (server) killServer(world, server);
  else world.state.sentinels.delete(name);
}

export function shutDown(world, pod) {
  const server = world.state.servers.get(pod.metadata.name);
  if (server === undefined) return kill(world, pod);
  server.stopping ??= { since: world.now, script: stop(world, server) };
  return 'not yet';
}

export function isReady(world, { metadata: { name } }) {
  const process = processOf(world, name);
  if (process === undefined || process.isFrozen) return false;
  if (process.disk === undefined) return process.watch !== undefined;
  return !isLoading(world, process) && (process.isMaster || isLinkUp(world, process));
}

function goOnStopping(world, server) {
  const { stopping, settings, isFrozen } = server;
  if (!isFrozen && stopping.script.next().done) return killServer(world, server);
  if (secondsSince(world, stopping.since) < settings.graceSeconds) return undefined;
  world.note('a grace period runs out');
  killServer(world, server);
  return server.isDoomedByUs && !isFrozen ? checkKill(world, server, 'the end of a rollout') : undefined;
}

/** A probe that the script does not know fails, and one that sends PING fails on MISCONF. */
function probeServer(world, server, pod) {
  const { liveness, livenessSeconds } = server.settings;
  const isAlive = liveness !== undefined && !server.isFrozen && !(/ping/i.test(liveness) && isMisconfigured(server));
  if (isAlive) server.aliveAt = world.now;
  if (secondsSince(world, server.aliveAt) < livenessSeconds) return;
  crashPod(world, pod, true);
  checkKill(world, server, 'the liveness probe');
}

function probeSentinel(world, sentinel) {
  const pod = world.api.get('Pod', sentinel.name);
  if (!sentinel.isFrozen && mountOf(world, pod).login === sentinel.login) sentinel.aliveAt = world.now;
  if (secondsSince(world, sentinel.aliveAt) >= SENTINEL_LIVENESS_SECONDS) crashPod(world, pod, true);
}

function runServer(world, server) {
  const pod = world.api.get('Pod', server.name);
  if (!server.isFrozen) {
    persist(world, server);
    runAgent(world, server, mountOf(world, pod));
  }
  if (server.stopping) goOnStopping(world, server);
  else if (server.settings.livenessSeconds !== undefined) probeServer(world, server, pod);
}

export function tick(world) {
  replicate(world);
  runSentinels(world);
}

/** Servers, agents, sentinels and clients go on until `time`, whatever Keelhook and Kubernetes do. */
export function runUntil(world, time) {
  const { state } = world;
  state.tickedAt ??= world.now;
  while (state.tickedAt + TICK_MS <= time && !world.violation) {
    world.now = state.tickedAt += TICK_MS;
    tick(world);
    for (const server of [...state.servers.values()]) runServer(world, server);
    if (world.now % 5000 === 0) for (const sentinel of [...state.sentinels.values()]) probeSentinel(world, sentinel);
    if (world.now % 1000 === 0 && !state.areClientsIdle) runClients(world);
  }
}
