import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '#support/paths.js';

const page = readFileSync(join(ROOT, 'docs', 'contribute', 'architecture.md'), 'utf8');

t.test('the page has every folder of src/', async (t) => {
  const folders = readdirSync(join(ROOT, 'src')).filter((name) => !name.endsWith('.ts'));
  const layout = page.slice(page.indexOf('## Layout'), page.indexOf('## Where'));
  t.strictSame(
    folders.filter((name) => !layout.includes(`\`${name}/\``)),
    [],
  );
});

t.test('every file and folder that it sends a reader to exists', async (t) => {
  const paths = page.slice(page.indexOf('## Where')).match(/(?<=`)[\w/-]+(?:\.ts|\/)(?=`)/g);
  const exists = (path) =>
    ['src', '.'].some((base) => existsSync(join(ROOT, base, path.replace('KIND', 'operators/redis'))));
  t.ok(paths.length > 20);
  t.strictSame(
    paths.filter((path) => !exists(path)),
    [],
  );
});
