// The TypeScript in examples/, as JavaScript that every supported Node.js loads.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { ROOT } from './paths.js';

/** For `--operator`: the path of, say, `controllers/catset.ts`, compiled. Inside the checkout, so it finds `keelhook`. */
export function exampleFile(name) {
  const { outputFiles } = buildSync({
    entryPoints: [join(ROOT, 'examples', name)],
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    // Its `paths` would put a copy of src/ in place of the package.
    tsconfigRaw: {},
    write: false,
  });
  const file = join(ROOT, '.tap', 'examples', name.replace(/\.ts$/, '.mjs'));
  mkdirSync(dirname(file), { recursive: true });
  // Test files run side by side, and none may read half of one.
  writeFileSync(`${file}.${process.pid}`, outputFiles[0].contents);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

/** An example's exports. */
export function importExample(name) {
  return import(pathToFileURL(exampleFile(name)).href);
}
