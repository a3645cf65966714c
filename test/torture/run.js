// A whole run, inside the sandbox.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { DRIVER } from '../support/drivers/index.js';
import { startLab, stopLab } from './lab.js';
import { NAMED } from './named.js';
import { PAUSES, tableOf } from './pauses.js';
import { drawHistory, withSteps } from './random.js';
import { countsOf, failureOf, lineOf, missingFaults } from './report.js';
import { runAll } from './schedule.js';
import { SHARDED } from './sharded/named.js';
import { drawShardedHistory } from './sharded/random.js';
import { shorten } from './shorten.js';
import { SHARDED_UPGRADES, UPGRADES } from './upgrades.js';

const MAX_SHORTENED = 2;

/** Of the plans that are written out, those whose name has one of `words`, spread over the servers. */
function select(plans, words, servers) {
  return plans
    .filter(({ name, isOnRequest }) =>
      Array.isArray(words) ? words.some((word) => name.includes(word)) : !isOnRequest,
    )
    .map((plan, index) => {
      const on = (setup) => setup && { server: servers[index % servers.length], ...setup };
      return { ...plan, setup: on(plan.setup), bystander: on(plan.bystander) };
    });
}

function plansOf({ sharded, named, pauses, upgradeFrom, seed, histories, steps, servers }) {
  const draw = sharded ? drawShardedHistory : drawHistory;
  if (upgradeFrom) return select(sharded ? SHARDED_UPGRADES : UPGRADES, named, servers);
  if (sharded && named) return select(SHARDED, named, servers);
  if (named || pauses) return select(pauses ? PAUSES : NAMED, pauses ?? named, servers);
  return Array.from({ length: histories }, (_item, index) => draw(seed + index, servers)).map((plan) =>
    steps
      ? withSteps(
          plan,
          plan.steps.filter(({ index }) => steps.includes(String(index))),
        )
      : plan,
  );
}

/** Returns the exit code. */
export async function run(options) {
  const plans = plansOf(options);
  if (plans.length === 0) throw new Error('No history has such a name.');
  const lab = await startLab(options);
  console.log(`${plans.length} histories of ${options.checkout} under ${DRIVER}; logs go to ${lab.output}`);
  const delays = monitorEventLoopDelay({ resolution: 50 });
  delays.enable();
  const results = await runAll(lab, plans, (result) => console.log(lineOf(result)));
  const summary = results.map(({ plan: { name }, ...result }) => ({ name, ...result }));
  writeFileSync(join(lab.output, 'results.json'), JSON.stringify(summary, undefined, 2));
  const failed = results.filter(({ failures }) => failures.length > 0);
  const flags = `${options.sharded ? '--sharded ' : ''}--servers ${options.servers.join()} --checkout ${options.checkout}`;
  for (const result of failed) console.log(failureOf(result, flags));
  for (const result of options.shorten ? failed.filter(({ plan }) => plan.steps).slice(0, MAX_SHORTENED) : []) {
    console.log(`\nShortening ${result.plan.name}`);
    console.log(failureOf(await shorten(lab, result), flags));
  }
  await stopLab(lab);
  if (options.pauses) console.log(`\n${tableOf(results)}`);
  else if (plans[0].steps) console.log(countsOf(results));
  else
    for (const { plan, measured } of results) if (measured) console.log(`${plan.name} measured ${measured.join(', ')}`);
  const missing = missingFaults(results);
  if (missing.length > 0) console.log(`\nThese faults never occurred: ${missing.join(', ')}`);
  // The runner also serves DNS and runs the probes, so an overloaded machine shows here.
  console.log(`\nThe runner stalled for at most ${(delays.max / 1e9).toFixed(1)} s.`);
  console.log(`${results.length - failed.length} passed, ${failed.length} failed`);
  return failed.length + missing.length > 0 ? 1 : 0;
}
