import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ANY_PORTS, MAIN } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';
import { eventually, run, start } from '#support/processes.js';
import { lacks } from '#support/programs.js';

t.test(
  "the README's curl line gives its answer from npm start, which ends with npm",
  { skip: await lacks('npm', 'curl') },
  async (t) => {
    const npm = start('npm', ['start', '--', ...ANY_PORTS, `--cert-dir=${scratch(t)}`], { cwd: ROOT });
    t.teardown(npm.stop);
    const [, port] = await eventually('the server', () => /localhost:(\d+)\/sync/.exec(npm.stdout));
    const [, line, answer] = /^\$ (curl .*)\n([^`]*)```/m.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'));
    const curl = () => run('sh', ['-c', line.replace('9443', port)], { cwd: ROOT });
    t.equal((await curl()).stdout, answer);
    await npm.stop();
    t.equal((await curl()).stdout, '');
  },
);

t.test("the README's diff prints what it shows", async (t) => {
  const [, line, answer] = /^\$ (sed .*)\n([^`]*)```/m.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'));
  const script = `keelhook() { "${process.execPath}" "${MAIN}" "$@"; }; ${line}`;
  t.equal((await run('sh', ['-c', script], { cwd: ROOT })).stdout, answer);
});
