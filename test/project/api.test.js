// An export is a promise, so none comes or goes without its line in the manual.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { field } from 'keelhook';
import t from 'tap';
import { ROOT } from '#support/paths.js';

const page = readFileSync(join(ROOT, 'docs', 'extend', 'api.md'), 'utf8');

/** The names in the first column of the first table under a heading. */
function documented(heading) {
  const [table] = page.slice(page.indexOf(`${heading}\n`)).match(/(?:^\|.*\n)+/m);
  const cells = table.match(/^\|[^|]*/gm).join('');
  return [...cells.matchAll(/`(?:field\.)?(\w+)[^`]*`/g)].map(([, name]) => name).sort();
}

t.test('the manual lists exactly what is exported', async (t) => {
  for (const entry of ['keelhook', 'keelhook/testing']) {
    t.strictSame(Object.keys(await import(entry)).sort(), documented(`## \`${entry}\``), entry);
  }
  t.strictSame(Object.keys(field).sort(), [...documented('### Schemas'), 'optional'].sort(), 'field');
});
