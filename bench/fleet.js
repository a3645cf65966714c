// Parents of mixed kinds on a real control plane, under the real Metacontroller. README.md has the method.
// Numbers after `--` are the sizes of the fleets, and flags go to Metacontroller.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { operators } from '#dist/operators/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { EXAMPLES, hasUpstream, readObjects } from '#support/paths.js';
import { eventually } from '#support/processes.js';
import { cpuSeconds, peakMebibytes } from './lib/accounting.js';
import { startMetacontroller } from './lib/metacontroller.js';
import { describeMachine, figure, median, printTable } from './lib/report.js';
import { SECRETS } from './lib/worlds.js';

const CLIENTS = 8;
/** An autoscaler first reports after 15 s, and a RedisCluster tells of a missing pod after 30 s. */
const QUIET_SECONDS = 35;
const REST_SECONDS = 60;
const NEAR_SECONDS = 300;
/** What each namespace gets. */
const PARENTS = ['presto-autoscaled', 'pravega-v1beta1', 'redis-sentinel', 'hazelcast-structures'].flatMap((name) =>
  readObjects(`${EXAMPLES}/${name}.yaml`),
);
const served = operators.filter(({ definition }) => definition.name !== 'risingwave');

async function forEachAtOnce(items, work) {
  const queue = items.values();
  const client = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

const within = (namespace) => (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
const syncsSince = (lab, since) => lab.service.logs().filter(({ route, time }) => route === 'sync' && time >= since);
const countSynced = (syncs) => new Set(syncs.filter(({ status }) => status === 200).map(({ uid }) => uid)).size;

function writesSince(lab, since) {
  const ours = [lab.account.username, lab.driverAccount.username];
  return lab.plane
    .writes()
    .filter(({ user }) => ours.includes(user.username))
    .map(({ stageTimestamp, verb, requestURI }) => ({ time: Date.parse(stageTimestamp), verb, requestURI }))
    .filter(({ time }) => time >= since);
}

/** A Deployment that misses its deadline changes its parent's status, so the fleet is not yet at rest. */
async function isDeadlineNear({ api }) {
  const isNear = ({ spec, status }) => {
    const { reason, lastUpdateTime } = status.conditions.find(({ type }) => type === 'Progressing');
    const secondsLeft = spec.progressDeadlineSeconds - (Date.now() - Date.parse(lastUpdateTime)) / 1000;
    return reason !== 'ProgressDeadlineExceeded' && secondsLeft < NEAR_SECONDS;
  };
  return (await api.list({ apiVersion: 'apps/v1', kind: 'Deployment' })).some(isNear);
}

/** Waits until each parent has been synced, and writes have stopped. Some kinds go on syncing at rest. */
function awaitRest(lab, count, since) {
  const hasSettled = async () =>
    Date.now() - writesSince(lab, since).at(-1).time > QUIET_SECONDS * 1000 &&
    countSynced(syncsSince(lab, since)) === count &&
    !(await isDeadlineNear(lab));
  return eventually('the fleet to come to rest', hasSettled, { seconds: 3000, every: 15_000 });
}

/** What the fleet does, and costs, during `action`. */
async function phase(lab, { pids, apiRequests }, action) {
  const cpu = () => Object.values(pids).map(cpuSeconds);
  const [began, cpuBefore, requestsBefore] = [Date.now(), cpu(), await apiRequests()];
  await action(began);
  const writes = writesSince(lab, began);
  return {
    seconds: (Date.now() - began) / 1000,
    secondsToLastWrite: (writes.at(-1)?.time - began) / 1000,
    cpu: cpu().map((seconds, index) => seconds - cpuBefore[index]),
    requests: (await apiRequests()) - requestsBefore,
    syncs: syncsSince(lab, began),
    writes,
  };
}

/** With no node, every Deployment misses its deadline after ten minutes. */
const isStalled = ({ type, status, reason }) =>
  type === 'Stalled' && status === 'True' && reason !== 'ProgressDeadlineExceeded';

async function ensureCurrent({ api }, count) {
  const lists = await Promise.all(served.map(({ type }) => api.list(type)));
  const isCurrent = ({ metadata, status }) =>
    status !== undefined &&
    (status.observedGeneration ?? metadata.generation) === metadata.generation &&
    !status.conditions?.some(isStalled);
  const current = lists.flat().filter(isCurrent).length;
  if (current !== count) throw new Error(`of ${count} parents, ${current} have a current status and are not stalled`);
}

async function runFleet(size, flags) {
  const cleanUps = [];
  const lab = await startLab({ teardown: (cleanUp) => cleanUps.push(cleanUp), passing: () => true }, served);
  const metacontroller = await startMetacontroller(lab, flags);
  const pidOf = (name) => Number(readFileSync(join(lab.state, `${name}.pid`), 'utf8'));
  const pids = {
    Keelhook: lab.service.pid,
    Metacontroller: metacontroller.pid,
    ...Object.fromEntries(['apiserver', 'etcd', 'controller-manager'].map((name) => [name, pidOf(name)])),
  };
  const meters = { pids, apiRequests: metacontroller.apiRequests };
  const parents = [];
  await forEachAtOnce(Array.from({ length: Math.ceil(size / PARENTS.length) }), async () => {
    const namespace = await lab.createNamespace();
    for (const secret of SECRETS.map(within(namespace))) await lab.api.create(secret);
    parents.push(...PARENTS.map(within(namespace)));
  });

  const creation = await phase(lab, meters, async (began) => {
    await forEachAtOnce(parents, (parent) => lab.api.create(parent));
    await awaitRest(lab, parents.length, began);
  });
  await ensureCurrent(lab, parents.length);
  const rest = await phase(lab, meters, () => sleep(REST_SECONDS * 1000));
  // Some settled parents are not synced at all, which would prove nothing.
  const touch = (parent) => lab.api.patch(parent, { metadata: { annotations: { 'example.com/touched': 'true' } } });
  const resync = await phase(lab, meters, async (began) => {
    await forEachAtOnce(parents, touch);
    const isDone = () => countSynced(syncsSince(lab, began)) === parents.length;
    await eventually('each parent to be synced', isDone, { seconds: 900, every: 5000 });
    await sleep(5000);
  });

  const processes = Object.entries(pids).map(([name, pid], index) => ({
    Process: name,
    'CPU to settle, s': figure(creation.cpu[index]),
    'CPU at rest, millicores': figure((1000 * rest.cpu[index]) / rest.seconds),
    'Peak memory, MiB': figure(peakMebibytes(pid)),
  }));
  await metacontroller.stop();
  for (const cleanUp of cleanUps) await cleanUp();
  return { count: parents.length, creation, rest, resync, processes };
}

function summarize({ creation, rest, resync }) {
  return {
    'Time to settle, s': figure(creation.secondsToLastWrite),
    Syncs: creation.syncs.length,
    'Of those, refused as stale': creation.syncs.filter(({ status }) => status === 429).length,
    Writes: creation.writes.length,
    'At rest: syncs a second': figure(rest.syncs.length / rest.seconds),
    'At rest: median sync, ms': figure(median(rest.syncs.map(({ ms }) => ms))),
    "At rest: Metacontroller's API requests a second": figure(rest.requests / rest.seconds),
    'At rest: writes': rest.writes.length,
    'Writes when each is synced again': resync.writes.length,
  };
}

const lacking =
  process.env.METACONTROLLER_BIN && hasUpstream ? await lacksControlPlane() : 'set METACONTROLLER_BIN and UPSTREAM_DIR';
if (lacking) {
  console.error(`The fleet cannot run: ${lacking}`);
  process.exit(2);
}
const words = process.argv.slice(2);
const flags = words.filter((word) => word.startsWith('--'));
const sizes = words.filter((word) => !flags.includes(word)).map(Number);
console.log(describeMachine());
for (const size of sizes.length > 0 ? sizes : [2000]) {
  const fleet = await runFleet(size, flags);
  const rows = Object.entries(summarize(fleet)).map(([Measure, Value]) => ({ Measure, Value }));
  printTable(`${fleet.count} parents`, rows);
  printTable(`Processes, ${fleet.count} parents`, fleet.processes);
  for (const { verb, requestURI } of [...fleet.rest.writes, ...fleet.resync.writes])
    console.log(`Written after the fleet had settled: ${verb} ${requestURI}`);
}
