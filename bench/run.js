// Measures Keelhook beside its peers. Words after `--` choose among the parts.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { admission } from './admission.js';
import { denial } from './denial.js';
import { growth } from './growth.js';
import { describeMachine, printTable } from './lib/report.js';
import { CLIENT_CORE, createSite, PEERS } from './lib/servers.js';
import { check, start } from './start.js';
import { sync } from './sync.js';

const PARTS = { admission, denial, start, check, sync, growth };

function buildPeers() {
  const run = (peer, program, args) =>
    execFileSync(program, args, {
      cwd: join(PEERS, peer),
      env: { ...process.env, CGO_ENABLED: '0' },
      stdio: ['ignore', 2, 2],
    });
  if (!existsSync(join(PEERS, 'pepr', 'node_modules'))) run('pepr', 'npm', ['ci', '--ignore-scripts', '--no-audit']);
  run('controller-runtime', 'go', ['build', '-o', 'webhook', '.']);
}

/** Pepr listens on every address, so all of it runs where there is only loopback. */
function rerunIsolated() {
  const inner = ['taskset', '--cpu-list', CLIENT_CORE, process.execPath, ...process.argv.slice(1)];
  const script = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...inner];
  const env = { ...process.env, BENCH_ISOLATED: 'true' };
  const { status, error } = spawnSync('unshare', ['--net', '--map-root-user', ...script], { env, stdio: 'inherit' });
  if (error) throw error;
  return status ?? 1;
}

async function measure(names) {
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('there is a network other than loopback');
  console.log(describeMachine());
  const site = createSite();
  const verdicts = [];
  for (const name of names) verdicts.push(...(await PARTS[name](site)));
  printTable('Targets', verdicts);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!names.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`The parts are ${Object.keys(PARTS).join(', ')}.`);
  process.exit(2);
}
if (process.env.BENCH_ISOLATED) {
  await measure(names);
  process.exit(0);
}
buildPeers();
process.exit(rerunIsolated());
