// Runs fault histories on real Redis servers. Exit 0: all passed. 1: a promise broke. 2: bad usage, or it cannot run here.
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { ROOT } from '../test/support/paths.js';
import { BUILDS } from '../test/torture/node/images.js';
import { run } from '../test/torture/run.js';
import { isInSandbox, lacksSandbox, runInSandbox } from '../test/torture/sandbox.js';

function positive(text) {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
}

function builds(text) {
  if (text.split(',').every((name) => Object.hasOwn(BUILDS, name))) return text.split(',');
  throw new InvalidArgumentError(`Choose among ${Object.keys(BUILDS).join(', ')}.`);
}

const path = (text) => resolve(process.env.INIT_CWD ?? '', text);

const options = new Command('npm run torture --')
  .option('--seed <number>', 'of the first history; the others count up from it', positive, 1)
  .option('--histories <count>', 'how many random histories', positive, 12)
  .option('--steps <indexes>', 'take only these steps of each, separated by commas', (text) => text.split(','))
  .option('--sharded', 'of clusters with mode: cluster')
  .option('--named [words...]', 'run the named histories, or those whose name has one of these words')
  .option('--pauses [words...]', 'measure the pauses in writes, or those whose name has one of these words')
  .option('--upgrade-from <directory>', 'let this built checkout create clusters, and take them over', path)
  .option('--checkout <directory>', 'the built Keelhook to run', path, ROOT)
  .option('--servers <builds>', 'spread over the histories, separated by commas', builds, Object.keys(BUILDS))
  .option('--parallel <count>', 'how many histories at once', positive, 12)
  .option('--no-shorten', 'do not look for shorter histories that fail')
  .option('--output <directory>', 'for logs and results.json (default: a new temporary one)', path)
  .option('--keep', 'keep the logs of histories that pass too')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

if (isInSandbox) process.exit(await run(options));
const reason = await lacksSandbox(options.servers);
if (reason) console.error(`Cannot run: ${reason}`);
process.exit(reason ? 2 : await runInSandbox());
