// Runs the named levels of tests (unit, cluster, full) with tap, and ends with one line of totals.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, sep } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

const words = process.argv.slice(2);
const levels = words.filter((word) => ['unit', 'cluster', 'full'].includes(word));
/** Any other word narrows the run to the files whose path contains it. */
const filters = words.filter((word) => !levels.includes(word) && word !== '--coverage');
const COVERAGE = [
  '--allow-incomplete-coverage',
  '--coverage-report=text',
  '--show-full-coverage',
  '--coverage-map=scripts/coverage-map.js',
];

function levelOf(file) {
  const [folder] = file.split(sep);
  return folder === 'cluster' || folder === 'full' ? folder : 'unit';
}

const files = readdirSync('test', { recursive: true })
  .filter((file) => file.endsWith('.test.js') && levels.includes(levelOf(file)))
  .map((file) => join('test', file))
  .filter((file) => filters.length === 0 || filters.some((filter) => file.includes(filter)))
  .sort();
if (files.length === 0) {
  console.error('No test file matches.');
  process.exit(1);
}

const needsPrograms = !levels.includes('unit');
if (needsPrograms) {
  const driver = process.env.METACONTROLLER_BIN
    ? 'the real Metacontroller'
    : 'the stand-in (METACONTROLLER_BIN is not set)';
  console.log(`Driver: ${driver}`);
}

const results = join('.tap', 'results.tap');
mkdirSync('.tap', { recursive: true });
rmSync(results, { force: true });
const { status } = spawnSync(
  process.execPath,
  [
    join('node_modules', 'tap', 'dist', 'esm', 'run.mjs'),
    ...(words.includes('--coverage') ? COVERAGE : ['--disable-coverage']),
    `--reporter=${process.stdout.isTTY ? 'base' : 'min'}`,
    `--output-file=${results}`,
    ...(needsPrograms ? ['--jobs=1', '--timeout=1200'] : [`--jobs=${availableParallelism()}`, '--timeout=300']),
    ...files,
  ],
  { stdio: 'inherit' },
);

// tap leaves a cursor code on its last line.
console.log();
const output = readFileSync(results, 'utf8');
for (const [, name, reason] of output.matchAll(/^\s*ok \d+ - (.*) # SKIP (.*)$/gm))
  console.log(`Skipped: ${name}: ${reason}`);
const [totals = ''] = output.match(/^# \{ total: .*$/gm)?.slice(-1) ?? [];
const count = (name) => Number(new RegExp(`${name}: (\\d+)`).exec(totals)?.[1] ?? 0);
const failed = count('fail') || (status === 0 ? 0 : 1);
console.log(`${count('pass')} passed, ${failed} failed, ${count('skip')} skipped`);
process.exit(status ?? 1);
