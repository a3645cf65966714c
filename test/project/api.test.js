// An export is a promise, so none comes or goes without its line in the manual.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { field } from 'keelhook';
import t from 'tap';
import ts from 'typescript';
import { ROOT } from '#support/paths.js';

const [page, kitPage] = ['api.md', 'kit.md'].map((name) => readFileSync(join(ROOT, 'docs', 'extend', name), 'utf8'));

function firstColumn(tables) {
  const cells = tables.match(/^\|[^|]*/gm).join('');
  return [...cells.matchAll(/`(?:field\.)?(\w+)[^`]*`/g)].map(([, name]) => name);
}

/** The names in the first table under a heading. The `keelhook` entry has a page of further ones. */
function documented(heading) {
  const [table] = page.slice(page.indexOf(`${heading}\n`)).match(/(?:^\|.*\n)+/m);
  return [...new Set(firstColumn(heading === '## `keelhook`' ? table + kitPage : table))].sort();
}

/** The values and types that a file imports or exports by name, from the modules whose path matches. */
function namesIn(file, from) {
  const { statements } = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
  return statements
    .filter(({ moduleSpecifier }) => from.test(moduleSpecifier?.text ?? ''))
    .flatMap(({ importClause, exportClause }) => {
      const names = importClause?.namedBindings ?? exportClause;
      return names === undefined ? [] : (names.elements ?? [names]);
    });
}

t.test('the manual lists exactly what is exported', async (t) => {
  for (const entry of ['keelhook', 'keelhook/server', 'keelhook/testing']) {
    t.strictSame(Object.keys(await import(entry)).sort(), documented(`## \`${entry}\``), entry);
  }
  t.strictSame(Object.keys(field).sort(), [...documented('### Schemas'), 'optional'].sort(), 'field');
});

t.test('all that a built-in kind takes from the kit is exported; if not, add it to kit/public.ts', async (t) => {
  const kinds = join(ROOT, 'src', 'operators');
  const used = readdirSync(kinds, { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) => namesIn(join(kinds, file), /kit\/index\.ts$/))
    .map(({ propertyName, name }) => (propertyName ?? name).text);
  const exported = ['index.ts', 'kit/public.ts']
    .flatMap((file) => namesIn(join(ROOT, 'src', file), /./))
    .map(({ name }) => name.text);
  t.ok(used.includes('paceRollout') && used.includes('SyncInput'), 'values and types are found');
  t.strictSame([...new Set(used)].filter((name) => !exported.includes(name)).sort(), []);
});
