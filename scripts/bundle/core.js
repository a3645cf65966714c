// esbuild makes a chunk for each set of entry points that share some code: forty files for `serve` to find and read.
// Once every entry point imports the core, all of the core is one chunk.
import { relative, resolve } from 'node:path';

/** What nearly every run needs. A module that is missing here costs a file more, and nothing else. */
const CORE = [
  ...['cli/commands/index', 'operators/index'],
  ...['admission/review', 'admission/lookups', 'hooks/pipeline', 'hooks/customize', 'hooks/request'],
];

export const sharedCore = {
  name: 'shared-core',
  setup(build) {
    const dist = resolve('dist');
    build.onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) => {
      const file = resolve(resolveDir, path);
      const isEntry = (kind === 'entry-point' || kind === 'dynamic-import') && file.startsWith(dist);
      return isEntry ? { path: relative(dist, file).replaceAll('\\', '/'), namespace: 'entry' } : undefined;
    });
    build.onLoad({ filter: /./, namespace: 'entry' }, ({ path }) => ({
      contents: [...CORE.map((name) => `import './${name}.js';`), `export * from './${path}';`].join('\n'),
      resolveDir: dist,
    }));
  },
};
