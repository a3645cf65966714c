// Runs the runner from a test, with one assertion for each history.
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/paths.js';
import { start } from '../support/processes.js';

/** Returns the results. The logs stay if the test fails. */
export async function assertHistories(t, flags) {
  const output = mkdtempSync(join(tmpdir(), 'keelhook-torture-'));
  const checkout = process.env.KEELHOOK_TEST_CHECKOUT ?? ROOT;
  const args = [join(ROOT, 'scripts/torture.js'), '--checkout', checkout, '--output', output, '--no-shorten', ...flags];
  const runner = start(process.execPath, args);
  const code = await runner.exited;
  if (!existsSync(join(output, 'results.json')))
    throw new Error(`the runner exited with ${code}: ${runner.stdout}${runner.stderr}`);
  const results = JSON.parse(readFileSync(join(output, 'results.json'), 'utf8'));
  for (const { name, failures, directory } of results) t.strictSame(failures, [], name, { logs: directory });
  if (t.passing()) rmSync(output, { recursive: true });
  return results;
}
