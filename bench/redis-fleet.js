// Many live RedisClusters, as host processes under the real Metacontroller. README.md has the method.
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { ROOT } from '#support/paths.js';
import { eventually } from '#support/processes.js';
import * as faults from '../test/torture/faults.js';
import { History } from '../test/torture/history.js';
import { startLab, stopLab } from '../test/torture/lab.js';
import { expectWritesElsewhere, wait } from '../test/torture/moves.js';
import { imageOf } from '../test/torture/node/images.js';
import { REDIS_CLUSTER } from '../test/torture/node/store.js';
import { isInSandbox, lacksSandbox, runInSandbox } from '../test/torture/sandbox.js';
import { cpuSeconds, peakMebibytes } from './lib/accounting.js';
import { describeMachine, figure, median, printTable, spread, verdict } from './lib/report.js';

const SERVER = '7.0';
const AT_ONCE = 10;
const FAILOVERS = 3;

const options = new Command('npm run bench:redis-fleet --')
  .option('--clusters <count>', 'how many are at rest', Number, 100)
  .option('--servers <count>', 'in each of them', Number, 1)
  .option('--hung <count>', 'how many of them are then frozen', Number, 40)
  .option('--seconds <count>', 'how long the rest is measured', Number, 60)
  .option('--checkout <directory>', 'the built Keelhook to run', (text) => resolve(text), ROOT)
  .option('--driver-flags <flags...>', 'for Metacontroller, each without its dashes', [])
  .parse()
  .opts();

/** The stand-in kubelet binds a PVC to no volume, and Keelhook would then have none to read. */
async function provideVolume(api, claim) {
  const { namespace, name, uid } = claim.metadata;
  const spec = {
    ...{ accessModes: claim.spec.accessModes, capacity: claim.spec.resources.requests, hostPath: { path: '/none' } },
    claimRef: { namespace, name, uid },
  };
  await api.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: uid }, spec });
  await api.patch(claim, { spec: { volumeName: uid } });
}

async function createCluster({ node, plane: { api }, output }, namespace) {
  const tenant = node.admit(namespace, join(output, namespace), () => {});
  const metadata = { namespace, name: 'db' };
  await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await api.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { password: namespace } });
  const redis = { replicas: options.servers, image: imageOf(SERVER) };
  const spec = { redis, sentinel: { replicas: 0 }, passwordSecret: { name: 'db', key: 'password' } };
  await api.create({ ...REDIS_CLUSTER, metadata, spec });
  const conditions = () => node.store.get(REDIS_CLUSTER.kind, namespace, 'db')?.status?.conditions ?? [];
  const holds = () => conditions().flatMap(({ type, status }) => (status === 'True' ? type : []));
  await eventually(`${namespace} to settle`, () => holds().join() === 'Ready', { seconds: 300, every: 500 });
  for (const claim of node.store.list('PersistentVolumeClaim', namespace)) await provideVolume(api, claim);
  return tenant;
}

async function createFleet(lab) {
  const namespaces = Array.from({ length: options.clusters }, (_, index) => `fleet-${index}`).values();
  const tenants = [];
  const creator = async () => {
    for (const namespace of namespaces) tenants.push(await createCluster(lab, namespace));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, creator));
  return tenants;
}

/** By the API server's own count. Of these resources, only Keelhook reads one by one. */
async function requestsSoFar({ mustKubectl }) {
  const lines = [
    ...(await mustKubectl(['get', '--raw', '/metrics'])).matchAll(/^apiserver_request_total(.*) (\S+)$/gm),
  ];
  const count = (resources, verbs) =>
    lines
      .filter(([, labels]) => new RegExp(`resource="(?:${resources})".*verb="(?:${verbs})"`).test(labels))
      .reduce((sum, [, , value]) => sum + Number(value), 0);
  const ours = 'pods|statefulsets|persistentvolumes|persistentvolumeclaims';
  return {
    Keelhook: count(ours, 'GET|LIST'),
    Metacontroller: count('redisclusters', 'GET|LIST'),
    writes: count(`${ours}|redisclusters|services|secrets|events`, 'POST|PUT|PATCH|APPLY|DELETE'),
  };
}

