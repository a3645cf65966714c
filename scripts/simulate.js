// Runs the fault simulation; docs/contribute/simulation.md describes it. Exit 0: all passed. 1: an invariant broke. 2: bad usage.
import { register } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { SAFEGUARDS } from '../test/simulation/safeguards.js';

const SYSTEMS = ['presto', 'pravega', 'redis', 'redis-sharded', 'hazelcast', 'risingwave'];

function positive(text) {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
}

const options = new Command('npm run simulate --')
  .addOption(new Option('--kind <names...>', 'what to simulate').choices(SYSTEMS).default(SYSTEMS, 'all'))
  .option('--histories <count>', 'how many of each', positive, 10_000)
  .option('--seed <number>', 'of the first history; the others count up from it', positive, 1)
  .addOption(new Option('--without <safeguard>', 'remove one from the code').choices(Object.keys(SAFEGUARDS)))
  .option('--keep-going', 'list every seed that fails, without traces')
  .option('--json', 'print one line of JSON for each kind')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

function describe(name, { kinds, passed, counts, failure, failures }) {
  const head = `${kinds.join(', ')}: ${passed} histories passed, from seed ${options.seed}`;
  if (failures.length > 0) {
    return [head, ...failures.map(({ seed, invariant, detail }) => `Seed ${seed} fails: ${invariant}: ${detail}`)];
  }
  if (failure === undefined) {
    return [head, ...Object.entries(counts).map(([note, count]) => `${String(count).padStart(8)}  ${note}`)];
  }
  const { seed, invariant, detail, steps, shrunkSteps, trace } = failure;
  const without = options.without ? ` --without ${options.without}` : '';
  return [
    head,
    `Seed ${seed} fails. Shrunk from ${steps} steps to ${shrunkSteps}:`,
    ...trace,
    `Broken: ${invariant}: ${detail}`,
    `Replay: npm run simulate -- --kind ${name} --seed ${seed} --histories 1${without}`,
  ];
}

// Only what is imported after this gets the simulated network.
register('../test/simulation/edges/loader.js', import.meta.url, { data: { without: options.without } });
const { simulate } = await import('../test/simulation/run.js');

for (const name of options.kind) {
  const { system } = await import(`../test/simulation/systems/${name}/index.js`);
  const result = await simulate(system, options);
  console.log(options.json ? JSON.stringify(result) : describe(name, result).join('\n'));
  if (result.passed < options.histories) process.exitCode = 1;
}
