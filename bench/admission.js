// /mutate beside its peers: CPU, latency and memory.
import assert from 'node:assert/strict';
import jsonPatch from 'fast-json-patch';
import { reviewOf } from '#support/offline.js';
import { peakMebibytes } from './lib/accounting.js';
import { callOnce, interleave, post } from './lib/load.js';
import { figure, printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { controllerRuntime, floor, keelhook, launch, pepr, silentPepr } from './lib/servers.js';
import { examples, syncBody } from './lib/worlds.js';

const SCHEDULE = { warmUp: { seconds: 4, calls: 20_000 }, rounds: 9, seconds: 2 };
const ONE_AT_A_TIME = { warmUp: { seconds: 1, calls: 1 }, rounds: 5, seconds: 1 };
const DIFFERENT_REVIEWS = 2000;

async function patchedBy(server, review) {
  const { response } = await callOnce(server, post(server.path, review));
  const { object } = JSON.parse(review).request;
  jsonPatch.applyPatch(object, JSON.parse(Buffer.from(response.patch, 'base64')), true);
  // Pepr marks whatever it has seen.
  if (object.metadata.annotations?.['bench.pepr.dev/presto'])
    delete object.metadata.annotations['bench.pepr.dev/presto'];
  return { ...object, metadata: { annotations: {}, ...object.metadata } };
}

/** So that the memory of Keelhook is that of a process that serves every kind. */
async function loadEveryKind(server, token) {
  for (const example of examples()) {
    const review = JSON.stringify(reviewOf(example.object));
    for (const path of ['/mutate', '/validate']) await callOnce(server, post(path, review));
    const sync = post(`/sync/${example.operator.type.plural}`, await syncBody(example), token);
    await callOnce({ ...server, port: server.hookPort }, sync);
  }
}

export async function admission(site) {
  const reviews = Array.from({ length: DIFFERENT_REVIEWS }, (_, index) => prestoReview(`analytics-${index}`));
  const servers = [];
  for (const contestant of [floor, keelhook, pepr, silentPepr, controllerRuntime]) {
    servers.push(await launch(site, contestant, reviews[0]));
  }
  const [, own, ...peers] = servers;
  for (const peer of peers) {
    assert.deepEqual(await patchedBy(peer, reviews[1]), await patchedBy(own, reviews[1]), `${peer.name} differs`);
  }
  await loadEveryKind(own, site.token);

  const loads = servers.map((server) => ({
    ...server,
    requests: reviews.map((review) => post(server.path, review)),
    expected: '"allowed":true',
  }));
  const results = (await interleave(loads, SCHEDULE)).map((result, index) => ({
    ...result,
    name: servers[index].name,
    memory: peakMebibytes(servers[index].pid),
  }));
  // Keelhook works on calls that arrive together as a batch, from which a lone call gains nothing.
  const lone = await interleave(
    loads.slice(0, 2).map((load) => ({ ...load, connections: 1 })),
    ONE_AT_A_TIME,
  );
  await Promise.all(servers.map((server) => server.stop()));

  printTable(
    `/mutate, a review of ${figure(reviews[0].length / 1000)} kB`,
    results.map(({ name, cpuMicroseconds, perSecond, p99, memory }) => ({
      Server: name,
      'CPU a call, µs': spread(cpuMicroseconds),
      'Calls a second': spread(perSecond),
      'p99, ms': spread(p99),
      'Peak memory, MiB': figure(memory),
    })),
  );
  printTable(
    '/mutate, one call at a time',
    lone.map(({ cpuMicroseconds }, index) => ({
      Server: servers[index].name,
      'CPU a call, µs': spread(cpuMicroseconds),
      Ratio: spread(ratios(cpuMicroseconds, lone[0].cpuMicroseconds)),
    })),
  );
  const [bare, ours, theirs, , go] = results;
  const cpu = (a, b) => ratios(a.cpuMicroseconds, b.cpuMicroseconds);
  return [
    verdict('CPU per `/mutate`: Pepr ÷ Keelhook', cpu(theirs, ours), { atLeast: 5 }),
    verdict('CPU per `/mutate`: Keelhook ÷ controller-runtime', cpu(ours, go), { atMost: 0.35 }),
    verdict('CPU per `/mutate`: Keelhook ÷ the baseline', cpu(ours, bare), { atMost: 1.6 }),
    verdict('p99 at 16 connections: Pepr ÷ Keelhook', ratios(theirs.p99, ours.p99), { atLeast: 5 }),
    verdict('Memory under load: Pepr ÷ Keelhook', [theirs.memory / ours.memory], { atLeast: 2.3 }),
  ];
}
