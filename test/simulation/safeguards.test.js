import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT, scratch } from '#support/paths.js';
import { run } from '#support/processes.js';
import { launch } from './launch.js';
import * as promises from './systems/redis/promises.js';

// A change to the model or a kind can move these seeds. A run with --without and no seed finds another.
for (const [safeguard, kind, seed, invariant] of [
  ['uid-precondition', 'redis', 70, 'nothing that holds data is removed unless the spec asks for it'],
  ['parked-boot', 'redis', 46, promises.SKIPS_LAGGARDS],
  ['descent', 'redis', 222, promises.KEEPS_ACKNOWLEDGED],
  ['known-behind', 'redis', 130, promises.SKIPS_LAGGARDS],
  ['default-cannot-steer', 'redis', 88, promises.KEEPS_APART],
  ['replica-user', 'redis', 11, promises.KEEPS_APART],
  ['successor-wins', 'redis', 819, promises.OVERWRITES_ONLY_TAILS],
  ['no-liveness-probe', 'redis', 430, promises.SPARES_LAST_COPY],
  ['save-status', 'redis', 13, promises.TELLS_OF_FAILURES],
  ['force-master', 'redis', 3, promises.KEEPS_CONFIRMED],
  ['discard-event', 'redis', 104, promises.REPORTS_TAILS],
  ['closed-start', 'redis-sharded', 16, 'no confirmed write is lost'],
  ['shard-user', 'redis-sharded', 41, "no replica copies another shard's data"],
  ['newest-volume', 'redis-sharded', 45, 'no confirmed write is lost'],
  ['all-masters', 'redis-sharded', 25, 'with no fault, no acknowledged write is lost'],
  ['name-owner', 'redis-sharded', 563, 'the state settles once faults stop'],
  ['finalize-last', 'risingwave', 32, 'no finalizer goes before its clean-up'],
  ['version-precondition', 'risingwave', 54, 'at most one lock a group'],
]) {
  t.test(`without ${safeguard}, the simulation fails`, async (t) => {
    const args = ['--kind', kind, '--seed', seed, '--histories', 1];
    const { code, stdout, stderr } = await launch(...args, '--without', safeguard);
    t.strictSame({ code, stderr }, { code: 1, stderr: '' });
    t.match(stdout, `Broken: ${invariant}`);
    t.match(stdout, `Replay: npm run simulate -- ${args.join(' ')} --without ${safeguard}`);
    const [, steps, shrunk] = /Shrunk from (\d+) steps to (\d+)/.exec(stdout) ?? [];
    t.ok(Number(shrunk) < Number(steps), `the trace is shrunk from ${steps} steps to ${shrunk}`);
    t.equal((await launch(...args)).code, 0, 'with it, the same history passes');
  });
}

t.test('a seed always gives the same history', async (t) => {
  const args = ['--kind', 'redis', '--seed', 70, '--histories', 1, '--without', 'uid-precondition'];
  t.equal((await launch(...args)).stdout, (await launch(...args)).stdout);
});

t.test('with --keep-going, a run plays its whole range and lists each seed that fails', async (t) => {
  const args = ['--kind', 'redis', '--seed', 10, '--histories', 3, '--without', 'replica-user', '--keep-going'];
  t.match(await launch(...args), { code: 1, stdout: /2 histories passed, from seed 10\nSeed 11 fails: no cluster/ });
});

t.test('a run fails if a module that it replaces has moved', async (t) => {
  const copy = scratch(t);
  const isKept = (path) => !path.endsWith('deadline.js');
  for (const part of ['dist', 'test/simulation', 'scripts/simulate.js', 'package.json'])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true, filter: isKept });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  t.match(await run(process.execPath, [join(copy, 'scripts', 'simulate.js'), '--histories', '1']), {
    code: 1,
    stderr: /The simulation replaces dist\/\S+deadline\.js, which does not exist/,
  });
});

t.test('a bad option is refused by name', async (t) => {
  t.match(await launch('--histories', 'many'), { code: 2, stderr: /--histories.*whole number/ });
  t.match(await launch('--kind', 'widget'), { code: 2, stderr: /--kind.*presto, pravega/ });
});
