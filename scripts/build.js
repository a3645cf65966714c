// Installs the dependencies, compiles src/ and bundles it, each only when its inputs changed. Needs nothing but Node.js.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

function fingerprint(files) {
  const hash = createHash('sha256');
  for (const file of files.filter(existsSync).sort()) hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

function whenChanged(inputs, stamp, step) {
  const current = fingerprint(inputs);
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === current) return;
  step();
  writeFileSync(stamp, current);
}

function run(command, args, options) {
  // Standard output belongs to whatever runs after the build.
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

function install() {
  console.error('Installing dependencies');
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  run('npm', args, { shell: process.platform === 'win32' });
}

function compile() {
  console.error('Compiling');
  rmSync('dist', { recursive: true, force: true });
  run(process.execPath, ['node_modules/typescript/bin/tsc']);
  chmodSync('dist/cli/main.js', 0o755);
}

function bundle() {
  console.error('Bundling');
  run(process.execPath, ['scripts/bundle.js']);
}

function filesIn(directory) {
  return readdirSync(directory, { recursive: true })
    .filter((file) => /\.c?[jt]s$/.test(file))
    .map((file) => join(directory, file));
}

const installStamp = 'node_modules/.keelhook-installed';
if (process.argv.includes('--no-install')) {
  // npm runs this as `prepare`, after its own install. One that left the compiler out has nothing to build with.
  if (!existsSync('node_modules/typescript')) process.exit(0);
  writeFileSync(installStamp, fingerprint(['package-lock.json']));
} else {
  whenChanged(['package-lock.json'], installStamp, install);
}

const sources = [...filesIn('src'), 'tsconfig.json', 'package-lock.json'];
whenChanged(sources, 'dist/.built', compile);
whenChanged([...sources, 'scripts/bundle.js', ...filesIn('scripts/bundle')], 'bundle/.built', bundle);
