// What a run prints.
import { describeStep, FAULTS, SHARDED_FAULTS } from './steps.js';

/** From so many histories on, a fault that never occurred is a fault of the runner. */
const LONG_RUN = 150;

export function lineOf({ plan, failures, writes, seconds }) {
  const { server, replicas, sentinels = 0, shards, factor } = plan.setup;
  const shape = shards ? `${shards} shards of ${factor + 1}` : `${replicas} servers, ${sentinels} sentinels`;
  const verdict = failures.length === 0 ? 'ok    ' : 'FAILED';
  const excused = writes.excused > 0 ? `, ${writes.excused} of those destroyed by faults` : '';
  const head = `${verdict} ${plan.name} (${server}, ${shape}) in ${seconds} s`;
  return [
    `${head}: ${writes.acknowledged} writes, ${writes.confirmed} confirmed${excused}`,
    ...reasonsOf(failures),
  ].join('\n');
}

const reasonsOf = (failures) => failures.map(({ kind, text }) => `         ${kind}: ${text}`);

export function failureOf({ plan, failures, directory }, flags) {
  const lines = [`\n${plan.name} fails:`, ...reasonsOf(failures), `  Setup: ${JSON.stringify(plan.setup)}`];
  if (plan.steps) {
    const steps = plan.steps.map(({ index }) => index).join() || 'none';
    lines.push(...plan.steps.map((step) => `    ${describeStep(step)}`));
    lines.push(`  Replay: npm run torture -- --seed ${plan.seed} --histories 1 --steps ${steps} ${flags}`);
  }
  return [...lines, `  Logs: ${directory}`].join('\n');
}

function sum(tables, names = []) {
  const totals = Object.fromEntries(names.map((name) => [name, 0]));
  for (const [name, count] of tables.flatMap(Object.entries)) totals[name] = (totals[name] ?? 0) + count;
  return totals;
}

const expectedIn = ([{ plan }]) => (plan.setup.shards ? SHARDED_FAULTS : FAULTS);

const faultsOf = (results) =>
  sum(
    results.map(({ counts }) => counts.faults),
    expectedIn(results),
  );

export function missingFaults(results) {
  return results.length < LONG_RUN ? [] : expectedIn(results).filter((fault) => faultsOf(results)[fault] === 0);
}

export function countsOf(results) {
  const tables = {
    'Faults that took effect': faultsOf(results),
    'Allowed outcomes': sum(results.map(({ counts }) => counts.outcomes)),
    Writes: sum(results.map(({ writes }) => writes)),
    'Histories by server': sum(
      results.map(({ plan, failures }) => ({
        [`${plan.setup.server} ${failures.length > 0 ? 'failed' : 'passed'}`]: 1,
      })),
    ),
  };
  const rows = (table) => Object.entries(table).map(([name, count]) => `${String(count).padStart(8)}  ${name}`);
  return Object.entries(tables)
    .flatMap(([title, table]) => [`\n${title}:`, ...rows(table)])
    .join('\n');
}
