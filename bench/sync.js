// /sync for each kind's example, beside the baseline on the same body.
import { interleave, post } from './lib/load.js';
import { figure, median, printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { floor, keelhook, launch } from './lib/servers.js';
import { examples, syncBody } from './lib/worlds.js';

const SCHEDULE = { warmUp: { seconds: 2, calls: 10_000 }, rounds: 5, seconds: 0.7 };

export async function sync(site) {
  const bare = await launch(site, floor, prestoReview('first'));
  const own = await launch(site, keelhook, prestoReview('first'));
  const results = [];
  for (const example of examples()) {
    const { kind, plural } = example.operator.type;
    const body = await syncBody(example);
    const requests = [post(`/sync/${plural}`, body, site.token)];
    const loads = [
      { ...bare, requests, expected: '"allowed":true' },
      { ...own, port: own.hookPort, requests, expected: '"status":{' },
    ];
    const [least, ours] = (await interleave(loads, SCHEDULE)).map(({ cpuMicroseconds }) => cpuMicroseconds);
    results.push({ kind, size: body.length, least, ours, ratio: ratios(ours, least) });
  }
  await Promise.all([bare.stop(), own.stop()]);

  printTable(
    '/sync, CPU a call',
    results.map(({ kind, size, least, ours, ratio }) => ({
      Kind: kind,
      'Body, kB': figure(size / 1000),
      'The baseline, µs': figure(median(least)),
      'Keelhook, µs': spread(ours),
      Ratio: spread(ratio),
    })),
  );
  return results.map(({ kind, ratio }) => verdict(`CPU per \`/sync\`, ${kind}: ÷ the baseline`, ratio, { atMost: 3 }));
}