async function measureRest({ plane }) {
  let syncs = 0;
  const onLine = (line) => line.includes('"route":"sync"') && syncs++;
  const before = await requestsSoFar(plane);
  const cpu = cpuSeconds(plane.keelhookPid);
  plane.on('log', onLine);
  await wait(options.seconds);
  plane.off('log', onLine);
  const used = cpuSeconds(plane.keelhookPid) - cpu;
  const after = await requestsSoFar(plane);
  const rate = (name) => figure((after[name] - before[name]) / options.seconds);
  return {
    'Syncs a second': figure(syncs / options.seconds),
    "Keelhook's CPU, millicores": figure((1000 * used) / options.seconds),
    "Keelhook's API requests a second": rate('Keelhook'),
    "Metacontroller's API requests a second": rate('Metacontroller'),
    Writes: after.writes - before.writes,
    "Keelhook's peak memory, MiB": figure(peakMebibytes(plane.keelhookPid)),
  };
}

/** The longest pause in writes, in seconds, each time that the master of a cluster with no sentinels is harmed. */
async function pausesAfter(cluster, harm) {
  const pauses = [];
  while (pauses.length < FAILOVERS) {
    await cluster.settled();
    const [{ master, clients }, start] = [cluster, Date.now()];
    const heal = await harm(cluster, master);
    await expectWritesElsewhere(cluster, clients.plain, master, 200);
    await wait(2);
    await cluster.write(5);
    pauses.push(clients.plain.longestPause(start));
    await heal?.();
  }
  return pauses;
}

async function measureFailovers(lab, hung) {
  const harms = { 'The master dies': faults.killForGood, "The master's pod is deleted": faults.deletePod };
  const measureEach = async (cluster) => {
    const pauses = {};
    for (const [event, harm] of Object.entries(harms)) pauses[event] = await pausesAfter(cluster, harm);
    return pauses;
  };
  const { failures, measured } = await new History(lab, {
    name: 'failovers',
    setup: { server: SERVER, replicas: 2, password: true },
    pace: { waits: false, everyMs: 25, timeoutMs: 1000 },
    async play(cluster) {
      const calm = await measureEach(cluster);
      for (const pod of hung.flatMap(({ pods }) => pods)) pod.container.freeze({ onlyServer: true });
      await wait(30);
      const troubled = await measureEach(cluster);
      await cluster.recoverAndJudge();
      return Object.keys(harms).map((event) => ({
        ...verdict(event, [median(troubled[event]) / median(calm[event])], { atMost: 1.5 }),
        'Pause, s': spread(calm[event]),
        [`With ${hung.length} hung, s`]: spread(troubled[event]),
      }));
    },
  }).run();
  if (failures.length > 0) throw new Error(failures.map(({ text }) => text).join('; '));
  return measured;
}

if (isInSandbox) {
  const lab = await startLab({ ...options, driverFlags: options.driverFlags.map((flag) => `--${flag}`) });
  console.log(describeMachine());
  const tenants = await createFleet(lab);
  // Each volume is patched once, within a minute.
  await wait(70);
  const rest = Object.entries(await measureRest(lab));
  printTable(
    `${options.clusters} RedisClusters at rest, each of ${options.servers} servers`,
    rest.map(([Measure, Value]) => ({ Measure, Value })),
  );
  if (options.hung > 0) printTable('Failover', await measureFailovers(lab, tenants.slice(0, options.hung)));
  await stopLab(lab);
  process.exit(0);
}
const reason = process.env.METACONTROLLER_BIN
  ? await lacksSandbox([SERVER])
  : 'set METACONTROLLER_BIN and UPSTREAM_DIR';
if (reason) console.error(`The fleet cannot run: ${reason}`);
process.exit(reason ? 2 : await runInSandbox());
