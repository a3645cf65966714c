// Projects as `keelhook init` makes them.
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { MAIN } from './cli.js';
import { ROOT, scratch } from './paths.js';
import { mustRun, run } from './processes.js';

/** With links to the checkout in place of `npm install`, which takes too long for every run. */
export async function linkedProject(t, name, ...flags) {
  const cwd = scratch(t);
  await mustRun(process.execPath, [MAIN, 'init', name, ...flags], { cwd });
  const modules = join(cwd, name, 'node_modules');
  mkdirSync(join(modules, '.bin'), { recursive: true });
  symlinkSync(ROOT, join(modules, 'keelhook'));
  symlinkSync(MAIN, join(modules, '.bin', 'keelhook'));
  for (const path of ['@types', '.bin/tsc']) symlinkSync(join(ROOT, 'node_modules', path), join(modules, path));
  return join(cwd, name);
}

/** The reader's PATH in a project, with these directories too. */
export function pathIn(cwd, ...more) {
  return [join(cwd, 'node_modules', '.bin'), ...more, process.env.PATH].join(delimiter);
}

/** Runs a line in the reader's shell. Standard error is mixed in, as on a terminal. */
export function shell(cwd, command, env) {
  return run('sh', ['-ec', `exec 2>&1\n${command}`], { cwd, env: { PATH: pathIn(cwd), ...env } });
}
