import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';

/** Under `import()`, esbuild gives a CommonJS package only a default export. Node also gives it named ones. */
export const namedExports = {
  name: 'named-exports',
  setup(build) {
    build.onResolve({ filter: /^[@a-z][^:]*$/ }, ({ path, kind, importer }) =>
      kind === 'dynamic-import' && !isBuiltin(path) && !importer.includes('node_modules')
        ? { path, namespace: 'named' }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'named' }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => /^\w+$/.test(name));
      return { contents: `export { ${names.join(', ')} } from '${path}';`, resolveDir: process.cwd() };
    });
  },
};

/** Code from V8's cache cannot `import()`, so the loader does that for it. */
export const importsByLoader = {
  name: 'imports-by-loader',
  setup(build) {
    build.onLoad({ filter: /dist.cli.user-module\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace('await import(', 'await __importModule('),
    }));
  },
};

/** Its index loads the client of a push gateway, summaries and more, none of which we use. */
export const leanPromClient = {
  name: 'lean-prom-client',
  setup(build) {
    build.onLoad({ filter: /node_modules.prom-client.index\.js$/ }, () => ({
      contents: `
        exports.Registry = require('./lib/registry');
        exports.Counter = require('./lib/counter');
        exports.Gauge = require('./lib/gauge');
        exports.Histogram = require('./lib/histogram');
        exports.collectDefaultMetrics = (config) => require('./lib/defaultMetrics')(config);`,
    }));
  },
};

/** Its generated models and APIs only declare things, so those that nothing uses can be left out. */
export const leanKubernetesClient = {
  name: 'lean-kubernetes-client',
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const file = join(resolveDir, path);
      return file.includes(join('@kubernetes', 'client-node', 'dist', 'gen'))
        ? { path: file, sideEffects: false }
        : undefined;
    });
  },
};
