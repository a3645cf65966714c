// The CPU that it takes to deny a spec with nearly as many wrong values as a spec may have values.
import { interleave, post } from './lib/load.js';
import { printTable, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { floor, keelhook, launch } from './lib/servers.js';

const WRONG_VALUES = 49_000;
const SCHEDULE = { warmUp: { seconds: 1, calls: 1 }, rounds: 5, seconds: 1 };

const wrong = (valueAt) => Array.from({ length: WRONG_VALUES }, (_, index) => valueAt(index));
const SPECS = {
  'a list': () => ({ env: wrong((index) => index) }),
  'a map': () => ({ catalogConfig: Object.fromEntries(wrong((index) => [`catalog-${index}.properties`, []])) }),
};

function reviewWith(spec) {
  const review = JSON.parse(prestoReview('analytics'));
  review.request.object.spec = spec;
  return JSON.stringify(review);
}

export async function denial(site) {
  const bare = await launch(site, floor, prestoReview('analytics'));
  const ours = await launch(site, keelhook, prestoReview('analytics'));
  const results = [];
  for (const [shape, spec] of Object.entries(SPECS)) {
    const load = { requests: [post('/mutate', reviewWith(spec()))], connections: 1 };
    const loads = [
      { ...bare, ...load, expected: '"allowed":true' },
      // The answer lists a hundred, and must have counted the rest.
      { ...ours, ...load, expected: `and ${WRONG_VALUES - 100} more` },
    ];
    const [parsing, denying] = (await interleave(loads, SCHEDULE)).map(({ cpuMicroseconds }) =>
      cpuMicroseconds.map((time) => time / 1000),
    );
    results.push({ shape, parsing, denying });
  }
  await Promise.all([bare.stop(), ours.stop()]);
  printTable(
    'Denying 49,000 wrong values',
    results.map(({ shape, parsing, denying }) => ({
      In: shape,
      'The baseline, CPU ms': spread(parsing),
      'Keelhook, CPU ms': spread(denying),
    })),
  );
  return results.map(({ shape, denying }) =>
    verdict(`CPU to deny 49,000 wrong values in ${shape}, ms`, denying, { atMost: 150 }),
  );
}
