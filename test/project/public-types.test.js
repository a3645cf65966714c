import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import ts from 'typescript';
import { ROOT } from '#support/paths.js';

t.test('the public types import exactly the packages that a user gets', async (t) => {
  const { exports, dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const files = new Set(Object.values(exports).map(({ types }) => join(ROOT, types)));
  const packages = new Set();
  for (const file of files) {
    for (const { fileName: name } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
      if (name.startsWith('.')) files.add(join(dirname(file), name.replace(/\.[jt]s$/, '.d.ts')));
      else if (!name.startsWith('node:')) packages.add(/^(?:@[^/]+\/)?[^/]+/.exec(name)[0]);
    }
  }
  t.strictSame([...packages].sort(), Object.keys(dependencies));
});
