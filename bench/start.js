// From starting a process to its first answer. Pepr is left out, since it first waits up to 3 s on purpose.
import { printTable, ratios, spread, verdict } from './lib/report.js';
import { prestoReview } from './lib/review.js';
import { controllerRuntime, floor, keelhook, launch } from './lib/servers.js';

const ROUNDS = 21;

export async function start(site) {
  const results = [floor, keelhook, controllerRuntime].map((contestant) => ({ contestant, times: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { contestant, times } of results) {
      const server = await launch(site, contestant, prestoReview(`analytics-${round}`));
      times.push(server.startMilliseconds);
      await server.stop();
    }
  }
  printTable(
    'Start to first answer',
    results.map(({ contestant, times }) => ({ Server: contestant.name, 'Time, ms': spread(times) })),
  );
  const [bare, ours] = results;
  return [verdict('Start to first answer: Keelhook ÷ the baseline', ratios(ours.times, bare.times), { atMost: 2.5 })];
}
