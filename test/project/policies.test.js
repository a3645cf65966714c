import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { ROOT, scratch } from '#support/paths.js';
import { run } from '#support/processes.js';

t.test('the files of the page on policies work as it shows', async (t) => {
  const page = readFileSync(join(ROOT, 'docs', 'extend', 'policies.md'), 'utf8');
  const cwd = scratch(t);
  for (const [, text, name] of page.matchAll(/^```\w+\n((?:\/\/|#) (\S+)\n.*?)^```/gms))
    writeFileSync(join(cwd, name), text);
  const [, command, output] = /^\$ keelhook (.*)\n([^`]*)```/m.exec(page);
  t.equal((await keelhook(command.split(' '), { cwd })).stdout, output);

  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules', 'keelhook'));
  t.strictSame(await run(process.execPath, ['team.test.mjs'], { cwd }), { code: 0, stdout: '', stderr: '' });
});
