// /sync for each kind's example, beside the baseline on the same body.
import { interleave, post } from './lib/load.js';
import { figure, median, printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { floor, keelhook, launch } from './lib/servers.js';
import { numbered, VARIANTS } from './lib/variants.js';
import { examples, syncBody } from './lib/worlds.js';

const SCHEDULE = { warmUp: { seconds: 2, calls: 10_000 }, rounds: 5, seconds: 0.7 };

const CACHED = [
  { name: 'a new spec', variant: VARIANTS.newSpec, atMost: 3 },
  { name: 'a child changed', variant: VARIANTS.newChild },
  { name: 'a resync', atMost: 2 },
];
const UNCACHED = [{ name: 'any sync', atMost: 3 }];

export async function sync(site) {
  const bare = await launch(site, floor, prestoReview('first'));
  const own = await launch(site, keelhook, prestoReview('first'));
  const results = [];
  for (const example of examples()) {
    const { kind, plural } = example.operator.type;
    const [path, body] = [`/sync/${plural}`, await syncBody(example)];
    const requests = [post(path, body, site.token)];
    const cases = example.operator.isCacheable ? CACHED : UNCACHED;
    const loads = cases.map(({ variant }) => ({
      ...own,
      port: own.hookPort,
      expected: '"status":{',
      ...(variant ? { nextRequest: numbered(path, body, site.token, variant) } : { requests }),
    }));
    const measured = await interleave([{ ...bare, requests, expected: '"allowed":true' }, ...loads], SCHEDULE);
    const [least, ...ours] = measured.map(({ cpuMicroseconds }) => cpuMicroseconds);
    for (const [index, { name, atMost }] of cases.entries()) {
      const times = ours[index];
      results.push({ kind, name, atMost, size: body.length, least, times, ratio: ratios(times, least) });
    }
  }
  await Promise.all([bare.stop(), own.stop()]);

  printTable(
    '/sync, CPU a call',
    results.map(({ kind, name, size, least, times, ratio }) => ({
      Kind: kind,
      Case: name,
      'Body, kB': figure(size / 1000),
      'The baseline, µs': figure(median(least)),
      'Keelhook, µs': spread(times),
      Ratio: spread(ratio),
    })),
  );
  return results
    .filter(({ atMost }) => atMost !== undefined)
    .map(({ kind, name, ratio, atMost }) =>
      verdict(`CPU per \`/sync\`, ${kind}, ${name}: ÷ the baseline`, ratio, { atMost }),
    );
}
