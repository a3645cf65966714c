// Runs scripts/simulate.js in a process of its own, since it replaces modules of the built code.
import { join } from 'node:path';
import { ROOT } from '#support/paths.js';
import { run } from '#support/processes.js';

export function launch(...args) {
  return run(process.execPath, [join(ROOT, 'scripts', 'simulate.js'), ...args.map(String)]);
}

/** Every history must pass, and every fault and state that the model lists must occur in at least one. */
export async function passes(t, kind, seed, histories) {
  const { code, stdout, stderr } = await launch('--kind', kind, '--seed', seed, '--histories', histories, '--json');
  // Node.js ends in silence, with 13, when nothing is left that could resolve an await.
  if (!t.strictSame([stderr, code > 1], ['', false], 'it runs')) return;
  const { passed, counts, failure } = JSON.parse(stdout);
  if (!t.equal(passed, histories, `${histories} histories pass, from seed ${seed}`, { failure })) return;
  const missed = Object.keys(counts).filter((name) => counts[name] === 0);
  t.strictSame(missed, [], `each of ${Object.keys(counts).length} faults and states occurs`);
}
