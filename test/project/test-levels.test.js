import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '#support/paths.js';
import { LEVELS, LONG, testFiles } from '../../scripts/test-levels.js';

t.test('each test file is in exactly one level, and each long one exists', async (t) => {
  const files = readdirSync(join(ROOT, 'test'), { recursive: true }).filter((file) => file.endsWith('.test.js'));
  const levelled = LEVELS.flatMap((level) => testFiles([level]));
  t.strictSame(levelled.sort(), files.map((file) => join('test', file)).sort());
});

t.test('a word finds the long files too, but no scenario', async (t) => {
  const found = testFiles(['unit'], ['limits', 'tutorial']);
  t.ok(found.includes(join('test', 'limits', 'json.test.js')));
  t.ok(found.includes(join('test', 'limits', 'bodies.test.js')));
  t.notOk(found.includes(join('test', 'cluster', 'tutorial.test.js')));
  t.notOk(testFiles(['unit']).some((file) => LONG.includes(file)));
});

t.test('CI and test:full run the long files', async (t) => {
  const read = (file) => readFileSync(join(ROOT, file), 'utf8');
  t.match(read('.ci/run'), /^node scripts\/test\.js unit long /m);
  t.match(JSON.parse(read('package.json')).scripts['test:full'], /test\.js long /);
});
