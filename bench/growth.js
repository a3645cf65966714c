// What ten times the pods or files costs.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { MAIN } from '#support/cli.js';
import { peakMebibytes } from './lib/accounting.js';
import { interleave } from './lib/load.js';
import { figure, median, printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoCluster, prestoReview } from './lib/review.js';
import { keelhook, launch, SERVER_CORE } from './lib/servers.js';
import { numbered, VARIANTS } from './lib/variants.js';
import { examples, syncBody } from './lib/worlds.js';

const SCHEDULE = { warmUp: { seconds: 4, calls: 500 }, rounds: 5, seconds: 0.7 };
const CHECK = { files: 300, rounds: 3 };

const catalogs = (count) =>
  Array.from({ length: count }, (_, index) => [`c${index}.properties`, 'connector.name=tpch\n']);

/** Large enough at the smaller size that what every call costs does not hide the growth. */
const SYNCS = [
  ['PravegaCluster', 'pods', 50, (spec, count) => (spec.pravega.segmentStoreReplicas = count)],
  ['RedisCluster', 'pods', 10, (spec, count) => (spec.redis.replicas = count)],
  ['Hazelcast', 'pods', 30, (spec, count) => (spec.clusterSize = count)],
  ['PrestoCluster', 'files', 100, (spec, count) => (spec.catalogConfig = Object.fromEntries(catalogs(count)))],
];

async function syncGrowth(site, [kind, unit, count, resize]) {
  const loads = [];
  for (const size of [count, count * 10]) {
    const example = examples().find(({ object }) => object.kind === kind);
    resize(example.object.spec, size);
    const path = `/sync/${example.operator.type.plural}`;
    const nextRequest = numbered(path, await syncBody(example), site.token, VARIANTS.newParent);
    const server = await launch(site, keelhook, prestoReview('first'));
    // Metacontroller never syncs one parent twice at once.
    loads.push({ ...server, port: server.hookPort, nextRequest, expected: '"status":{', connections: 1 });
  }
  const times = (await interleave(loads, SCHEDULE)).map((result) => result.cpuMicroseconds.map((time) => time / 1000));
  const memory = loads.map(({ pid }) => peakMebibytes(pid));
  await Promise.all(loads.map((server) => server.stop()));
  return { name: `\`/sync\`, ${kind}`, sizes: `${count} → ${count * 10} ${unit}`, times, memory };
}

function checkOnce(directory) {
  const onExit = 'process.on("exit", () => console.log(JSON.stringify(process.resourceUsage())))';
  const argv = [process.execPath, `--import=data:text/javascript,${onExit}`, MAIN, 'check', directory];
  const output = execFileSync('taskset', ['--cpu-list', SERVER_CORE, ...argv], { encoding: 'utf8' });
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output.trim().split('\n').at(-1));
  return { time: (userCPUTime + systemCPUTime) / 1000, memory: maxRSS / 1024 };
}

function checkGrowth(site) {
  const directories = [CHECK.files, CHECK.files * 10].map((count) => {
    const directory = join(site.directory, `check-${count}`);
    mkdirSync(directory);
    for (let index = 0; index < count; index++) {
      writeFileSync(join(directory, `${index}.yaml`), stringify(prestoCluster(`analytics-${index}`)));
    }
    return directory;
  });
  const rounds = Array.from({ length: CHECK.rounds }, () => directories.map(checkOnce));
  const bySize = (measure) => [0, 1].map((size) => rounds.map((round) => round[size][measure]));
  const sizes = `${CHECK.files} → ${CHECK.files * 10} files`;
  return { name: '`check`', sizes, times: bySize('time'), memory: bySize('memory').map(median) };
}

export async function growth(site) {
  const results = [];
  for (const scenario of SYNCS) results.push(await syncGrowth(site, scenario));
  results.push(checkGrowth(site));
  const timeRatio = ({ times: [small, large] }) => ratios(large, small);
  const memoryRatio = ({ memory: [small, large] }) => large / small;

  printTable(
    'Ten times the size',
    results.map((result) => ({
      Call: result.name,
      Size: result.sizes,
      'CPU, ms': result.times.map(median).map(figure).join(' → '),
      'CPU ratio': spread(timeRatio(result)),
      'Peak memory, MiB': result.memory.map(figure).join(' → '),
    })),
  );
  const [steepest] = results.map(timeRatio).sort((a, b) => median(b) - median(a));
  return [
    verdict('Ten times the size: CPU, the worst case', steepest, { atMost: 11 }),
    verdict('Ten times the size: memory, the worst case', [Math.max(...results.map(memoryRatio))], { atMost: 11 }),
  ];
}
