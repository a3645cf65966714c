// Runs the named levels of tests (unit, long, cluster, full) with tap, and ends with one line of totals.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { LEVELS, testFiles } from './test-levels.js';

process.chdir(join(import.meta.dirname, '..'));

const words = process.argv.slice(2);
const levels = words.filter((word) => LEVELS.includes(word));
const filters = words.filter((word) => !levels.includes(word) && word !== '--coverage');
const RESULTS = join('.tap', 'results.tap');
const COVERAGE = [
  '--allow-incomplete-coverage',
  '--coverage-report=text',
  '--show-full-coverage',
  '--coverage-map=scripts/coverage-map.js',
];

/** A scenario has the machine to itself. */
const groups = [
  { of: ['unit', 'long'], jobs: availableParallelism(), seconds: 300 },
  { of: ['cluster', 'full'], jobs: 1, seconds: 1200 },
].map(({ of, ...limits }) => {
  const chosen = of.filter((level) => levels.includes(level));
  return { files: testFiles(chosen, filters), ...limits };
});
const [sideBySide, scenarios] = groups;
if (groups.every(({ files }) => files.length === 0)) {
  console.error('No test file matches.');
  process.exit(1);
}
if (scenarios.files.length > 0) {
  const driver = process.env.METACONTROLLER_BIN
    ? 'the real Metacontroller'
    : 'the stand-in (METACONTROLLER_BIN is not set)';
  console.log(`Driver: ${driver}`);
}

function runWithCoverage({ files, jobs, seconds }) {
  const main = join('node_modules', 'tap', 'dist', 'esm', 'run.mjs');
  const flags = [...COVERAGE, '--reporter=min', `--output-file=${RESULTS}`, `--jobs=${jobs}`, `--timeout=${seconds}`];
  return spawnSync(process.execPath, [main, ...flags, ...files], { stdio: 'inherit' }).status === 0;
}

/** Not with tap's command: the loaders that it gives each file cost two seconds, and only coverage needs one. */
async function run() {
  const { default: t } = await import('tap');
  const written = once(t.pipe(createWriteStream(RESULTS)), 'close');
  t.setTimeout(0);
  // Through env(1), because `t.spawn` adds a loader too.
  const node = [`NODE_OPTIONS=${process.env.NODE_OPTIONS ?? ''}`, process.execPath, '--enable-source-maps'];
  for (const { files, jobs, seconds } of groups) {
    t.jobs = jobs;
    // A file's own `t.spawn` would otherwise record coverage.
    const env = { ...process.env, TAP_TIMEOUT: String(seconds), _TAPJS_PROCESSINFO_COVERAGE_: '0' };
    const runFile = async (file) => {
      const options = {
        env,
        timeout: seconds * 1000,
        buffered: jobs > 1,
        stdio: ['ignore', 'pipe', 2],
        at: null,
        stack: '',
      };
      const result = await t.spawn('env', [...node, file], options, file);
      if (!result?.ok || process.stdout.isTTY) console.log(`${result?.ok ? 'PASS' : 'FAIL'} ${file}`);
    };
    await Promise.all(files.map(runFile));
  }
  t.end();
  await written;
  return t.passing();
}

mkdirSync('.tap', { recursive: true });
rmSync(RESULTS, { force: true });
const hasPassed = words.includes('--coverage') ? runWithCoverage(sideBySide) : await run();

// tap's command leaves a cursor code on its last line.
console.log();
const output = readFileSync(RESULTS, 'utf8');
// Each failed assertion with its details, and after it the tests and the file that it is in.
for (const [failure] of output.matchAll(/^( *)not ok .*(?:\n\1 {2}---\n[^]*?\n\1 {2}\.\.\.$)?/gm)) console.log(failure);
for (const [, name, reason] of output.matchAll(/^\s*ok \d+ - (.*) # SKIP (.*)$/gm))
  console.log(`Skipped: ${name}: ${reason}`);
const [totals = ''] = output.match(/^# \{ total: .*$/gm)?.slice(-1) ?? [];
const count = (name) => Number(new RegExp(`${name}: (\\d+)`).exec(totals)?.[1] ?? 0);
const failed = count('fail') || (hasPassed ? 0 : 1);
console.log(`${count('pass')} passed, ${failed} failed, ${count('skip')} skipped`);
process.exit(hasPassed ? 0 : 1);
