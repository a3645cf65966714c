// Real servers do not repeat themselves exactly, so a shorter history counts only once it has been seen to fail.
import { rmSync } from 'node:fs';
import { withSteps } from './random.js';
import { runAll } from './schedule.js';

/** Tries each step's absence, and then the absence of more and more of those that did not matter. */
export async function shorten(lab, result) {
  const { plan } = result;
  const [{ kind }] = result.failures;
  const without = (removed) => {
    const steps = plan.steps.filter((step) => !removed.includes(step));
    return withSteps({ ...plan, name: `${plan.name}-steps-${steps.map(({ index }) => index).join('-')}` }, steps);
  };
  const failsAlike = ({ failures }) => failures.some((failure) => failure.kind === kind);
  const singles = await runAll(
    lab,
    plan.steps.map((step) => without([step])),
  );
  const spare = plan.steps.filter((_step, index) => failsAlike(singles[index]));
  const groups = spare.slice(1).flatMap((_step, index) => [spare.slice(0, index + 2), spare.slice(-index - 2)]);
  const candidates = new Map(groups.map(without).map((candidate) => [candidate.name, candidate]));
  const tried = [...singles, ...(await runAll(lab, [...candidates.values()]))];
  const [shortest = result] = tried.filter(failsAlike).sort((a, b) => a.plan.steps.length - b.plan.steps.length);
  for (const other of tried) if (other !== shortest) rmSync(other.directory, { recursive: true, force: true });
  return shortest;
}
