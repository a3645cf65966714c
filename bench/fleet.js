// Many PrestoClusters on a real control plane, under the real Metacontroller.
// Numbers after `--` are the sizes of the fleets, and flags go to Metacontroller.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { presto } from '#dist/operators/presto/index.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { hasUpstream } from '#support/paths.js';
import { eventually } from '#support/processes.js';
import { cpuSeconds, peakMebibytes } from './lib/accounting.js';
import { startMetacontroller } from './lib/metacontroller.js';
import { describeMachine, figure, median, printTable } from './lib/report.js';
import { prestoCluster } from './lib/review.js';

const CLIENTS = 8;
const QUIET_SECONDS = 5;
const POLL = { seconds: 900, every: 1000 };

async function forEachAtOnce(items, work) {
  const queue = items.values();
  const client = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

const syncsIn = (lab) => lab.service.logs().filter(({ route }) => route === 'sync');

function writesIn(lab) {
  const ours = [lab.account.username, lab.driverAccount.username];
  return lab.plane.writes().filter(({ user }) => ours.includes(user.username));
}

/** Waits until each parent has been synced since `since`, and then until syncs and writes have stopped. */
async function awaitRest(lab, count, since) {
  await eventually(
    'the fleet to come to rest',
    async () => {
      const before = lab.service.stderr.length;
      await sleep(QUIET_SECONDS * 1000);
      if (lab.service.stderr.length > before) return false;
      // A throttled Metacontroller writes for long between two syncs.
      if (Date.now() - Date.parse(writesIn(lab).at(-1)?.stageTimestamp) < QUIET_SECONDS * 1000) return false;
      const synced = syncsIn(lab).filter(({ time, status }) => time >= since && status === 200);
      return new Set(synced.map(({ uid }) => uid)).size === count;
    },
    { ...POLL, every: 0 },
  );
}

/** What the fleet does, and costs, from `change` until it rests. */
async function phase(lab, pids, parents, change) {
  const cpu = () => Object.values(pids).map(cpuSeconds);
  const [began, cpuBefore] = [Date.now(), cpu()];
  await forEachAtOnce(parents, change);
  const changeSeconds = (Date.now() - began) / 1000;
  await awaitRest(lab, parents.length, began);
  const writeTimes = writesIn(lab).map(({ stageTimestamp }) => Date.parse(stageTimestamp));
  const syncs = syncsIn(lab).filter(({ time }) => time >= began);
  return {
    changeSeconds,
    syncs,
    writes: writeTimes.filter((time) => time >= began).length,
    seconds: (Math.max(writeTimes.at(-1), syncs.at(-1).time) - began) / 1000,
    cpu: cpu().map((seconds, index) => seconds - cpuBefore[index]),
  };
}

async function ensureComplete({ api }, namespace, count) {
  const parents = await api.list(presto.type, namespace);
  const deployments = await api.list({ apiVersion: 'apps/v1', kind: 'Deployment' }, namespace);
  const current = parents.filter(({ metadata, status }) => status?.observedGeneration === metadata.generation);
  if (current.length !== count || deployments.length !== 2 * count) {
    throw new Error(
      `of ${count} parents, ${current.length} have a status; there are ${deployments.length} Deployments`,
    );
  }
}

async function runFleet(count, flags) {
  const cleanUps = [];
  const lab = await startLab({ teardown: (cleanUp) => cleanUps.push(cleanUp), passing: () => true }, [presto]);
  const metacontroller = await startMetacontroller(lab, flags);
  const pidOf = (name) => Number(readFileSync(join(lab.state, `${name}.pid`), 'utf8'));
  const pids = {
    Keelhook: lab.service.pid,
    Metacontroller: metacontroller.pid,
    ...Object.fromEntries(['apiserver', 'etcd', 'controller-manager'].map((name) => [name, pidOf(name)])),
  };
  const namespace = await lab.createNamespace();
  const parents = Array.from({ length: count }, (_, index) => prestoCluster(`analytics-${index}`, namespace));

  const creation = await phase(lab, pids, parents, (parent) => lab.api.create(parent));
  const requests = await metacontroller.apiRequests();
  await ensureComplete(lab, namespace, count);
  // A settled parent is not synced at all, which would prove nothing.
  const touch = (parent) => lab.api.patch(parent, { metadata: { annotations: { 'example.com/touched': 'true' } } });
  const resync = await phase(lab, pids, parents, touch);

  const processes = Object.entries(pids).map(([name, pid], index) => ({
    Process: name,
    'CPU to settle, s': figure(creation.cpu[index]),
    'CPU to sync each again, s': figure(resync.cpu[index]),
    'Peak memory, MiB': figure(peakMebibytes(pid)),
  }));
  await metacontroller.stop();
  for (const cleanUp of cleanUps) await cleanUp();
  return { count, creation, resync, requests, processes };
}

function summarize({ count, creation, resync, requests }) {
  return {
    PrestoClusters: count,
    'Time to create them, s': figure(creation.changeSeconds),
    'Time to settle, s': figure(creation.seconds),
    Syncs: creation.syncs.length,
    'Of those, refused as stale': creation.syncs.filter(({ status }) => status === 429).length,
    'Median sync, ms': figure(median(creation.syncs.map(({ ms }) => ms))),
    Writes: creation.writes,
    "Metacontroller's API requests a second": figure(requests / creation.seconds),
    'Once settled: time to sync each again, s': figure(resync.seconds),
    'Once settled: syncs': resync.syncs.length,
    'Once settled: writes': resync.writes,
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
const fleets = [];
for (const count of sizes.length > 0 ? sizes : [50, 500]) fleets.push(await runFleet(count, flags));

const summaries = fleets.map(summarize);
const columnsOf = (measure) =>
  Object.fromEntries(summaries.map((all) => [`${all.PrestoClusters} clusters`, all[measure]]));
const [, ...measures] = Object.keys(summaries[0]);
printTable(
  'Fleet',
  measures.map((measure) => ({ Measure: measure, ...columnsOf(measure) })),
);
for (const { count, processes } of fleets) printTable(`Processes, ${count} PrestoClusters`, processes);
