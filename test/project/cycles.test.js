import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import t from 'tap';
import ts from 'typescript';
import { ROOT } from '#support/paths.js';

/** One cycle for each import that closes one. `graph` maps a file to those that it imports. */
function cyclesIn(graph) {
  const [cycles, visited] = [[], new Set()];
  const visit = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const next of graph.get(file) ?? []) visit(next, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

t.test('the source has no import cycle, even of types', async (t) => {
  t.strictSame(cyclesIn(new Map(Object.entries({ a: ['b', 'c'], b: ['c'], c: ['b'] }))), ['b > c > b']);
  const source = join(ROOT, 'src');
  const importsOf = (file) =>
    ts
      .preProcessFile(readFileSync(join(source, file), 'utf8'))
      .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
      .map(({ fileName }) => relative(source, join(source, dirname(file), fileName)));
  const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const graph = new Map(files.map((file) => [file, importsOf(file)]));
  t.ok(graph.get('index.ts').includes(join('operators', 'index.ts')), 'the imports are found');
  t.strictSame(cyclesIn(graph), []);
});
