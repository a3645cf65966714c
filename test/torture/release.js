// An earlier release of Keelhook, built from the repository's own history.
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/paths.js';
import { mustRun, run } from '../support/processes.js';
import { CACHE, lacks } from '../support/programs.js';

/** Why a test must be skipped for want of that commit, or `false`. */
export async function lacksRelease(commit) {
  const reason = await lacks('git', 'tar');
  if (reason || (await run('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT })).code === 0) return reason;
  if (process.env.CI) throw new Error(`this clone lacks the commit ${commit}`);
  return `this clone lacks the commit ${commit}`;
}

/** Returns the directory of its build. It borrows our dependencies, which its bundle no longer needs once it is made. */
export async function buildRelease(commit) {
  const directory = join(CACHE, `release-${commit}`);
  const stamp = join(directory, '.installed');
  if (existsSync(stamp)) return directory;
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const [archive, modules] = [join(directory, 'source.tar'), join(directory, 'node_modules')];
  await mustRun('git', ['archive', '--output', archive, commit], { cwd: ROOT });
  await mustRun('tar', ['-xf', archive], { cwd: directory });
  symlinkSync(join(ROOT, 'node_modules'), modules);
  // Not its scripts/build.js, which would reinstall the borrowed dependencies.
  await mustRun(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { cwd: directory });
  await mustRun(process.execPath, ['scripts/bundle.js'], { cwd: directory });
  rmSync(modules);
  writeFileSync(stamp, '');
  return directory;
}
