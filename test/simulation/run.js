// Plays many histories of one system, and counts in how many each fault and state occurred.
import { commonNotes } from './actions.js';
import { historyOf, play, shrink } from './history.js';

async function explain(system, seed, { invariant }) {
  const history = historyOf(system, seed);
  const shrunk = await shrink(system, history, invariant);
  const { violation, trace } = await play(system, shrunk, { isTraced: true });
  return { seed, ...violation, steps: history.steps.length, shrunkSteps: shrunk.steps.length, trace };
}

/** Unless `keepGoing`, it stops at the first history that breaks an invariant. */
export async function simulate(system, { seed: first, histories, keepGoing }) {
  const expected = [...commonNotes(system).filter((name) => !system.lacks?.includes(name)), ...system.notes];
  const counts = Object.fromEntries(expected.map((name) => [name, 0]));
  const result = { kinds: system.operators.map(({ type }) => type.kind), passed: 0, counts, failures: [] };
  for (let seed = first; seed < first + histories; seed++) {
    const { violation, notes } = await play(system, historyOf(system, seed));
    if (violation && !keepGoing) return { ...result, failure: await explain(system, seed, violation) };
    for (const name of notes) counts[name] = (counts[name] ?? 0) + 1;
    if (violation) result.failures.push({ seed, ...violation });
    else result.passed++;
  }
  return result;
}
